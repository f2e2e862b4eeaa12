"""The error for a user's mistake, and the wording that such errors share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Something the user can fix. Each message names the file or layer, the cause and the fix."""

    def __str__(self) -> str:
        return "\n".join(map(str, self.args))


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Start the message of any InputError raised inside with ``subject``."""
    try:
        yield
    except InputError as error:
        raise InputError(*(f"{subject}: {message}" for message in error.args)) from None


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a sentence that points from a mistyped name to the known ones.

    Examples
    --------
    >>> suggest("cutof", ["trend", "cutoff"])
    "Did you mean 'cutoff'?"
    >>> suggest("zzz", ["trend", "cutoff"])
    "Choose from 'trend', 'cutoff'."
    """
    spelling = {option.casefold(): option for option in known}
    if nearest := get_close_matches(name.casefold(), spelling, n=1):
        return f"Did you mean {spelling[nearest[0]]!r}?"
    return f"Choose from {', '.join(map(repr, spelling.values()))}."


def listed(values: Sequence[object], most: int = 12, *, quoted: bool = True) -> str:
    """Return the first of some values, and how many more there are.

    Examples
    --------
    >>> listed(["B1", "B2", "B3"], 2)
    "'B1', 'B2' and 1 more"
    """
    shown = ", ".join(f"{value!r:.40}" if quoted else str(value) for value in values[:most])
    return shown + (f" and {len(values) - most:,} more" if len(values) > most else "")
