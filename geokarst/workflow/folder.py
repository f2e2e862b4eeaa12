"""The results folder: one run's files appear together, or not at all.

A run writes into a hidden draft inside the folder. Only when it has finished are the earlier
results moved away, ``run.json`` first, and the new ones moved in, ``run.json`` last. So old and
new files never stand side by side, and a folder without ``run.json`` is plainly unfinished.
"""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from geokarst._core.errors import InputError
from geokarst._core.files import RECORD, TEMPORARY, flush
from geokarst.workflow.edits import checksum, describe_kept, edited, kept_name

LOCK = ".geokarst.lock"
WORK = ".geokarst-work"
JOURNAL = ".geokarst-moving.json"
"""Lists the files that are ours while ``run.json`` is away, in case the run is killed then."""
SIDECARS = (".aux.xml", ".ovr", "-wal", "-shm")
"""What QGIS and GDAL leave beside a file, and would apply to its successor."""


@dataclass
class Draft:
    """A run's results before they are published.

    Attributes
    ----------
    folder
        Where to write them.
    scratch
        For intermediate grids.
    record
        What ``run.json`` is to hold, besides the list of files.
    """

    folder: Path
    scratch: Path
    earlier: list[Path]
    inputs: set[Path] = field(default_factory=set)
    record: dict[str, Any] = field(default_factory=dict)

    def protect(self, inputs: Iterable[Path]) -> None:
        """Make sure that none of these files is one that the run would replace."""
        self.inputs |= {path.resolve() for path in inputs}
        if clash := [path for path in self.earlier if path.resolve() in self.inputs]:
            raise InputError(
                f"{clash[0]} is an input of this run, and overwriting the results there would "
                "remove it. Choose another folder."
            )


@contextmanager
def results_folder(out: str | os.PathLike[str], *, overwrite: bool) -> Iterator[Draft]:
    """Yield a draft, and publish it in ``out`` if the block ends without an error."""
    out = Path(out).absolute()
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Name a folder for the results.")
    created = [folder for folder in (out, *out.parents) if not folder.exists()]
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / LOCK).acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"Another run is writing to {out}. Wait for it, or choose another folder."
        ) from None
    work = out / WORK
    try:
        with lock:
            earlier, checksums = _earlier(out)
            if earlier and not overwrite:
                raise InputError(f"{out} already holds results. Add --overwrite to replace them.")
            _refuse_open_files(earlier)
            shutil.rmtree(work, ignore_errors=True)  # what a killed run left
            try:
                draft = Draft(work / "new", work / "scratch", earlier)
                draft.folder.mkdir(parents=True)
                draft.scratch.mkdir()
                yield draft
                _publish(draft, out, checksums)
            finally:
                shutil.rmtree(work, ignore_errors=True)
    except BaseException:
        with suppress(OSError):
            for folder in created:
                (folder / LOCK).unlink(missing_ok=True)
                folder.rmdir()
        raise


def _earlier(out: Path) -> tuple[list[Path], dict[str, str]]:
    """Return the files in ``out`` that geokarst wrote, ``run.json`` first, and their checksums."""
    names: list[str] = []
    checksums: dict[str, str] = {}
    for listing in (RECORD, JOURNAL):
        with suppress(FileNotFoundError, ValueError, TypeError, KeyError):
            record = json.loads((out / listing).read_bytes())
            if "geokarst" in record["versions"]:
                names += [RECORD, *map(str, record["files"])]
                checksums |= dict(record["checksums"])
    paths = (out / name for name in dict.fromkeys(names))
    # The list is only a file, so it is not trusted to lead outside the folder.
    inside = (path for path in paths if path.parent.resolve().is_relative_to(out.resolve()))
    return [path for path in inside if path.is_file()], checksums


def _refuse_open_files(paths: list[Path]) -> None:
    """Windows cannot move a file that a program holds open. Find that out before the work."""
    for path in paths:
        try:
            path.rename(path)
        except PermissionError:
            raise InputError(
                f"{path} is open in another program, such as QGIS or Excel, or is read-only. "
                "Close it there, or choose another folder."
            ) from None


def _publish(draft: Draft, out: Path, earlier_checksums: dict[str, str]) -> None:
    files = (path.relative_to(draft.folder) for path in draft.folder.rglob("*") if path.is_file())
    # A cluster worker that was lost leaves its temporary folder behind.
    names = sorted(path.as_posix() for path in files if TEMPORARY not in path.as_posix())
    checksums = {name: checksum(draft.folder / name) for name in names}

    results = [path for path in draft.earlier if not path.name.endswith((RECORD, *SIDECARS))]
    changed = edited(results, out, earlier_checksums)
    # Of the edited files, one that equals its successor needs no keeping.
    kept = {path: kept_name(path) for path in edited(changed, out, checksums)}

    draft.record |= {"files": names, "checksums": checksums}
    draft.record.setdefault("notes", []).extend(describe_kept(kept, out))
    record = json.dumps(draft.record, indent=1, ensure_ascii=False)
    (draft.folder / RECORD).write_text(record, encoding="utf-8")

    new = {draft.folder / name: out / name for name in (*names, RECORD)}
    replaced = list(dict.fromkeys([*draft.earlier, *new.values()]))
    old = _to_clear(draft, replaced, kept)
    for source, target in new.items():
        if os.path.lexists(target) and target not in old:
            raise InputError(
                f"{target} is in the way, and geokarst did not write it. "
                "Move it, or choose another folder."
            )
        flush(source)
    _write_journal(draft, out, replaced, earlier_checksums, checksums)
    _move_all([*old.items(), *new.items()])
    (out / JOURNAL).unlink()
    for folder in {path.parent for path in old} - {out}:
        with suppress(OSError):  # it is still in use
            folder.rmdir()


def _to_clear(draft: Draft, replaced: list[Path], kept: dict[Path, Path]) -> dict[Path, Path]:
    """Return where each earlier file and stale sidecar goes: to its kept name, or to scratch."""
    old: dict[Path, Path | None] = {path: kept.get(path) for path in draft.earlier}
    for path, suffix in product(replaced, SIDECARS):
        sidecar = Path(f"{path}{suffix}")
        if sidecar.is_file() and sidecar.resolve() not in draft.inputs:
            # A GeoPackage's latest edits may still be in its sidecar.
            old[sidecar] = Path(f"{kept[path]}{suffix}") if path in kept else None
    return {
        path: target or draft.scratch / f"old-{number}"
        for number, (path, target) in enumerate(old.items())
    }


def _write_journal(
    draft: Draft, out: Path, files: list[Path], earlier: dict[str, str], new: dict[str, str]
) -> None:
    journal = {
        "versions": ["geokarst"],
        "files": [path.relative_to(out).as_posix() for path in files],
        # Until the moves are done, each file may have either run's checksum.
        "checksums": {
            name: f"{earlier.get(name, '')} {new.get(name, '')}" for name in earlier | new
        },
    }
    (draft.scratch / JOURNAL).write_text(json.dumps(journal), encoding="utf-8")
    (draft.scratch / JOURNAL).replace(out / JOURNAL)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move, or undo those made: a file may be locked, or the user may interrupt."""
    started = []
    try:
        for source, target in moves:
            started.append((source, target))
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
    except BaseException:
        for source, target in reversed(started):
            if not os.path.lexists(source):
                target.replace(source)
        raise
