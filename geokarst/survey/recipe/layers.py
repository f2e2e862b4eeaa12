"""``[signal]`` and ``[layers.NAME]``."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from geokarst._core.errors import InputError
from geokarst._core.schema import Schema, parse
from geokarst.derive.rules import Derivation, Number
from geokarst.survey.readers.table_keys import Column, TableKeys
from geokarst.survey.recipe.values import CrsText, File, PegRows
from geokarst.survey.settings import (
    CaveIs,
    Cutoff,
    Degree,
    Kind,
    MethodName,
    Regional,
    Rule,
    Weights,
    lower_case,
)

_SHARED_KEYS = {"bearing", "depth", "height"}
"""Each means one thing for a file, and another for a derived layer."""
_DERIVATION_KEYS = {field.alias or name for name, field in Derivation.model_fields.items()}
REDUCTION_KEYS = {"positions", "base", "utc_offset", "reduce", "level"}
_FILE_KEYS = {
    *TableKeys.model_fields,
    *REDUCTION_KEYS,
    *("path", "crs", "pegs", "band", "exclude", "exclude_buffer"),
}


def _steps(steps: Any) -> Any:
    listed = [steps] if isinstance(steps, str) else steps
    if not isinstance(listed, list) or not all(isinstance(step, str) for step in listed):
        if isinstance(steps, bool):
            return steps
        raise InputError(f'write false, or a list of steps such as ["drift"], not {steps!r}.')
    return [lower_case(step) for step in listed]


def _depth(depth: Any) -> Any:
    ends = depth if isinstance(depth, list) else [0, depth]
    if (
        len(ends) != 2
        or not all(type(end) in (int, float) for end in ends)
        or not 0 <= ends[0] < ends[1]
    ):
        raise InputError(f"write metres above 0, or a range such as [4, 10], not {depth!r}.")
    return depth


class SignalSection(Schema):
    """``[signal]``, which each layer can also set for itself."""

    trend: Degree = 1
    robust: bool = False
    cutoff: Cutoff = "auto"
    kernel: Weights | None = None
    regional: Regional = None

    @model_validator(mode="after")
    def _one_filter(self) -> Self:
        if {"cutoff", "kernel"} <= self.model_fields_set:
            raise InputError("give a cutoff or a kernel, not both.")
        return self


class LayerSection(SignalSection, TableKeys):
    """``[layers.NAME]``: a file to read, or a layer to derive."""

    path: File | Annotated[list[File], Field(min_length=1)] | None = None
    crs: CrsText | None = None
    pegs: PegRows | None = None
    band: int | str | None = None
    positions: File | None = None
    base: Column | None = None
    utc_offset: Annotated[Number, Field(ge=-14, le=14)] | None = None
    reduce: Annotated[bool | list[str] | None, BeforeValidator(_steps)] = None
    level: bool | None = None
    exclude: File | None = None
    exclude_buffer: Annotated[Number, Field(ge=0)] = 0
    kind: Kind = "field"
    units: str = ""
    tolerance: Rule | None = None
    use: bool = True
    method: MethodName | None = None
    cave_is: CaveIs | None = None
    derive: Annotated[str | None, BeforeValidator(lower_case)] = None
    sources: Any = Field(None, alias="from")
    bearing: Number | None = None
    depth: Annotated[Any, AfterValidator(_depth)] = None
    spacing: Number | None = None
    radius: Number | None = None
    coefficient: Number | None = None

    @model_validator(mode="after")
    def _read_or_derived(self) -> Self:
        stated = set(self.model_dump(exclude_unset=True, by_alias=True))
        if (self.path is None) == (self.derive is None):
            raise InputError('give either path = "FILE", or derive = "..." with from = "LAYER".')
        if stray := stated & (_DERIVATION_KEYS if self.path else _FILE_KEYS) - _SHARED_KEYS:
            fits = "a derived layer" if self.path else "a layer that is read from a file"
            raise InputError(f"{min(stray)!r} only applies to {fits}. Remove it.")
        if self.exclude_buffer and not self.exclude:
            raise InputError('exclude_buffer needs exclude = "FILE".')
        self.derivation()
        return self

    def derivation(self) -> Derivation | None:
        rule = self.model_dump(
            exclude_unset=True, by_alias=True, include={*Derivation.model_fields}
        )
        return parse(Derivation, rule) if self.derive else None
