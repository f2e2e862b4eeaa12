"""One set of maps from the scan and the neurons."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import xarray as xr

from geokarst import scan
from geokarst._core.grid import Window
from geokarst._core.tiling import tiles
from geokarst._core.tiling.scratch import keep_all
from geokarst._core.tiling.workspace import locally
from geokarst.classification.classifier import Classifier
from geokarst.classification.neuron_maps import as_maps, map_types, neuron_maps, shares_outside
from geokarst.holdout.parts import joined
from geokarst.processing import Anomalies

if TYPE_CHECKING:
    from geokarst.scan import Prepared, Scan

CLEAR = 0.5
"""The scan's caveness reaches this only over a clear source."""
LEAST_BAR = 0.65
"""Of the scan's threshold. However faint the known cave, the ground's noise reaches up to here."""


@dataclass(frozen=True)
class Scans:
    """A site's scan under a model's weights, and under the default ones.

    Attributes
    ----------
    bar
        The taught scan's score at which caveness is 0.5: its threshold, or less if known cave is.
    """

    taught: "Scan"
    untaught: "Scan"
    bar: float

    @classmethod
    def search(cls, classifier: Classifier, prepared: "Prepared") -> Self:
        """Search a site once, or twice if the labels changed the weights."""
        untaught = prepared.search()
        weights = {
            name: (classifier.scan or {}).get(name, usual)
            for name, usual in untaught.weights.items()
        }
        taught = untaught if weights == untaught.weights else prepared.search(weights)
        bar = taught.threshold
        if classifier.cave_z is not None:
            bar = float(np.clip(classifier.cave_z, LEAST_BAR * bar, bar))
        return cls(taught, untaught, bar)


@dataclass(frozen=True)
class Mapped:
    """A site's maps, and the parts that they were joined from.

    Attributes
    ----------
    of_neurons
        The neurons' own maps, if they have a share.
    """

    maps: xr.Dataset
    of_neurons: xr.Dataset | None = None
    scans: Scans | None = None


def map_site(
    classifier: Classifier,
    anomalies: Anomalies,
    *,
    uncertainty: bool = True,
    prepared: "Prepared | None" = None,
) -> Mapped:
    """Return the maps that a model gives a survey.

    Parameters
    ----------
    prepared
        The survey's scan, if its noise has been learnt already.
    """
    of_neurons = None
    if classifier.model is not None and classifier.network_share:
        of_neurons = neuron_maps(classifier, classifier.model, anomalies, uncertainty=uncertainty)
        if classifier.scan is None:
            return Mapped(of_neurons, of_neurons)
    scans = Scans.search(classifier, prepared or scan.prepare(anomalies.site))
    maps = _joint_maps(classifier, anomalies, scans, of_neurons, uncertainty)
    # Whatever is clear without labels stays so, and so the limit without them holds.
    limit = scans.untaught.detection_limit
    if uncertainty and limit is not None:
        maps["detection_limit"] = tiles.relabel(limit.variable, maps["caveness"])
        maps["detection_limit"].attrs = limit.attrs
    outside = of_neurons["outside"] if of_neurons else shares_outside(classifier, anomalies)
    return Mapped(maps.assign_coords(outside=outside), of_neurons, scans)


def _joint_maps(
    classifier: Classifier,
    anomalies: Anomalies,
    scans: Scans,
    of_neurons: xr.Dataset | None,
    uncertainty: bool,
) -> xr.Dataset:
    taught = scans.taught
    share = classifier.network_share
    noise = taught.prepared.noise if uncertainty else {}
    neutral = classifier.model.neutral if classifier.model else math.nan

    def join(window: Window) -> list[np.ndarray]:
        def of_network(name: str, missing: float = 0) -> np.ndarray:
            if of_neurons is None:
                return np.zeros(1, np.float32)
            return np.nan_to_num(tiles.read(of_neurons[name], window), nan=missing)

        def caveness_of(z: np.ndarray, network: np.ndarray) -> np.ndarray:
            of_scan = taught.caveness_of(z * (taught.threshold / scans.bar))
            return joined(of_scan, network, share) if share else of_scan

        z = tiles.read(taught.score, window)
        scanned = np.isfinite(z)
        z = np.nan_to_num(z)
        network = of_network("caveness", neutral)
        caveness = caveness_of(z, network)
        if classifier.cave_z is not None:
            # Labels never erase a clear void.
            alone = tiles.read(scans.untaught.caveness, window)
            caveness = np.where(alone >= CLEAR, np.maximum(caveness, alone), caveness)
        maps = [caveness]
        if uncertainty:
            z_spread, evidence = _spread_of_z(taught, noise, anomalies, window)
            spread = of_network("uncertainty")
            highest = caveness_of(z + z_spread, network + spread)
            lowest = caveness_of(z - z_spread, network - spread)
            evidence *= (1 - share) * scanned
            evidence += share * of_network("evidence")
            maps += [(highest - lowest) / 2, evidence]
        surveyed, support = anomalies.coverage(window)
        scored = surveyed if share else scanned
        caveness, *rest = (np.where(scored, grid, np.nan) for grid in maps)
        return [caveness, support, *rest]

    with locally():
        grids = keep_all(join, anomalies.grid.shape, map_types(uncertainty=uncertainty))
    return as_maps(grids, anomalies)


def _spread_of_z(
    taught: "Scan", noise: dict[str, float], anomalies: Anomalies, window: Window
) -> tuple[np.ndarray, np.ndarray]:
    """Return the standard deviation of the scan's z, and the share of its evidence at each cell.

    A layer's own z has a variance of 1, of which the part that its tolerance could account for is
    unknown. Where it was not measured it could have shown anything up to a clear void.

    Parameters
    ----------
    noise
        The standard deviation of each layer's readings, in its units.
    """
    weights = taught.weights
    total = sum(weight**2 for weight in weights.values())
    variance, evidence = np.zeros((2, *(span.stop - span.start for span in window)), np.float32)
    for name, weight in weights.items():
        if not weight:
            continue
        measured = np.isfinite(tiles.read(anomalies.site.survey.variables[name], window))
        unknown: np.ndarray | float = 0.0
        if name in anomalies.half_widths:
            # A triangle's variance is a sixth of its half-width squared.
            tolerated = np.nan_to_num(tiles.read(anomalies.half_widths[name], window)) ** 2 / 6
            unknown = tolerated / (tolerated + noise[name] ** 2 + 1e-30)
        variance += weight**2 / total * np.where(measured, unknown, taught.threshold**2)
        evidence += weight**2 / total * measured
    return np.sqrt(variance), np.minimum(evidence, 1)
