"""The recipe, ``survey.toml``: which files make up a survey, and how to treat them."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    model_validator,
)

from geokarst import neurons
from geokarst.derive.rules import Derivation, Length, Number, order
from geokarst.errors import InputError, about, suggest
from geokarst.layers import Cutoff, Degree, Kind, LayerSettings, Rule, Weights, lower_case
from geokarst.limits import MAX_LAYERS
from geokarst.schema import Schema, parse
from geokarst.survey.grids import parse_crs
from geokarst.survey.text import read_text

_DERIVATION_KEYS = {field.alias or name for name, field in Derivation.model_fields.items()}
_FILE_KEYS = {"path", "crs", "band", "sheet", "x", "y", "value"}


def _check_crs(text: str) -> str:
    parse_crs(text)
    return text


_as_text = BeforeValidator(lambda value: str(value) if type(value) is int else value)
CrsText = Annotated[str, _as_text, AfterValidator(_check_crs)]
Column = Annotated[str, _as_text]
File = Annotated[str, Field(min_length=1)]
Spacing = Annotated[
    tuple[Length, Length],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else (value, value)),
]


class SignalSection(Schema):
    """``[signal]``, which each layer can also set for itself."""

    trend: Degree = 1
    robust: bool = False
    cutoff: Cutoff = "auto"
    kernel: Weights | None = None

    @model_validator(mode="after")
    def _one_filter(self) -> Self:
        if {"cutoff", "kernel"} <= self.model_fields_set:
            raise InputError("give a cutoff or a kernel, not both.")
        return self


class LayerSection(SignalSection):
    """``[layers.NAME]``: a file to read, or a layer to derive."""

    path: File | None = None
    crs: CrsText | None = None
    band: int | str | None = None
    sheet: str | int | None = None
    x: Column | None = None
    y: Column | None = None
    value: Column | None = None
    kind: Kind = "field"
    units: str = ""
    tolerance: Rule | None = None
    use: bool = True
    derive: Annotated[str | None, BeforeValidator(lower_case)] = None
    sources: Any = Field(None, alias="from")
    bearing: Number | None = None
    depth: Number | None = None
    spacing: Number | None = None
    radius: Number | None = None
    coefficient: Number | None = None

    @model_validator(mode="after")
    def _read_or_derived(self) -> Self:
        stated = set(self.model_dump(exclude_unset=True, by_alias=True))
        if (self.path is None) == (self.derive is None):
            raise InputError('give either path = "FILE", or derive = "..." with from = "LAYER".')
        if stray := stated & (_DERIVATION_KEYS if self.path else _FILE_KEYS):
            fits = "a derived layer" if self.path else "a layer that is read from a file"
            raise InputError(f"{min(stray)!r} only applies to {fits}. Remove it.")
        self.derivation()
        return self

    def derivation(self) -> Derivation | None:
        rule = self.model_dump(
            exclude_unset=True, by_alias=True, include={*Derivation.model_fields}
        )
        return parse(Derivation, rule) if self.derive else None


class GridSection(Schema):
    """``[grid]``: the common grid, and the study area."""

    like: str | None = None
    spacing: Spacing | None = None
    mask: File | None = None

    @model_validator(mode="after")
    def _one_choice(self) -> Self:
        if self.like and self.spacing:
            raise InputError("give like or spacing, not both.")
        return self


class LabelsSection(Schema):
    """``[labels]``: where caves are known to be, and known not to be."""

    cave: File
    no_cave: File | None = None
    buffer: Annotated[Number, Field(ge=0)] = 0
    crs: CrsText | None = None
    x: Column | None = None
    y: Column | None = None


class ModelSection(Schema):
    """``[model]``."""

    kind: Annotated[neurons.Kind, BeforeValidator(lower_case)] = "network"
    seed: Annotated[int, Field(strict=True, ge=0)] = 0


class Contents(Schema):
    """Everything in a recipe file."""

    title: str | None = None
    crs: CrsText | None = None
    grid: GridSection = Field(default_factory=GridSection)
    signal: SignalSection = Field(default_factory=SignalSection)
    layers: dict[str, LayerSection]
    labels: LabelsSection | None = None
    model: ModelSection = Field(default_factory=ModelSection)

    @model_validator(mode="after")
    def _layers_fit_together(self) -> Self:
        if not 0 < len(self.layers) <= MAX_LAYERS:
            raise InputError(f"name 1 to {MAX_LAYERS} layers, each as [layers.NAME].")
        if reserved := {"", "x", "y", "spatial_ref"} & set(self.layers):
            raise InputError(f"a layer cannot be called {min(reserved)!r}. Rename it.")
        if not any(layer.use for layer in self.layers.values()):
            raise InputError("every layer has use = false. Leave at least one for the model.")
        measured = [name for name, layer in self.layers.items() if layer.path]
        order({n: d for n, layer in self.layers.items() if (d := layer.derivation())}, measured)
        if self.grid.like is not None and self.grid.like not in measured:
            raise InputError(
                f"grid.like: no layer with a path is called {self.grid.like!r}. "
                + suggest(self.grid.like, measured)
            )
        return self


class Recipe:
    """A recipe file, read and checked."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        if self.path.is_dir():
            self.path /= "survey.toml"
        with about(self.path.name):
            if not self.path.is_file():
                raise InputError(
                    f"there is no such file in {self.path.parent}. Draft one with `geokarst init`."
                )
            try:
                self.contents = parse(Contents, tomllib.loads(read_text(self.path)))
            except tomllib.TOMLDecodeError as error:
                raise InputError(
                    f"this is not valid TOML: {error}. Put text in straight quotes, and write "
                    "decimals with a point and paths with /."
                ) from None

    @property
    def title(self) -> str:
        """The site's name: as stated, else the recipe's own, else that of its folder."""
        unnamed = self.path.stem == "survey"
        return self.contents.title or (
            self.path.resolve().parent.name if unnamed else self.path.stem
        )

    def locate(self, name: str) -> Path:
        """Return the file that the recipe calls ``name``, which must exist."""
        path = self.path.parent / Path(name.replace("\\", "/")).expanduser()
        if not path.exists():
            beside = sorted(p.name for p in path.parent.glob("*") if p != self.path)[:40]
            hint = suggest(path.name, beside) if beside else "Paths start from the recipe's folder."
            raise InputError(f"there is no such file. {hint}")
        return path

    def settings(self) -> dict[str, LayerSettings]:
        """Return what the recipe states for each layer, in alphabetical order."""
        settings = {}
        for name, layer in sorted(self.contents.layers.items()):
            derivation = layer.derivation()
            stated = {key: getattr(layer, key) for key in layer.model_fields_set}
            if not (derivation and derivation.is_terrain):
                shared = self.contents.signal
                own = {"kernel"} if "cutoff" in stated else set()
                stated = {k: getattr(shared, k) for k in shared.model_fields_set - own} | stated
            known = {k: value for k, value in stated.items() if k in LayerSettings.model_fields}
            settings[name] = parse(LayerSettings, {**known, "derivation": derivation})
        return settings
