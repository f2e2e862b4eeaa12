"""Give gravity and self-potential the terms by which other layers witness soil and relief."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy

from geokarst._core.numerics.robust import deviation_of
from geokarst.scan.layers import Layer, plane

Terms = Sequence[tuple[np.ndarray, float]]
"""Values at a layer's stations, each with a depth."""

SOIL_DEPTHS = (0.35, 0.8, 1.6)
"""In gravity's station spacings: where the soil's missing mass may lie."""
READINGS_A_TERM = 10
"""With fewer readings for each term, a witness would explain away a void by chance."""


def with_relief(layer: Layer, layers: Sequence[Layer]) -> Layer:
    """Return gravity or self-potential with its stations' heights, if the ground is not level."""
    if layer.method not in ("gravity", "self_potential"):
        return layer
    relief = layer.relief
    ground = next((one for one in layers if one.method == "topography"), None)
    if relief is None and ground is not None:
        (relief,) = _smoothed(ground, [(ground.values, 0.3 * ground.spacing)], layer).T
        known = np.isfinite(relief)
        if known.any() and not known.all():
            _, nearest = ground.tree.query(layer.places[~known])
            relief[~known] = ground.values[nearest]
    usable = relief is not None and np.isfinite(relief).all() and np.ptp(relief) > 0
    return replace(layer, relief=relief if usable else None)


def witnesses_of(layer: Layer, layers: Sequence[Layer]) -> list[Layer]:
    """Return the layers that may clean gravity: those in which a void has no sign."""
    return [one for one in layers if layer.microgals and not one.weight and not one.microgals]


def with_soil(layer: Layer, layers: Sequence[Layer]) -> Layer:
    """Return gravity with columns that follow the soil, where the witnesses were measured."""
    groups = []
    for witness in witnesses_of(layer, layers):
        values = witness.values
        if witness.method == "resistivity" and values.min() > 0:
            values = 1 / values
        values = values - np.median(values)
        values = values / (deviation_of(values) or values.std())
        # Readings far beyond the rest may be a deep pocket or a fence, so they get their own terms.
        usual = np.clip(values, -6, 6)
        shallow, middle, deep = (share * layer.spacing for share in SOIL_DEPTHS)
        terms = [(usual, middle), (usual**2, middle), (usual, shallow), (usual, deep)]
        terms += [(values - usual, shallow), (values - usual, middle)]
        groups.append(_smoothed(witness, terms, layer))
    counts = [np.isfinite(group[:, 0]).sum() for group in groups]
    groups = [g for g, count in zip(groups, counts, strict=True) if count >= 0.8 * max(counts)]
    if not groups:
        return layer
    # The first term of every witness comes before the second of any.
    soil = np.stack(groups, axis=2).reshape(len(layer), -1)
    witnessed = np.isfinite(soil).all(axis=1).sum()
    if witnessed < max(2 * READINGS_A_TERM, 0.2 * len(layer)):
        return layer
    layer = replace(layer, soil=soil[:, : max(1, witnessed // READINGS_A_TERM - 2)])
    return replace(layer, soil_effect=_effect_of_soil(layer))


def _effect_of_soil(layer: Layer) -> np.ndarray:
    assert layer.soil is not None
    some = layer.take(np.flatnonzero(layer.witnessed)[:: 1 + len(layer) // 50_000])
    assert some.soil is not None
    terms = np.hstack([some.soil, plane(some.places)])
    amounts = np.linalg.lstsq(terms, some.values - some.values.mean(), rcond=1e-9)[0]
    effect = layer.soil @ amounts[: some.soil.shape[1]]
    return np.nan_to_num(effect - np.nanmedian(effect))


def _smoothed(source: Layer, terms: Terms, at: Layer) -> np.ndarray:
    """Return each term's values continued up from its depth to the stations; NaN far from any."""
    if source.cell and len(at) > 20_000:
        return _smoothed_cells(source, terms, at)
    columns = np.full((len(at), len(terms)), np.nan)
    for start in range(0, len(at), 20_000):
        part = np.s_[start : start + 20_000]
        distances, near = source.tree.query(at.places[part], min(45, len(source)))
        reached = distances[:, 0] <= 1.5 * max(source.spacing, at.spacing)
        for column, (values, depth) in enumerate(terms):
            weights = (distances**2 + depth**2) ** -1.5
            # Tapered, so that it does not matter which of equally far readings were taken.
            weights = weights - 0.999 * weights[:, -1:]
            means = (weights * values[near]).sum(axis=1) / weights.sum(axis=1)
            columns[part, column] = np.where(reached, means, np.nan)
    return columns


def _smoothed_cells(source: Layer, terms: Terms, at: Layer) -> np.ndarray:
    assert source.cell is not None
    corner = source.places.min(axis=0)
    indices = np.rint((source.places - corner) / source.cell).astype(np.int32).T
    wanted = ((at.places - corner) / source.cell).T

    def blurred(values: np.ndarray | float, depth: float) -> np.ndarray:
        cells = np.zeros(indices.max(axis=1) + 1, np.float32)
        cells[tuple(indices)] = values
        cells = scipy.ndimage.gaussian_filter(
            cells, 1.2 * depth / np.array(source.cell), mode="constant"
        )
        return scipy.ndimage.map_coordinates(cells, wanted, order=1, mode="grid-constant")

    weights = {depth: blurred(1.0, depth) for depth in {depth for _, depth in terms}}
    with np.errstate(invalid="ignore"):
        return np.column_stack([blurred(values, depth) / weights[depth] for values, depth in terms])
