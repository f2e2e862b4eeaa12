"""What the commands show: progress and errors on stderr, tables and summaries on stdout."""

import errno
import re
import signal
import sys
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.text import Text

from geokarst._core import progress
from geokarst._core.errors import InputError
from geokarst.cli.events import calling_program

if TYPE_CHECKING:
    from geokarst.survey.audit import Audit


MOST_SHOWN = 5
_CONTROLS = re.compile("[\\x00-\\x09\\x0b-\\x1f\\x7f-\\x9f\\u202a-\\u202e\\u2066-\\u2069]")


class _Console(Console):
    """Every text that is printed passes through here, in tables and progress bars too."""

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(printable(text), **options)


def printable(text: str) -> str:
    r"""Return text with its control characters spelled out, so that no terminal obeys them.

    Examples
    --------
    >>> print(printable("\x1b[31mred"))
    \x1b[31mred
    """
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def console(*, stderr: bool = False) -> Console:
    """Return a console that prints users' text as it is."""
    return _Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


@contextmanager
def working(*, quiet: bool = False) -> Iterator[None]:
    """Show the steps as they run, and turn a user's mistake into a message and exit status 1."""
    errors = console(stderr=True)
    events = calling_program.get()
    if events:
        watcher: AbstractContextManager[progress.Watcher] = nullcontext(events.progress)
    elif quiet:
        watcher = nullcontext(lambda _: None)
    else:
        watcher = _progress_bar(errors) if errors.is_terminal else nullcontext(_step_lines(errors))
    # Unwinding lets a run that is told to stop clear its draft away.
    before = signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        # The libraries' warnings are for programmers, who can ask for them with PYTHONWARNINGS.
        with (
            watcher as show,
            progress.watching(show),
            warnings.catch_warnings(action=None if sys.warnoptions else "ignore"),
        ):
            yield
    except (InputError, OSError, MemoryError) as error:
        for problem in _problems(error):
            if events:
                events.say(error=problem)
            else:
                errors.print(f"Error: {problem}", style="red")
        sys.exit(1)
    except (progress.Cancelled, KeyboardInterrupt):
        if not events:
            errors.print("Stopped. Any earlier results are as they were.")
        sys.exit(130)
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def _progress_bar(errors: Console) -> Iterator[progress.Watcher]:
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    words = TextColumn("{task.description}", markup=False)
    columns = SpinnerColumn(), words, BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=errors, transient=True) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda now: bar.update(
            task, description=printable(now.step), completed=now.done, total=now.total
        )


def _step_lines(errors: Console) -> progress.Watcher:
    """Return a watcher for a file or a pipe, which names each step as it starts."""
    announced = None

    def show(now: progress.Progress) -> None:
        nonlocal announced
        if now.total is None and now.step != announced:
            announced = now.step
            errors.print(f"{now.step}...")

    return show


def show_table(rows: Sequence[Mapping[str, str]]) -> None:
    """Print rows of text under their keys, without the columns that are empty."""
    from rich.table import Table

    out = console()
    table = Table(box=None, pad_edge=False, header_style="bold")
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(row[heading] or "-" for heading in headings))
    # In a file or a pipe, nothing needs folding.
    out.width = out.width if out.is_terminal else 1000
    out.print(table, soft_wrap=False)


def show_audit(audit: "Audit") -> None:
    """Print the audit's table, labelled cells and notes."""
    out = console()
    if audit.layers:
        show_table([row.as_text() for row in audit.layers.values()])
    if audit.grid:
        out.print(f"\nGrid: {audit.grid}")
    if audit.labelled:
        counts = (f"{count:,} {name}" for name, count in audit.labelled.items())
        out.print(f"Labelled cells: {', '.join(counts)}")
    _show_notes(audit.notes)


def show_summary(record: Mapping[str, Any], folder: Path) -> None:
    """Print what a run found, and the file to open."""
    out = console()
    out.print(f"{record['title']}: {record['audit']['grid']}")
    _show_notes(record["notes"])
    if validation := record.get("validation"):
        colour = {"skill": "green", "untested": "yellow"}.get(validation["verdict"], "red")
        out.print(validation["summary"], style=colour)
    if outside := record.get("outside_training_range"):
        shares = ", ".join(f"{name} {share:.1%}" for name, share in outside.items())
        out.print(f"Cells beyond the training ranges: {shares}.")
    if targets := record.get("targets"):
        _show_targets(targets["zones"])
    first = "project.qgs" if "project.qgs" in record["files"] else "caveness.tif"
    out.print(f"Open in QGIS: {folder / first}", style="bold")
    if "report.html" in record["files"]:
        out.print(f"Report: {folder / 'report.html'}", style="bold")


def _show_targets(zones: Sequence[Mapping[str, Any]]) -> None:
    """Print how many targets there are beyond known cave, and the best of them."""
    targets = [zone for zone in zones if zone["status"] != "known"]
    known = sum(zone["status"] == "known" and zone["grade"] == "clear" for zone in zones)
    grades = Counter(target["grade"] for target in targets)
    counts = ", ".join(f"{grades[grade]} {grade}" for grade in ("clear", "possible", "weak"))
    summary = f"Targets: {counts}."
    if known:
        summary += f" On known cave: {known} clear."
    elif not grades["clear"]:
        summary += " Nothing stands out clearly."
    console().print(summary)

    def row(target: Mapping[str, Any]) -> dict[str, str]:
        has_depth = target["depth_min_m"] is not None
        depth = "{depth_m:.1f} ({depth_min_m:.1f} to {depth_max_m:.1f})"
        return {
            "Rank": str(target["rank"]),
            "Grade": target["grade"],
            "x": f"{target['x']:.1f}",
            "y": f"{target['y']:.1f}",
            "Shape": target["shape"] or "",
            "Depth, m": depth.format(**target) if has_depth else "",
            "Drill to, m": f"{target['drill_to_m']:.1f}" if target["drill_to_m"] else "",
        }

    if best := [row(target) for target in targets if target["grade"] != "weak"]:
        show_table(best[:MOST_SHOWN])


def show_comparison(record: Mapping[str, Any], folder: Path) -> None:
    """Print the table of a comparison, and where its files are."""
    show_table(record["table"])
    _show_notes(record["notes"])
    console().print(f"Table and maps: {folder}", style="bold")


def _show_notes(notes: Sequence[str]) -> None:
    for note in notes:
        console().print(f"Note: {note}", style="yellow")


def _problems(error: Exception) -> Sequence[str]:
    if isinstance(error, MemoryError):
        return ["Out of memory. Lower --threads, or set a coarser spacing under [grid]."]
    if not isinstance(error, OSError):
        return error.args
    cause = (
        f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
    )
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        return [
            f"{cause}. Close any program that has it open, or choose a folder you can write to."
        ]
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, None):
        return [f"{cause}. Check the free disk space. Earlier results are as they were."]
    return [f"{cause}."]
