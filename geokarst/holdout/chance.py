"""Whether the known cave stands out in the layers by more than luck would have it.

Each layer is tested on the ground where it was measured, against its own spatial correlation
there. So neither its coverage nor its smoothness can pass for evidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from geokarst.holdout.contrast import Contrast, Look
from geokarst.training import TrainingSet
from geokarst.training.lattice import Lattice
from geokarst.training.regional import Regional, best_degree, some_cells

if TYPE_CHECKING:
    from geokarst.scan import Prepared

NEAR, WIDE = 1.0, 4.0
"""The cave is set against the ground within about these numbers of its half-widths."""
MAGNITUDE_SHARE = 0.15
"""Of a layer's share of the risk, what goes to anomalies of both signs."""


@dataclass(frozen=True)
class Luck:
    """How often luck would make the known cave stand out as much as it does.

    Attributes
    ----------
    p_value
        For the survey as a whole, allowing for the number of layers and ways of looking.
    by_layer
        For each layer, were it the only one.
    """

    p_value: float
    by_layer: dict[str, float]


def luck_of(training: TrainingSet, scan: "Prepared | None" = None) -> Luck:
    """Test the known cave against luck.

    Parameters
    ----------
    scan
        If given, half of the risk goes to one test: of the scan's score, with its default signs.
    """
    lattice = training.lattice
    anomalies = training.anomalies
    half_width = lattice.half_width
    signals = lattice.read([anomalies.signals[name] for name in training.table])
    by_layer = {}
    looks = []
    contrast = None
    for name, signal in zip(training.table, signals, strict=True):
        if contrast is None or (contrast.measured != np.isfinite(signal)).any():
            contrast = Contrast(lattice, np.isfinite(signal))
        if not contrast.usable or np.nanmin(signal) == np.nanmax(signal):
            continue
        if anomalies.settings[name].kind == "nominal":
            by_layer[name] = contrast.class_p_value(signal)
            continue
        raw = training.readings[name]
        settings = anomalies.settings[name]
        is_terrain = settings.kind != "field" and settings.trend is None
        degree = 1 if is_terrain else training.regionals.get(name) or best_degree(*some_cells(raw))
        near = contrast.look(_flattened(raw, degree), NEAR * half_width)
        wide = contrast.look(_flattened(signal, degree), WIDE * half_width)
        looks.append((near, wide))
        by_layer[name] = _of_layer(training, name, signal, contrast, near, wide)

    p_value = _any_of(list(by_layer.values()) or [1.0])
    if len(looks) > 1:
        p_value = _any_of([p_value, *map(_all_of, zip(*looks, strict=True))], [0.4, 0.35, 0.25])
    if scan is not None:
        p_value = _any_of([p_value, _of_scan(scan, lattice)])
    return Luck(p_value, by_layer)


def _of_layer(
    training: TrainingSet, name: str, signal: np.ndarray, contrast: Contrast, near: Look, wide: Look
) -> float:
    """Return one layer's p-value, over the ways in which a layer of its kind can show cave."""
    settings = training.anomalies.settings[name]
    looks = [near, wide]
    # A height, a slope or a distance can tell by its level. A field's level is its regional.
    if settings.kind != "field" and settings.trend is None:
        looks.append(contrast.look(signal))
    p_value = _any_of([look.p_value for look in looks])
    # Not for stations: where they lie closer, a gridded layer is rougher.
    if settings.kind != "field" or name in training.anomalies.site.readings:
        return p_value
    size = contrast.look(np.where(contrast.measured, np.abs(wide.scores), np.nan))
    return _any_of([p_value, size.p_value], [1 - MAGNITUDE_SHARE, MAGNITUDE_SHARE])


def _of_scan(scan: "Prepared", lattice: Lattice) -> float:
    """Return the one-sided p-value of the scanned layers, added with their default signs."""
    signs = {name: weight for name, weight in scan.weights.items() if weight}
    signed = lattice.read([scan.layer_scores[name] for name in signs])
    signed *= np.array(list(signs.values()))[:, None, None]
    count = np.isfinite(signed).sum(axis=0)
    contrast = Contrast(lattice, count > 0)
    if not contrast.usable:
        return 1.0
    together = np.nansum(signed, axis=0) / np.sqrt(np.where(count, count, np.nan))
    flat = _flattened(together, best_degree(*some_cells(together)))
    return float(special.ndtr(-contrast.look(flat, WIDE * lattice.half_width).z))


def _flattened(layer: np.ndarray, degree: int) -> np.ndarray:
    """Return a layer less its regional, whose degree is that at which it can be seen.

    Even one too faint to be seen is at its extreme where a survey is centred, and a strong one has
    further terms, so more is taken off than that.
    """
    trend = Regional.fit(*some_cells(layer), 2 if degree == 1 else degree + 2)
    return layer - trend(*np.ogrid[: layer.shape[0], : layer.shape[1]])


def _any_of(p_values: Sequence[float], shares: Sequence[float] | None = None) -> float:
    """Return the p-value of the best of some tests that share the risk, by Simes' rule.

    Examples
    --------
    >>> _any_of([0.01, 0.6]), _any_of([0.04, 0.03])
    (0.02, 0.04)
    """
    order = np.argsort(p_values)
    risked = np.cumsum(np.array(shares or [1 / len(order)] * len(order))[order])
    return float(min(1, (np.array(p_values)[order] / risked).min()))


def _all_of(looks: Sequence[Look]) -> float:
    """Return the p-value of weak contrasts in many layers, counting what they share once."""
    flat = np.array([look.scores.ravel() for look in looks])
    products = np.einsum("ai,bi->ab", flat, flat)
    sizes = np.sqrt(np.maximum(np.diag(products), 1e-12))
    variances, axes = np.linalg.eigh(products / np.outer(sizes, sizes))
    # The difference between two near copies is known too poorly to be tested.
    kept = variances > 0.25
    chi_square = ((np.array([look.z for look in looks]) @ axes)[kept] ** 2 / variances[kept]).sum()
    return float(special.chdtrc(max(kept.sum(), 1), chi_square))
