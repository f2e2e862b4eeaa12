"""Train on a survey, and give every cell its caveness.

Caveness is a score from 0 to 1, not a probability. Low caveness never means safe ground.
"""

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Final, Literal, Self

import numpy as np
import xarray as xr
from pydantic import PositiveFloat, model_validator

from geokarst import __version__, neurons
from geokarst.atomic import replacing
from geokarst.derive.rules import order
from geokarst.errors import InputError, about, suggest
from geokarst.geotiff import write_geotiff
from geokarst.grid import Window
from geokarst.layers import LayerSettings, Settings, ancestry, derivations_of, inputs_of
from geokarst.processing import Anomalies, process
from geokarst.schema import Schema, parse
from geokarst.survey.alignment import same_spacing
from geokarst.survey.datasets import as_site, recorded_rule
from geokarst.survey.site import Site
from geokarst.tiling import tiles
from geokarst.tiling.scratch import keep_all
from geokarst.tiling.summary import summarise
from geokarst.training import TrainingSet, subset
from geokarst.validation import Validation

FORMAT: Final = 1
LAYERS_TO_A_TILE = 6
LEAST_SPAN = 0.01
"""Of a layer's training range. Even quiet ground varies more, unless its unit is another."""

_MAPS = {
    "caveness": (np.float32, "Caveness (a score from 0 to 1, not a probability)"),
    "support": (np.uint8, "Layers measured"),
    "uncertainty": (np.float32, "Standard deviation of caveness within the readings' tolerance"),
}


class Classifier(Schema):
    """Trained neurons, with all that it takes to prepare another survey for them: ``model.json``.

    Attributes
    ----------
    cell_size
        The width and height in metres of the cells that it was trained on.
    layers
        How each input, and each layer that an input is derived from, was processed.
    validation
        How it did on the site where it was trained, if that was tested.
    """

    format: Literal[1]
    geokarst: str
    cell_size: tuple[PositiveFloat, PositiveFloat]
    layers: dict[str, LayerSettings]
    model: neurons.Model
    validation: Validation | None = None

    @classmethod
    def fit(
        cls,
        training: TrainingSet,
        *,
        kind: neurons.Kind = "network",
        seed: int = 0,
        validation: Validation | None = None,
    ) -> Self:
        """Train on cells that have already been drawn; see :func:`train`."""
        taught, settings = training.cells.taught, training.anomalies.settings
        table, is_cave = subset(training.table, taught), training.cells.is_cave[taught]
        return cls(
            format=FORMAT,
            geokarst=__version__,
            cell_size=training.anomalies.grid.spacing,
            layers={n: settings[n] for n in sorted(ancestry(settings, inputs_of(settings)))},
            model=neurons.train(table, is_cave, kind=kind, seed=seed),
            validation=validation,
        )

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
        if absent := [n for n, s in self.layers.items() if not s.derivation and n not in measured]:
            raise InputError(
                *(
                    f"The model needs a measured layer {name!r}, which this survey lacks. "
                    f"Add it, or rename one. {suggest(name, measured)}"
                    for name in absent
                )
            )
        for name in sorted(set(measured) & set(self.layers)):
            given, trained = offered[name], self.layers[name]
            if given.is_classes and not trained.is_classes:
                raise InputError(
                    f"Layer {name!r} holds classes, but the model was trained on measurements. "
                    "Correct its kind, or give the layer that the model needs."
                )
        rules = derivations_of(offered)
        return self.layers | {
            name: self.layers[name].but(derivation=rule.at_site_of(rule.counterpart(name, rules)))
            for name, rule in derivations_of(self.layers).items()
        }

    def check_units(self, units: Mapping[str, str]) -> list[str]:
        """Refuse layers in other units than the model's, and return notes on any left unstated."""
        known = {n: (self.layers[n].units, u) for n, u in units.items() if n in self.layers}
        pairs = {n: pair for n, pair in known.items() if not same_units(*pair)}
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

    def check_scale(self, ranges: Mapping[str, tuple[float, float]]) -> None:
        """Refuse layers of unstated units whose readings vary far too little, as volts for mV."""
        if problems := [
            f"Layer {v.name!r} spans only {span:.3g}, and its anomalies in training spanned "
            f"{v.maximum - v.minimum:.3g}, so its units seem to differ. Convert the readings; if "
            "they are right, state the layer's units."
            for v in self.model.variables
            if v.name in ranges and not v.classes
            if 0 < (span := np.ptp(ranges[v.name])) < LEAST_SPAN * (v.maximum - v.minimum)
        ]:
            raise InputError(*problems)

    @model_validator(mode="after")
    def _whole(self) -> Self:
        order(derivations_of(self.layers), self.layers)
        if not {variable.name for variable in self.model.variables} <= set(inputs_of(self.layers)):
            raise InputError("its neurons read a layer that it does not describe")
        return self


def same_units(one: str, other: str) -> bool:
    """Return whether two spellings name one unit.

    Examples
    --------
    >>> same_units("m", "Metres"), same_units("mV", "V")
    (True, False)
    """
    spellings = {"metre": "m", "meter": "m", "millivolt": "mv", "feet": "ft", "foot": "ft"}
    names = (units.strip().lower() for units in (one, other))
    first, second = (spellings.get(name.removesuffix("s"), name) for name in names)
    return first == second


def train(
    survey: xr.Dataset | Site | Anomalies,
    labels: xr.DataArray | None = None,
    *,
    settings: Settings | None = None,
    kind: neurons.Kind = "network",
    seed: int = 0,
) -> Classifier:
    """Process a raw survey, and train a model to tell its known cave from other ground.

    Parameters
    ----------
    labels
        On the survey's grid: 1 for cave, 0 for no cave, NaN for unlabelled. Without any 0, the
        contrast is a seeded sample of ground beyond the filter's reach from cave. A Site brings
        its own.
    settings
        For the layers of a Dataset that should not take the defaults.
    kind
        "network", or one of the paper's single neurons: "fuzzy", "heterogeneous", "classical".
    """
    if isinstance(survey, Anomalies) and settings:
        raise InputError("These layers are already processed. Give the settings to `process`.")
    anomalies = survey if isinstance(survey, Anomalies) else process(survey, settings)
    return Classifier.fit(TrainingSet.draw(anomalies, labels, seed), kind=kind, seed=seed)


def predict(
    classifier: Classifier, survey: xr.Dataset | Site | Anomalies, *, uncertainty: bool = True
) -> xr.Dataset:
    """Return ``caveness``, ``support`` and ``uncertainty`` for every cell, north-up.

    A raw Dataset is processed as the model's was, on the model's cell size, with its trend fitted
    afresh. A cell is scored from the layers it has, if it has any of the measured fields.
    The coordinate ``outside`` gives each layer's share of cells beyond all that training saw.
    """
    anomalies, model = _prepared(classifier, survey), classifier.model
    names = list(_MAPS)[: 3 if uncertainty else 2]
    inputs = [variable.name for variable in model.variables]

    def score(window: Window) -> list[np.ndarray]:
        scored, support = anomalies.coverage(window)
        maps = np.full((len(names) - 1, scored.size), np.nan, np.float32)
        counts = np.zeros((2, len(inputs)), int)
        if scored.any():
            # Copying out the scored cells pays only where most of the tile is empty.
            cells = np.flatnonzero(scored) if scored.mean() < 0.7 else slice(None)
            table = subset(anomalies.table_in(window), cells)
            maps[:, cells] = model.assess(table) if uncertainty else model.score(table)
            maps[:, ~scored.ravel()] = np.nan
            counted, outside = scored.ravel()[cells], model.outside(table)
            for index, name in enumerate(inputs):
                among = outside[name], np.isfinite(table[name].values)
                counts[:, index] = [np.count_nonzero(found & counted) for found in among]
        caveness, *rest = maps.reshape(-1, *scored.shape)
        return [caveness, support, *rest, counts]

    # A tile holds every layer at once, so with many layers it is cut smaller.
    shape, tallies = anomalies.grid.shape, list[np.ndarray]()
    height, width = np.minimum(tiles.tile_shape(shape), shape).tolist()
    cuts = math.ceil(len(inputs_of(anomalies.settings)) / LAYERS_TO_A_TILE)
    tile = (
        (math.ceil(height / cuts), width) if height >= width else (height, math.ceil(width / cuts))
    )
    values = keep_all(score, shape, [_MAPS[name][0] for name in names], tile, tallies)
    beyond, measured = np.sum(tallies, axis=0)
    coords = anomalies.signals.coords
    return xr.Dataset(
        {
            name: xr.DataArray(grid, coords, attrs={"long_name": _MAPS[name][1]})
            for name, grid in zip(names, values, strict=True)
        },
        {"layer": inputs, "outside": ("layer", beyond / np.maximum(measured, 1))},
    )


def write_maps(
    maps: xr.Dataset, folder: str | os.PathLike[str], *, overwrite: bool = False
) -> None:
    """Write what :func:`predict` returned as one Cloud-Optimised GeoTIFF for each map."""
    for name, layer in maps.data_vars.items():
        write_geotiff(layer, Path(folder, f"{name}.tif"), overwrite=overwrite)


def _prepared(classifier: Classifier, survey: xr.Dataset | Site | Anomalies) -> Anomalies:
    if isinstance(survey, xr.Dataset):
        survey = _as_trained(classifier, survey)
    anomalies = survey if isinstance(survey, Anomalies) else process(survey, lazy=True)
    same_cells = same_spacing(anomalies.grid.spacing, classifier.cell_size)
    for name, trained in classifier.layers.items():
        used = anomalies.settings.get(name)
        if used and trained.derivation:
            trained = trained.but(derivation=trained.derivation.at_site_of(used.derivation))
        steps = {"kind", "trend", "robust", "derivation", "use"} | (
            {"cutoff", "kernel", "tolerance"} if trained.tolerance else set()
        )
        if not (
            same_cells and used and all(getattr(used, s) == getattr(trained, s) for s in steps)
        ):
            raise InputError(
                f"Layer {name!r} was not processed as the model's was. Pass the raw Dataset, or "
                "open the site with open_site(recipe, model=classifier)."
            )
    return anomalies


def _as_trained(classifier: Classifier, survey: xr.Dataset) -> Site:
    # A reduction that the model takes as measured is one, whatever the Dataset records.
    measured = sorted(set(classifier.layers) - set(derivations_of(classifier.layers)))
    rules = {str(n): None if n in measured else recorded_rule(v) for n, v in survey.items()}
    settings = classifier.settings_for({n: LayerSettings(derivation=r) for n, r in rules.items()})
    survey = survey[[name for name in settings if name in survey]]
    units = {name: str(survey[name].attrs.get("units") or "") for name in measured}
    classifier.check_units(units)
    site = as_site(survey, settings, spacing=classifier.cell_size)
    found = {name: summarise(site.survey[name]) for name in measured if not units[name]}
    classifier.check_scale({n: (s.minimum, s.maximum) for n, s in found.items() if s.count})
    return site
