"""What some labelled cells teach the scan and the neurons, and how each then scores other cells."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr

from geokarst import neurons
from geokarst._core.tiling import tiles
from geokarst.holdout.parts import Parts, joined
from geokarst.training import TrainingSet, subset

PRIOR_PLACES = 4
"""A layer's default sign counts as much as this many places of known cave."""
CONVINCING = 2.5
"""The z from which labels overturn a default sign, or give one to a layer that has none."""
LEAST_WEIGHT = 0.2
USUAL_THRESHOLD = 5.0
"""A usual z for `clear`. Held-out scores keep their order, whatever the site's own is."""


@dataclass(frozen=True)
class Learnt:
    """The neurons and the scan's weights that one set of cells taught."""

    model: neurons.Model | None
    weights: dict[str, float] | None


@dataclass(frozen=True)
class Scores:
    """The two parts' views of some cells.

    Attributes
    ----------
    z
        The scan's joint score.
    network
        The neurons' caveness.
    """

    z: np.ndarray | None
    network: np.ndarray | None

    def __getitem__(self, chosen: np.ndarray) -> "Scores":
        return Scores(*(None if part is None else part[chosen] for part in (self.z, self.network)))

    def caveness(self, share: float) -> np.ndarray:
        """Return the cells' caveness, with the network having a share where there are both."""
        from geokarst.scan.grades import caveness_of

        if self.z is None:
            assert self.network is not None
            return self.network
        of_scan = caveness_of(self.z, USUAL_THRESHOLD)
        return of_scan if self.network is None else joined(of_scan, self.network, share)


class Trainer:
    """Trains a model's parts on any of a training set's cells."""

    def __init__(self, training: TrainingSet, parts: Parts, seed: int = 0) -> None:
        self.training = training
        self.parts = parts
        self.seed = seed
        self._scans: dict[tuple, tuple[xr.DataArray, float]] = {}

    @cached_property
    def layer_scores(self) -> dict[str, np.ndarray]:
        """Each scanned layer's own z at the training set's cells, positive for a high."""
        if self.parts.scan is None:
            return {}
        maps = self.parts.scan.layer_scores
        cells = self.training.cells
        found = tiles.gather(list(maps.values()), cells.rows, cells.columns)
        return dict(zip(map(str, maps), found, strict=True))

    def train(self, taught: np.ndarray) -> Learnt:
        """Return what the cells at some positions in the training set teach."""
        model = None
        table = self.training.table
        is_cave = self.training.cells.is_cave
        if kind := self.parts.neurons:
            model = neurons.train(subset(table, taught), is_cave[taught], kind=kind, seed=self.seed)
        return Learnt(model, self.weights(taught))

    def weights(self, taught: np.ndarray) -> dict[str, float] | None:
        """Return the scan's weights, moved from their defaults towards what known cave shows."""
        scan = self.parts.scan
        cells = self.training.cells
        if scan is None:
            return None
        if self.parts.kind == "scan":
            return scan.weights
        is_cave = cells.is_cave[taught]
        places_a_cell = len(self.training.lattice.cave_places) / np.count_nonzero(cells.is_cave)
        amplitudes = {}
        places = {}
        for name, z in self.layer_scores.items():
            z = z[taught]
            on_cave = z[is_cave & np.isfinite(z)]
            elsewhere = z[~is_cave & np.isfinite(z)]
            is_seen = on_cave.size and elsewhere.size
            amplitudes[name] = float(on_cave.mean() - elsewhere.mean()) if is_seen else 0.0
            places[name] = places_a_cell * on_cave.size
        settings = self.training.anomalies.settings
        stated = {name for name in amplitudes if settings[name].cave_is in ("low", "high")}
        return taught_weights(scan.weights, amplitudes, places, stated)

    def score(
        self, learnt: Learnt, rows: np.ndarray, columns: np.ndarray, table: neurons.Table
    ) -> Scores:
        """Return the parts' scores at cells whose inputs are in ``table``."""
        z = self.scan_at(learnt, rows, columns) if self.parts.scan else None
        if learnt.model is None:
            return Scores(z, None)
        return Scores(z, np.nan_to_num(learnt.model.score(table), nan=learnt.model.neutral))

    def scan_at(self, learnt: Learnt, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the scan's joint z at some cells, before any source is fitted.

        The best of many matches is above 0 on any ground. Ground that was not scanned takes the
        usual z, or else being scanned would count as evidence.
        """
        assert self.parts.scan is not None
        key = tuple((learnt.weights or {}).values())
        if key not in self._scans:
            score = self.parts.scan.score_with(learnt.weights)
            cells = self.training.cells
            others = tiles.gather([score], cells.rows, cells.columns)[0][~cells.is_cave]
            others = others[np.isfinite(others)]
            self._scans[key] = score, float(np.median(others)) if others.size else 0.0
        score, usual = self._scans[key]
        return np.nan_to_num(tiles.gather([score], rows, columns)[0], nan=usual)


def taught_weights(
    defaults: dict[str, float],
    amplitudes: dict[str, float],
    places: dict[str, float],
    stated: set[str],
) -> dict[str, float]:
    """Return each layer's weight in the scan, in tenths of the largest.

    Parameters
    ----------
    defaults
        −1 where a void should read low, 1 where high, and 0 where it may read either way.
    amplitudes
        Each layer's mean z above known cave, less that elsewhere.
    places
        How many separate places of known cave each layer was measured on.
    stated
        The layers whose sign the user gave, which stands.

    Examples
    --------
    >>> defaults, seen = {"sp": -1, "gamma": 1, "em": 0}, {"sp": 2, "gamma": 0, "em": 0.3}
    >>> taught_weights(defaults, seen, dict.fromkeys(seen, 12), set())
    {'sp': 1.0, 'gamma': 0.2, 'em': 0.0}
    """
    of_signed = [abs(amplitudes[name]) for name, sign in defaults.items() if sign]
    usual = max(0.5, float(np.mean(of_signed)))
    weights = {}
    for name, sign in defaults.items():
        amplitude = amplitudes[name]
        count = places[name]
        is_convincing = abs(amplitude) * math.sqrt(count) >= CONVINCING and name not in stated
        if is_convincing and amplitude * sign <= 0:
            weights[name] = count * amplitude / (count + PRIOR_PLACES)
        else:
            mean = (count * amplitude * sign + PRIOR_PLACES * usual) / (count + PRIOR_PLACES)
            weights[name] = sign * max(mean, LEAST_WEIGHT * usual)
    largest = max(map(abs, weights.values()))
    return {
        name: math.copysign(max(round(abs(weight) / largest, 1), 0.1), weight) if weight else 0.0
        for name, weight in weights.items()
    }
