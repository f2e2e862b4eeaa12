"""Turn a file's bytes into text."""

from pathlib import Path

from charset_normalizer import CharsetMatch, from_bytes

from geokarst._core.errors import InputError
from geokarst._core.limits import MAX_STATIONS

# Among thousands of digits, one umlaut would otherwise pass for half of a Chinese character.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252", "cp1250", "cp1251"]
START = 2**16
"""Bytes that are enough to tell a file's format."""
NOT_ASCII = bytes(range(128, 256))


def decoded(contents: bytes) -> CharsetMatch | None:
    """Return the likeliest reading of some bytes as text, or None if they are no text."""
    matches = from_bytes(contents, cp_isolation=ENCODINGS)
    # The bytes of a UTF-8 minus sign spell plausible Windows text too, but never the reverse.
    return min(matches, key=lambda match: match.encoding != "utf_8", default=None)


def read_text(path: str | Path, size: int = -1) -> str:
    """Return a file's text, or that of its first ``size`` bytes, with Unix line ends."""
    try:
        with Path(path).open("rb") as file:
            contents = file.read(size)
    except OSError as error:
        raise InputError(f"it cannot be read ({error.strerror}). Check the path.") from None
    # A file's start may end inside a letter.
    text = decoded(contents.rstrip(NOT_ASCII) if len(contents) == size else contents)
    if text is None:
        raise InputError("it is not text in a known encoding. Save it again as UTF-8.")
    return str(text).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def start_of(path: Path) -> str:
    """Return the first lines of a text file, and nothing for anything else."""
    try:
        return read_text(path, START) if path.is_file() else ""
    except InputError:
        return ""


def logged_rows(text: str) -> str:
    """Return a text without a logger's padding and end-of-file mark. Refuse too many rows."""
    if text.count("\n") > MAX_STATIONS:
        raise InputError(f"it has over {MAX_STATIONS:,} rows, the limit. Thin or split the file.")
    return text.replace("\0", "").rstrip("\x1a")
