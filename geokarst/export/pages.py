"""Fill the templates. Whatever a user typed stays text in them."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_page(template: str, path: Path, **values: Any) -> None:
    """Write one of the package's templates, filled with ``values``."""
    text = _environment().get_template(template).render(values)
    path.write_text(_NOT_IN_XML.sub(" ", text), encoding="utf-8")


@cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("geokarst.export"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
