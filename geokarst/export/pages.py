"""Write pages and tables. Whatever a user typed stays text in them."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_FORMULA = re.compile(r"(?![+-]\d*\.?\d*$)\s*[=+@-]")


def write_page(template: str, path: Path, **values: Any) -> None:
    """Write one of the package's templates, filled with ``values``."""
    text = _environment().get_template(template).render(values).lstrip()
    write_checked(path, _NOT_IN_XML.sub(" ", text).encode())


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write a CSV file in which a spreadsheet takes no word for a formula."""
    words = table.select_dtypes(["object", "string", "category"])
    table = table.assign(**{name: words[name].map(_inert, na_action="ignore") for name in words})
    path.parent.mkdir(exist_ok=True)
    # Excel reads UTF-8 only after a byte-order mark.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        table.rename(columns=_inert).to_csv(file, index=False, lineterminator="\r\n")


def write_checked(path: Path, contents: bytes) -> None:
    """Write a file, and make sure that it reads back the same."""
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(contents)
    if path.read_bytes() != contents:
        raise OSError(f"{path.name} could not be written (it does not read back whole)")


def _inert(cell: Any) -> Any:
    """Put an apostrophe before text that starts like a formula, unless it is just a number."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


@cache
def _environment() -> Environment:
    # Compiling the templates takes longer than filling them. Jinja keeps the result in a
    # temporary folder that is the user's alone, and refuses one that is not.
    compiled = None
    with suppress(RuntimeError, OSError):
        compiled = FileSystemBytecodeCache(pattern="geokarst-%s.jinja")
    return Environment(
        loader=PackageLoader("geokarst.export"),
        bytecode_cache=compiled,
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
