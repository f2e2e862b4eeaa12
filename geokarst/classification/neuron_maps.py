"""Give every cell of a survey the neurons' score, a tile at a time."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from geokarst._core.errors import InputError
from geokarst._core.grid import Window
from geokarst._core.tiling import tiles
from geokarst._core.tiling.scratch import keep_all
from geokarst._core.tiling.workspace import parallel_map
from geokarst.classification.classifier import Classifier
from geokarst.classification.edges import fullness, widest_filter
from geokarst.holdout.parts import expit, logit
from geokarst.neurons import Model, Table
from geokarst.processing import Anomalies
from geokarst.survey.settings import inputs_of
from geokarst.training import subset
from geokarst.training.regional import without_regionals

LAYERS_TO_A_TILE = 3
MOSTLY = 0.5
UNLIKE = "Most anomalies of layer {!r} lie beyond all that the model was trained on."
REMEDY = "Check its units, and look for a step between days or lines."

MAPS = {
    "caveness": (np.float32, "Caveness (a score from 0 to 1, not a probability)"),
    "support": (np.uint8, "Layers measured"),
    "uncertainty": (np.float32, "Standard deviation of caveness, from tolerances and gaps"),
    "evidence": (np.float32, "Share of the model's evidence that was measured"),
}
"""Each one's type and title."""


def map_types(*, uncertainty: bool) -> Sequence[type]:
    """Return the types of all the maps, or of caveness and support alone."""
    return [dtype for dtype, _ in MAPS.values()][: 4 if uncertainty else 2]


def as_maps(grids: Sequence[xr.Variable], anomalies: Anomalies) -> xr.Dataset:
    """Return grids in the order of ``MAPS``, with the survey's coordinates and their titles."""
    return xr.Dataset(
        {
            name: xr.DataArray(grid, anomalies.signals.coords, attrs={"long_name": title})
            for grid, (name, (_, title)) in zip(grids, MAPS.items(), strict=False)
        }
    )


def neuron_maps(
    classifier: Classifier, model: Model, anomalies: Anomalies, *, uncertainty: bool
) -> xr.Dataset:
    """Return the maps of a classifier's neurons, and each input's share of cells out of range.

    A field that is mostly out of range is not like the one that was learnt, and counts as missing.
    """
    anomalies = without_regionals(anomalies, classifier.regionals)
    maps = _score(classifier, model, anomalies, uncertainty, [])
    unlike = unlike_training(classifier, maps)
    if len(unlike) == len(model.variables):
        raise InputError(*(f"{UNLIKE.format(name)} {REMEDY}" for name in unlike))
    return _score(classifier, model, anomalies, uncertainty, unlike) if unlike else maps


def unlike_training(classifier: Classifier, maps: xr.Dataset) -> list[str]:
    """Return the fields that lie mostly out of range. The neurons of format 1 read them anyway."""
    if classifier.model is None or classifier.model.gaps is None:
        return []
    return [
        name
        for name, share in maps["outside"].to_series().items()
        if share > MOSTLY and classifier.layers[name].kind == "field"
    ]


def shares_outside(classifier: Classifier, anomalies: Anomalies) -> xr.DataArray:
    """Return each of the neurons' inputs' share of cells out of range, without scoring them."""
    model = classifier.model
    if model is None:
        return xr.DataArray([], {"layer": []}, "layer")
    anomalies = without_regionals(anomalies, classifier.regionals)

    def count(window: Window) -> np.ndarray:
        table = anomalies.table_in(window, half_widths=False)
        return _count_outside(model, table, anomalies.coverage(window)[0].ravel())

    windows = tiles.windows(anomalies.grid.shape, _tile(anomalies))
    return _as_shares(model, parallel_map(count, windows))


def _score(
    classifier: Classifier,
    model: Model,
    anomalies: Anomalies,
    uncertainty: bool,
    left_out: list[str],
) -> xr.Dataset:
    kernel = widest_filter(anomalies)
    needs_half_widths = uncertainty or model.reads_half_widths
    neutral = np.float32(logit(model.neutral))

    def score(window: Window) -> list[np.ndarray]:
        scored, support, full = fullness(anomalies, kernel, window)
        maps = np.full((3 if uncertainty else 1, scored.size), np.nan, np.float32)
        counts = np.zeros((len(model.variables), 2), int)
        if scored.any():
            # Copying out the scored cells pays only where most of the tile is empty.
            cells = np.flatnonzero(scored) if scored.mean() < 0.7 else slice(None)
            table = subset(anomalies.table_in(window, half_widths=needs_half_widths), cells)
            counts = _count_outside(model, table, scored.ravel()[cells])
            table = _blanked(table, left_out)
            if uncertainty:
                maps[:, cells] = *model.assess(table), model.evidence(table)
            else:
                maps[:, cells] = model.score(table)
            maps[:, ~scored.ravel()] = np.nan
        caveness, *rest = maps.reshape(-1, *scored.shape)
        if classifier.fullness:
            border = scored & (full < 0.99 * classifier.fullness)
            kept = full[border] / classifier.fullness
            caveness[border] = expit(neutral + kept * (logit(caveness[border]) - neutral))
        maps[:2] *= classifier.ceiling  # caveness and its uncertainty
        return [caveness, support, *rest, counts]

    tallies: list[np.ndarray] = []
    types = map_types(uncertainty=uncertainty)
    grids = keep_all(score, anomalies.grid.shape, types, _tile(anomalies), tallies)
    return as_maps(grids, anomalies).assign_coords(outside=_as_shares(model, tallies))


def _tile(anomalies: Anomalies) -> tuple[int, int]:
    """Return the shape of a tile. It holds every layer at once, so many layers make it smaller."""
    shape = anomalies.grid.shape
    height, width = np.minimum(tiles.tile_shape(shape), shape).tolist()
    cuts = math.ceil(len(inputs_of(anomalies.settings)) / LAYERS_TO_A_TILE)
    if height >= width:
        return math.ceil(height / cuts), width
    return height, math.ceil(width / cuts)


def _blanked(table: Table, names: list[str]) -> Table:
    blanks = {name: replace(table[name], values=table[name].values * np.nan) for name in names}
    return {**table, **blanks}


def _count_outside(model: Model, table: Table, scored: np.ndarray) -> np.ndarray:
    """Return, for each input, how many scored rows are out of range and how many are measured."""
    return np.array(
        [
            [
                np.count_nonzero(outside & scored),
                np.count_nonzero(np.isfinite(table[name].values) & scored),
            ]
            for name, outside in model.outside(table).items()
        ]
    )


def _as_shares(model: Model, tallies: list[np.ndarray]) -> xr.DataArray:
    outside, measured = np.sum(tallies, axis=0).T
    names = [variable.name for variable in model.variables]
    return xr.DataArray(outside / np.maximum(measured, 1), {"layer": names}, "layer")
