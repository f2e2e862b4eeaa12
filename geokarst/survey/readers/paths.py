"""Find the files that a user names: one, a list or a pattern."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path

from geokarst._core.errors import InputError, about, suggest

Names = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def locate(name: str | os.PathLike[str], folder: Path) -> Path:
    """Return the file called ``name`` as seen from ``folder``. It must exist."""
    path = _spelled(name, folder)
    if not path.exists():
        beside = sorted(file.name for file in path.parent.glob("*") if file.suffix != ".toml")[:40]
        hint = suggest(path.name, beside) if beside else f"Paths start from {folder}."
        raise InputError(f"there is no such file. {hint}")
    return path


def matching_files(names: Names, folder: Path) -> list[Path]:
    """Return each file once. A pattern's come with day9 before day10, in any letter case."""
    if not isinstance(names, str | os.PathLike):
        found = []
        for name in names:
            with about(str(name)):
                found += matching_files(name, folder)
        return list({path.resolve(): path for path in found}.values())
    if not glob.has_magic(str(names)) or _spelled(names, folder).exists():
        return [locate(names, folder)]
    pattern = _spelled(names, Path())
    parts = [_either_case(part) if glob.has_magic(part) else part for part in pattern.parts]
    matches = glob.glob(str(Path(*parts)), root_dir=folder, recursive=True)  # noqa: PTH207
    if not (files := [folder / match for match in matches if (folder / match).is_file()]):
        raise InputError(f"no file matches this pattern. Paths start from {folder}.")
    return sorted(files, key=lambda path: re.sub(r"\d+", lambda run: run[0].zfill(20), str(path)))


def with_sidecars(path: Path) -> list[Path]:
    """Return a file, and those of the same name that belong to it, as to a Shapefile."""
    return [path, *path.parent.glob(f"{glob.escape(path.stem)}.*")]


def require_file(path: Path) -> None:
    """Refuse a path at which there is no file."""
    if not path.is_file():
        raise InputError(f"there is no such file in {path.parent}. Check the path.")


def _spelled(name: str | os.PathLike[str], folder: Path) -> Path:
    return folder / Path(str(name).replace("\\", "/")).expanduser()


def _either_case(pattern: str) -> str:
    def both(found: re.Match[str]) -> str:
        return found[0] if len(found[0]) > 1 else f"[{found[0].lower()}{found[0].upper()}]"

    return re.sub(r"\[[^]]*]|[A-Za-z]", both, pattern)
