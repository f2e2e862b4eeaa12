"""``[labels]``."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from geokarst._core.errors import InputError
from geokarst._core.schema import Schema
from geokarst.derive.rules import Length, Number
from geokarst.survey.readers.table_keys import Column
from geokarst.survey.recipe.values import CrsText, File, PegRows

Value = str | bool | int | float
Where = Annotated[dict[str, Value | list[Value]], Field(min_length=1)]
Words = Annotated[
    tuple[Column, ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else (value,)),
]


class LabelsSection(Schema):
    """``[labels]``: where caves are known to be, and known not to be."""

    cave: File | None = None
    no_cave: File | None = None
    boreholes: File | None = None
    buffer: Annotated[Number, Field(ge=0)] = 0
    max_depth: Length | None = None
    where: Where | None = None
    no_cave_where: Where | None = None
    crs: CrsText | None = None
    pegs: PegRows | None = None
    x: Column | None = None
    y: Column | None = None
    result: Literal[False] | Column | None = None
    void: Words = ()
    sound: Words = ()
    neither: Words = ()

    @model_validator(mode="after")
    def _files_fit_together(self) -> Self:
        if not (self.cave or self.boreholes):
            raise InputError('give cave = "FILE" or boreholes = "FILE", or remove [labels].')
        if self.where and not self.cave:
            raise InputError("where chooses from the file of cave. Give that, or remove it.")
        if self.no_cave_where and not self.no_cave:
            raise InputError("no_cave_where chooses from the file of no_cave. Give that too.")
        words = [
            word.casefold() for kind in (self.void, self.sound, self.neither) for word in {*kind}
        ]
        if twice := [word for word in words if words.count(word) > 1]:
            raise InputError(f"{twice[0]!r} is in more than one of void, sound and neither.")
        return self
