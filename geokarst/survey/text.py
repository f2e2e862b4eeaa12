"""Turn a file's bytes into text."""

from pathlib import Path

from charset_normalizer import from_bytes

from geokarst.errors import InputError


def read_text(path: str | Path) -> str:
    """Return the text of a file in any usual encoding, with ``\\n`` ending its lines."""
    best = from_bytes(Path(path).read_bytes()).best()
    if best is None:
        raise InputError("this is not a text file, or it is damaged. Save it again as UTF-8.")
    return str(best).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
