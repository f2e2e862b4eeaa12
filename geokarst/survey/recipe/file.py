"""Read a recipe, and check that its sections fit together."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from geokarst import neurons
from geokarst._core.errors import InputError, about, suggest
from geokarst._core.limits import MAX_LAYERS
from geokarst._core.schema import Schema, parse
from geokarst.derive.rules import order
from geokarst.survey.readers import paths
from geokarst.survey.readers.text import read_text
from geokarst.survey.recipe.labels import LabelsSection
from geokarst.survey.recipe.layers import LayerSection, SignalSection
from geokarst.survey.recipe.report import ReportSection
from geokarst.survey.recipe.values import CrsText, File, PegRows, Spacing
from geokarst.survey.settings import Ground, LayerSettings, lower_case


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


class ModelSection(Schema):
    """``[model]``."""

    kind: Annotated[Literal["auto", "scan", neurons.Kind], BeforeValidator(lower_case)] = "auto"
    seed: Annotated[int, Field(strict=True, ge=0)] = 0


class Contents(Schema):
    """Everything in a recipe file."""

    title: str | None = None
    crs: CrsText | None = None
    pegs: PegRows | None = None
    ground: Ground = Field(default_factory=Ground)
    grid: GridSection = Field(default_factory=GridSection)
    signal: SignalSection = Field(default_factory=SignalSection)
    layers: dict[str, LayerSection]
    labels: LabelsSection | None = None
    model: ModelSection = Field(default_factory=ModelSection)
    report: ReportSection = Field(default_factory=ReportSection)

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
            text = read_text(self.path)
            try:
                self.contents = parse(Contents, tomllib.loads(text))
            except tomllib.TOMLDecodeError as error:
                where = re.search(r"at line (\d+)", str(error))
                # Quoted, so that a no-break space from a web page can be seen.
                lines = text.split("\n")
                line = f" in {lines[int(where[1]) - 1]!r:.80}" if where else ""
                raise InputError(
                    f"this is not valid TOML: {error}{line}. Put text in straight quotes, and "
                    "write decimals with a point and paths with /."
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
        return paths.locate(name, self.path.parent)

    def matching(self, names: str | list[str]) -> list[Path]:
        """Return the files that a name, a pattern or a list of them stands for."""
        return paths.matching_files(names, self.path.parent)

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
            known.pop("level", None)  # the recipe's key asks for line levelling
            if derivation:
                known.pop("bearing", None)  # it belongs to the rule
            settings[name] = parse(LayerSettings, {**known, "derivation": derivation})
        return settings
