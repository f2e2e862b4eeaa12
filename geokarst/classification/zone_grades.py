"""Grade the highs of a learnt map by the known cave, and by the rest of their own site."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import Field

from geokarst._core.methods import METHODS
from geokarst._core.schema import Schema
from geokarst._core.tiling import tiles
from geokarst._core.tiling.summary import overview
from geokarst.holdout.parts import expit, logit
from geokarst.neurons import Model
from geokarst.processing import Anomalies
from geokarst.survey.settings import Settings, ancestry, inputs_of, method_of
from geokarst.targets import MOST_TARGETS
from geokarst.targets.placing import cells_at
from geokarst.targets.table import Grade, Target
from geokarst.training import TrainingSet

GROUND_SIDE = 150
"""Cells along the side of the sample that tells a layer's usual spread."""
SLIGHT_SKEW = 0.03
LARGE = 5
"""A zone of this many times the usual area is no speck of noise."""


class KnownCave(Schema):
    """What the known cave was like where a model was trained.

    Attributes
    ----------
    width
        Its usual width in metres, or 0 if it is marked by points or lines.
    lower_quartile, median
        Of the caveness above it.
    """

    width: float = Field(ge=0)
    lower_quartile: float
    median: float

    @classmethod
    def measure(cls, training: TrainingSet, model: Model) -> Self:
        """Summarise a model's scores on the cells that taught it."""
        scores = model.score(training.table)
        cells = training.cells
        lower, median = np.nanquantile(scores[cells.is_cave], [0.25, 0.5]).tolist()
        half_widths = training.lattice.cave_places
        cell = min(training.lattice.spacing)
        width = 2 * float(np.median(half_widths or [0]))
        return cls(width=width if width > 1.5 * cell else 0, lower_quartile=lower, median=median)


def graded(
    targets: Sequence[Target], scores: Sequence[float], cave: KnownCave, anomalies: Anomalies
) -> list[Target]:
    """Return the neurons' targets, graded by how like known cave they are and how they stand out.

    To be ``possible``, a target must score at least halfway, in log odds, from 0.5 to the median
    of known cave; to be ``clear``, as high as its lower quartile. The neurons' score levels off,
    so that on a large site the best of the noise does that too. A target's fields must therefore
    also stand out from the site's ground, as a source of the scan must.

    Parameters
    ----------
    scores
        The neurons' caveness at each drill point.
    """
    halfway = max(0.5, float(expit(logit(cave.median) / 2)))
    grades = []
    for target, score, grade in zip(targets, scores, _best_grades(targets, anomalies), strict=True):
        if not score >= halfway or target.thin_evidence:
            grade = "weak"
        elif grade == "clear" and (score < cave.lower_quartile or target.on_edge):
            grade = "possible"
        grades.append(replace(target, grade=grade))
    return grades


def _best_grades(targets: Sequence[Target], anomalies: Anomalies) -> list[Grade]:
    """Return the best grade that each target's anomaly can have on this site."""
    from scipy.ndimage import binary_dilation

    from geokarst.scan.grades import Standard, grade_of, trials_in

    settings = anomalies.settings
    fields = [name for name in inputs_of(settings) if _sees_below(name, settings)]
    if not (fields and targets):
        return ["possible"] * len(targets)
    signals = [anomalies.signals[name] for name in fields]
    cave = anomalies.site.cave
    grounds = np.array([overview(signal, side=GROUND_SIDE).to_numpy() for signal in signals])
    if cave is not None:
        on_cave = overview(cave.cells, side=GROUND_SIDE).to_numpy() > 0
        reach = max(anomalies.reach) * on_cave.shape[1] // anomalies.grid.shape[1]
        grounds[:, binary_dilation(on_cave, iterations=1 + reach)] = np.nan
    measured = np.isfinite(grounds).any(axis=0).mean()
    values = tiles.gather(signals, *cells_at(anomalies.grid, targets))
    is_for = [[name in target.layers_for for target in targets] for name in fields]
    standard = Standard(trials_in(round(measured * anomalies.grid.size)))

    def grades_by(*, long_tails: bool) -> list[Grade]:
        z = [
            deviations(*layer, long_tails=long_tails) for layer in zip(values, grounds, strict=True)
        ]
        strongest = np.sort(np.where(is_for, z, 0), axis=0)[::-1]
        joint = (strongest.cumsum(axis=0).T / np.sqrt(1 + np.arange(len(fields)))).max(axis=1)
        peers = sorted(joint[[target.status != "known" for target in targets]], reverse=True)
        # The list is cut short, and what was cut would have been much like its end.
        peers += peers[-1:] * (10 * MOST_TARGETS if len(peers) >= MOST_TARGETS else 0)
        threshold = standard.threshold(peers)
        return [grade_of(score, threshold) for score in joint]

    usual_area = np.median([target.area_m2 for target in targets if not target.known_cave] or [0])
    grades = list[Grade]()
    # Voids give the ground a long tail too, so allowing for one only decides what is clear.
    for target, plain, strict in zip(
        targets, grades_by(long_tails=False), grades_by(long_tails=True), strict=True
    ):
        # A long faint passage stands out by its size, and a map of rock or relief has no noise.
        is_large = target.area_m2 >= LARGE * usual_area
        is_mapped = not set(target.layers_for[:1]) <= set(fields)
        is_possible = plain != "weak" or is_large or is_mapped
        grades.append("clear" if strict == "clear" else "possible" if is_possible else "weak")
    return grades


def deviations(values: np.ndarray, ground: np.ndarray, *, long_tails: bool = False) -> np.ndarray:
    """Return how many standard deviations some values lie from the middle of the ground's.

    With ``long_tails``, the scale stretches as a log-normal one would where the ground has a long
    tail on their side, as clay pockets give it.

    Examples
    --------
    >>> ground = np.random.default_rng(0).normal(size=100_000)
    >>> deviations(np.array([4.0, -2.0]), ground).round(1).tolist()
    [4.0, 2.0]
    >>> deviations(np.exp([4.0]), np.exp(ground), long_tails=True).round().tolist()
    [4.0]
    """
    ground = ground[np.isfinite(ground)]
    z = np.zeros(values.size)
    if not ground.size:
        return z
    middle = np.median(ground)
    for side in (-1, 1):
        # The quantiles that a normal distribution has at 0.8 and 1.6 deviations.
        near, far = np.quantile(side * (ground - middle), [0.7881, 0.9452])
        own = side * (values - middle) > 0
        if near > 0 and not long_tails:
            z[own] = 0.8 * side * (values[own] - middle) / near
        elif near > 0:
            growth = max(math.log(max(far / near - 1, 1)) - SLIGHT_SKEW, 1e-6)
            stretched = side * (values[own] - middle) / far * math.expm1(2 * growth)
            z[own] = 0.8 * np.log1p(stretched) / growth
    return z


def _sees_below(name: str, settings: Settings) -> bool:
    """Return whether a layer is more than a map of the surface or of the geology."""
    sources = [own for own in ancestry(settings, [name]) if not settings[own].derivation]
    methods = [method_of(own, settings) for own in sources if settings[own].kind == "field"]
    return any(method is None or not METHODS[method].supports for method in methods)
