"""Write a file so that its name never holds a half-written one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from geokarst.errors import InputError


@contextmanager
def replacing(path: str | os.PathLike[str], *, overwrite: bool) -> Iterator[Path]:
    """Yield a path in a temporary folder beside ``path``, and move it there if all goes well."""
    path = Path(path)
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or allow overwriting it.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".geokarst-", dir=path.parent) as folder:
        yield Path(folder, path.name)
        flush(Path(folder, path.name))
        Path(folder, path.name).replace(path)


def flush(path: Path) -> None:
    """Wait until a file is on the disk, so that a power cut cannot leave its new name empty."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def unwritable(path: Path, *errors: type[Exception]) -> Iterator[None]:
    """Turn a library's own errors on a full disk into the OSError that Python would raise."""
    try:
        yield
    except errors as error:
        raise OSError(f"{path.name} could not be written ({str(error)[-120:]})") from None
