"""The keys with which a recipe, or a call of ``read_readings``, describes a table."""

from typing import Annotated

from pydantic import BeforeValidator, Field, StrictFloat, StrictInt

from geokarst._core.schema import Schema
from geokarst.survey.readers.selection import Cell

Column = Annotated[
    str, BeforeValidator(lambda name: str(name) if type(name) in (int, float) else name)
]
"""A heading, which may be a number, or a column's number from 1."""


class TableKeys(Schema):
    """What a user can say of a table, where the table itself does not tell."""

    sheet: str | int | None = None
    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None
    x: Column | None = None
    y: Column | None = None
    value: Column | None = None
    station: Column | None = None
    line: Column | None = None
    time: Column | None = None
    height: str | StrictInt | StrictFloat | None = None
    """A column; or for a layer that is continued upward, metres."""
    error: Column | None = None
    per: str | Annotated[StrictFloat, Field(gt=0)] | None = None
    """A column; or one counting time for all, in seconds."""
    where: dict[str, Cell | list[Cell]] | None = None
