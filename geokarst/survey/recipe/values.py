"""The kinds of value that several sections of a recipe take."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from geokarst._core.crs import parse_crs
from geokarst.derive.rules import Length, Number


def _check_crs(text: str) -> str:
    parse_crs(text)
    return text


_as_text = BeforeValidator(lambda value: str(value) if type(value) is int else value)
CrsText = Annotated[str, _as_text, AfterValidator(_check_crs)]
File = Annotated[str, Field(min_length=1)]
Spacing = Annotated[
    tuple[Length, Length],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else (value, value)),
]
PegRows = Annotated[
    list[tuple[Number, Number, Number, Number]], Field(min_length=2, max_length=500)
]
