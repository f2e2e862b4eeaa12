"""A trained model as it is stored, and whether another survey suits it."""

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Final, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from geokarst import __version__, neurons
from geokarst._core.errors import InputError, about, suggest
from geokarst._core.files import replacing
from geokarst._core.schema import Schema, parse
from geokarst._core.units import same_units
from geokarst.classification.edges import usual_fullness
from geokarst.classification.zone_grades import KnownCave
from geokarst.derive.rules import order
from geokarst.holdout.parts import Kind, Parts
from geokarst.holdout.trainer import Trainer
from geokarst.processing import Anomalies
from geokarst.survey.settings import LayerSettings, ancestry, derivations_of, inputs_of
from geokarst.training import TrainingSet
from geokarst.training.regional import DEGREES
from geokarst.validation import UNLABELLED, Validation, judge

FORMAT: Final = 2
PALE = 0.4
"""The most caveness that neurons give without proven skill."""
LEAST_SPAN = 0.01
"""Of a layer's training range. Even quiet ground varies more, unless its unit is another."""


class Classifier(Schema):
    """A model, with all that it takes to prepare another survey for it: ``model.json``.

    Attributes
    ----------
    kind
        The one that was asked for.
    cell_size
        The width and height in metres of the cells that it was made on.
    layers
        How each input, and each layer that an input is derived from, was processed.
    model
        The neurons, if any were trained.
    scan
        Each scanned layer's weight, if the scan is used. It learns each site's noise afresh.
    cave_z
        The scan's score on the stronger parts of the known cave. A source that reaches it is at
        least possible.
    network_share
        How much the neurons count: 1 with no scan, and 0 where the scan stands alone.
    regionals
        The degree of the curved regional that the neurons' inputs lose, in the layers that do.
    fullness
        How full of readings the filter was in training. Cells where it is less full score
        nearer to ordinary ground.
    ceiling
        What the neurons' score is multiplied by: 0.4 if they are alone and showed no skill.
    known_cave
        What the neurons' targets are measured against.
    validation
        How it did on the site where it was made.
    """

    format: Literal[2]
    geokarst: str
    kind: Kind
    cell_size: tuple[PositiveFloat, PositiveFloat]
    layers: dict[str, LayerSettings]
    model: neurons.Model | None = None
    scan: dict[str, float] | None = None
    cave_z: float | None = None
    network_share: float = Field(1.0, ge=0, le=1)
    regionals: dict[str, Annotated[int, Field(ge=2, le=max(DEGREES))]] = Field(default_factory=dict)
    fullness: float | None = Field(None, gt=0, le=1)
    ceiling: float = Field(1.0, gt=0, le=1)
    known_cave: KnownCave | None = None
    validation: Validation | None = None

    @property
    def has_skill(self) -> bool:
        """Whether what the labels taught did better than chance."""
        return self.validation is not None and self.validation.verdict == "skill"

    @classmethod
    def fit(
        cls,
        training: TrainingSet,
        *,
        kind: Kind = "auto",
        seed: int = 0,
        validation: Validation | None = None,
    ) -> Self:
        """Train on cells that have already been drawn; see :func:`train`.

        Parameters
        ----------
        validation
            Of the same cells and kind, if it has been made already. The verdict shapes the map.
        """
        parts = Parts.choose(training.anomalies.site, kind, labelled=True)
        trainer = Trainer(training, parts, seed)
        return cls.taught(trainer, validation or judge(trainer))

    @classmethod
    def untaught(cls, anomalies: Anomalies, parts: Parts) -> Self:
        """Return the model of a site without labels: the scan, with its default signs."""
        settings = anomalies.settings_to_store
        used = sorted(ancestry(settings, inputs_of(settings)))
        return cls.model_construct(
            format=FORMAT,
            geokarst=__version__,
            kind=parts.kind,
            cell_size=anomalies.grid.spacing,
            layers={name: settings[name] for name in used},
            scan=parts.scan.weights if parts.scan else None,
            network_share=0.0,
            validation=UNLABELLED,
        )

    @classmethod
    def taught(cls, trainer: Trainer, validation: Validation) -> Self:
        """Return the model that all the labels teach, as far as its verdict lets them."""
        training = trainer.training
        parts = trainer.parts
        learnt = trainer.train(np.flatnonzero(training.cells.taught))
        has_skill = validation.verdict == "skill"
        changes: dict[str, Any] = {"validation": validation}
        if parts.scan is None:
            changes |= {"network_share": 1.0, "ceiling": 1.0 if has_skill else PALE}
        elif has_skill and parts.kind == "auto":
            cave = training.cells[training.cells.is_cave]
            z = trainer.scan_at(learnt, cave.rows, cave.columns)
            changes |= {
                "scan": learnt.weights,
                "cave_z": float(np.quantile(z, 0.9)),
                "network_share": validation.network_share or 0.0,
            }
        if learnt.model is not None:
            changes |= {
                "model": learnt.model,
                "regionals": training.regionals,
                "fullness": usual_fullness(training),
                "known_cave": KnownCave.measure(training, learnt.model),
            }
        return cls.untaught(training.anomalies, parts).model_copy(update=changes)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model as JSON."""
        with replacing(path, overwrite=overwrite) as draft:
            draft.write_text(self.model_dump_json(by_alias=True), encoding="utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model. The file holds only numbers and names, so loading it runs no code."""
        path = Path(path)
        with about(path.name):
            if not path.is_file():
                raise InputError(
                    f"there is no such file in {path.parent}. `geokarst run` writes it."
                )
            try:
                data = json.loads(path.read_bytes())
                if data["format"] == 1:
                    # What format 2 added has defaults that leave the scores as they were.
                    data |= {"format": FORMAT, "kind": data["model"]["kind"]}
                if data["format"] <= FORMAT:
                    return parse(cls, data)
            except (ValueError, TypeError, KeyError, RecursionError) as error:
                detail = f" ({error.args[0]})" if isinstance(error, InputError) else ""
                raise InputError(
                    f"this is not a geokarst model, or it is damaged{detail}. Train it again."
                ) from None
            raise InputError(
                f"a newer release wrote it, in format {data['format']}; this one reads up to "
                f"{FORMAT}. Upgrade geokarst."
            )

    def settings_for(self, offered: Mapping[str, LayerSettings]) -> dict[str, LayerSettings]:
        """Return the model's settings, once it is clear that its measured layers are on offer.

        The bearing walked and a stated topographic coefficient are the new survey's, if given.
        """
        measured = [name for name, layer in offered.items() if not layer.derivation]
        needed = [name for name, layer in self.layers.items() if not layer.derivation]
        if absent := [name for name in needed if name not in measured]:
            raise InputError(
                *(
                    f"The model needs a measured layer {name!r}, which this survey lacks. "
                    f"Add it, or rename one. {suggest(name, measured)}"
                    for name in absent
                )
            )
        for name in sorted(set(measured) & set(self.layers)):
            given = offered[name]
            trained = self.layers[name]
            if given.is_classes and not trained.is_classes:
                raise InputError(
                    f"Layer {name!r} holds classes, but the model was trained on measurements. "
                    "Correct its kind, or give the layer that the model needs."
                )
        rules = derivations_of(offered)
        walked = {
            name: self.layers[name].but(bearing=offered[name].bearing)
            for name in self.layers
            if name in measured and None not in (self.layers[name].bearing, offered[name].bearing)
        }
        derived = {
            name: self.layers[name].but(derivation=rule.at_site_of(rule.counterpart(name, rules)))
            for name, rule in derivations_of(self.layers).items()
        }
        return self.layers | walked | derived

    def check_units(self, units: Mapping[str, str]) -> list[str]:
        """Refuse layers in other units than the model's, and return notes on any left unstated."""
        pairs = {
            name: (self.layers[name].units, given)
            for name, given in units.items()
            if name in self.layers and not same_units(self.layers[name].units, given)
        }
        if wrong := {name: pair for name, pair in pairs.items() if all(pair)}:
            raise InputError(
                *(
                    f"Layer {name!r} is in {given!r}, but the model was trained on {trained!r}. "
                    "Convert the readings, or correct the layer's units."
                    for name, (trained, given) in wrong.items()
                )
            )
        return [
            f"Layer {name!r} is taken to be in the units that the model was trained on"
            + (f", {trained}." if trained else f", which were not stated; it is in {given}.")
            for name, (trained, given) in pairs.items()
        ]

    def check_spacing(self, spacings: Mapping[str, tuple[float, float]]) -> list[str]:
        """Return notes on the layers that were measured too coarsely for the model's anomalies."""
        notes = []
        for name, spacing in spacings.items():
            # The default cutoff is four spacings, so a quarter of it is what the model resolves.
            cutoff = self.layers[name].cutoff
            own = math.sqrt(math.prod(spacing))
            trained = max(
                math.sqrt(math.prod(self.cell_size)), cutoff / 4 if isinstance(cutoff, float) else 0
            )
            if own > 2 * trained:
                notes.append(
                    f"Layer {name!r} has a reading every {own:.3g} m, and the model learnt from "
                    f"detail of {trained:.3g} m. Its anomalies will look weaker than they are."
                )
        return notes

    def check_scale(self, ranges: Mapping[str, tuple[float, float]]) -> None:
        """Refuse layers of unstated units whose readings vary far too little, as volts for mV."""
        problems = []
        for variable in self.model.variables if self.model else ():
            if variable.classes or variable.name not in ranges:
                continue
            span = np.ptp(ranges[variable.name])
            trained = variable.maximum - variable.minimum
            if 0 < span < LEAST_SPAN * trained:
                problems.append(
                    f"Layer {variable.name!r} spans only {span:.3g}, and its anomalies in training "
                    f"spanned {trained:.3g}, so its units seem to differ. Convert the readings; if "
                    "they are right, state the layer's units."
                )
        if problems:
            raise InputError(*problems)

    @model_validator(mode="after")
    def _whole(self) -> Self:
        order(derivations_of(self.layers), self.layers)
        read = {variable.name for variable in self.model.variables} if self.model else set()
        if not read | set(self.scan or ()) | set(self.regionals) <= set(inputs_of(self.layers)):
            raise InputError("it reads a layer that it does not describe")
        lacks_neurons = self.model is None and self.network_share > 0
        lacks_scan = not self.scan and self.network_share < 1
        if lacks_neurons or lacks_scan:
            raise InputError("it lacks its neurons or its scan")
        return self
