"""Search a site for voids."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

import xarray as xr

from geokarst._core.errors import InputError
from geokarst._core.grid import Grid
from geokarst._core.methods import milligals_in
from geokarst._core.numerics.threads import one_blas_thread
from geokarst._core.schema import parse
from geokarst._core.tiling import tiles
from geokarst.scan import maps, second_looks
from geokarst.scan.describing import describe
from geokarst.scan.detection import Detection, Matcher, detect
from geokarst.scan.grades import POSSIBLE, caveness_of
from geokarst.scan.inputs import Inputs, inputs_of, reweighted
from geokarst.scan.layers import Layer
from geokarst.scan.matching import Lattice, lattices_over
from geokarst.scan.results import Scan, Source
from geokarst.scan.vetting import Candidate, vetted, without_continuations
from geokarst.survey.datasets import as_site
from geokarst.survey.settings import Ground
from geokarst.survey.site import Site
from geokarst.targets.placing import cells_at, locate

WEAK_TARGETS = 8
"""How many targets are listed at least, if there are weak ones to make up the number."""

Weights = Mapping[str, float]


def search(
    survey: Site | xr.Dataset | xr.DataArray,
    *,
    weights: Weights | None = None,
    depths: tuple[float, float] | None = None,
    density: float | None = None,
) -> Scan:
    """Find where voids may lie, how deep and how big, and what could have been missed.

    Each layer's noise is learnt from the site. The anomaly ``t`` of a chamber or a passage then
    has the score ``z = tᵀPd / √(tᵀPt)``, where ``d`` holds the readings and ``P`` is their
    inverse covariance with the trend projected out. The layers' scores are added, and the best
    source is fitted and explained away before the next is sought.

    Parameters
    ----------
    survey
        Unfiltered readings. A layer's name tells its method, and gravity needs
        ``attrs["units"]``. A lone DataArray in a unit of gravity needs no name.
    weights
        For some layers, how much each counts: negative if a void reads low.
    depths
        The range to search, in metres. By default it suits the station spacing and the site.
    density
        Of the ground, in kg/m³, if not that of the site or 2,400.

    Returns
    -------
    The graded targets, the caveness and, with gravity, the detection limit.

    References
    ----------
    docs/scan.md gives the method. The noise is fitted by the approximation of Vecchia (1988),
    Journal of the Royal Statistical Society B 50, 297 to 312.

    Examples
    --------
    A void of 200 m³ lies 8 m under (40, 30), and gives 50 µGal:

    >>> import numpy as np
    >>> x, y = np.arange(0.0, 80, 4), np.arange(0.0, 60, 4)
    >>> distance = np.sqrt((x - 40) ** 2 + (y[:, None] - 30) ** 2 + 8**2)
    >>> readings = -6.674e-3 * 2400 * 200 * 8 / distance**3
    >>> readings += np.random.default_rng(0).normal(0, 1, readings.shape)
    >>> gravity = xr.DataArray(readings, {"y": y, "x": x}, attrs={"units": "µGal"})
    >>> first = search(gravity).sources[0]
    >>> first.grade, round(first.x), round(first.y), round(first.depth_m)
    ('clear', 40, 30, 8)
    >>> round(first.volume_m3, -2)
    200.0
    """
    return prepare(survey, depths=depths, density=density).search(weights)


@one_blas_thread()
def prepare(
    survey: Site | xr.Dataset | xr.DataArray,
    *,
    depths: tuple[float, float] | None = None,
    density: float | None = None,
) -> "Prepared":
    """Check a survey and take its readings, so that it can be searched under several weights.

    Parameters
    ----------
    survey, depths, density
        As for :func:`search`.

    Returns
    -------
    The readings, with nothing fitted yet.
    """
    if isinstance(survey, xr.DataArray) and milligals_in(str(survey.attrs.get("units", ""))):
        survey = survey.rename(survey.name or "gravity").assign_attrs(method="gravity")
    site = survey if isinstance(survey, Site) else as_site(survey)
    stated = {
        "depths": site.ground.depths if depths is None else depths,
        "density": site.ground.density if density is None else float(density),
    }
    ground = parse(Ground, stated)
    return Prepared(site, inputs_of(site, ground.depths), ground.density)


@dataclass(frozen=True, eq=False)
class Prepared:
    """A site's readings. Their noise is learnt and matched once, when first needed."""

    site: Site
    inputs: Inputs
    density: float
    _scans: dict[tuple[float, ...], Scan] = field(default_factory=dict, repr=False)

    @property
    def weights(self) -> dict[str, float]:
        """Each layer's default: −1 if a void reads low, 1 if high, and 0 if either."""
        return {layer.name: layer.weight for layer in self.inputs.layers}

    @cached_property
    @one_blas_thread()
    def layer_scores(self) -> xr.Dataset:
        """Each layer's own z for a chamber under each cell, positive for a high.

        It is linear in the readings, and nothing is explained away.
        """
        level = min(1, len(self._matcher.lattices) - 2)
        layers = {}
        for name, matches in self._matcher.matches_by_name(self.inputs.layers).items():
            scores = maps.from_nodes(self._matcher.lattices[level], matches[level].z[0])
            layers[name] = maps.on_grid(scores, self.site, [name], name)
        return xr.Dataset(layers)

    @property
    @one_blas_thread()
    def noise(self) -> dict[str, float]:
        """The deviation of each layer's readings that their neighbours do not share."""
        layers = self.inputs.layers
        return {one.name: math.sqrt(self._matcher.noise_of(one).nugget) for one in layers}

    @one_blas_thread()
    def score_with(self, weights: Weights | None = None) -> xr.DataArray:
        """Return the best joint z under each cell, quickly: no source is fitted."""
        layers = self._weighted(weights)
        surface = self._matcher.joint(layers).surface(rest=False)
        scores = maps.from_nodes(self._matcher.lattices[0], surface)
        return maps.on_grid(scores, self.site, _leading(layers), "score")

    @one_blas_thread()
    def search(self, weights: Weights | None = None) -> Scan:
        """Return the scan under some weights; those not given keep their defaults."""
        layers = self._weighted(weights)
        key = tuple(layer.weight for layer in layers)
        if key not in self._scans:
            self._scans[key] = self._scan(layers)
        return self._scans[key]

    def _scan(self, layers: list[Layer]) -> Scan:
        detection = detect(layers, self._matcher)
        threshold = detection.threshold
        candidates = self._ranked(detection, layers)
        grid = self.site.grid
        listed = without_continuations(candidates, threshold)
        described = [describe(one, threshold, grid, self.density) for one in listed]
        scores = maps.score_field(detection, candidates, grid.spacing)
        score = maps.on_grid(scores, self.site, _leading(layers), "score")
        sources = locate(_on_the_map(described, score, grid), self.site)
        caveness = tiles.apply(lambda block: caveness_of(block, threshold), score)
        gravity = max((o for o in layers if o.microgals and o.weight < 0), key=len, default=None)
        limit = smallest = None
        if gravity is not None:
            limit, smallest = maps.limits(detection, gravity, self.site, self.density)
        return Scan(
            [replace(cast(Source, source), source=number) for number, source in enumerate(sources)],
            caveness.rename("caveness"),
            score,
            threshold,
            limit,
            smallest,
            {layer.name: layer.weight for layer in layers},
            list(self.inputs.notes),
            self,
        )

    def _ranked(self, detection: Detection, layers: list[Layer]) -> list[Candidate]:
        """Return the sources worth listing, best first, with those of a second look."""
        threshold = detection.threshold
        least = POSSIBLE * threshold
        found = [Candidate(one, detection, one.score) for one in detection.found]
        ranked = [vetted(one, self._uncleaned) for one in found]
        unsigned = [one for one in layers if not self.site.settings[one.name].cave_is]
        looks = [
            *second_looks.cleaned_away(self.inputs.layers, self._uncleaned),
            *second_looks.high_self_potential(unsigned, self._matcher, threshold),
            *second_looks.reversed_vlf(layers, self._matcher, threshold),
        ]
        for second in second_looks.as_possible(looks, threshold):
            body = second.found.body
            same = [one for one in ranked if one.found.body.distance(body.centre) < body.depth]
            if all(one.score < least for one in same):
                ranked = [one for one in ranked if one not in same] + [second]
        ranked.sort(key=lambda one: -one.score)
        notable = sum(one.score >= least for one in ranked)
        return [one for one in ranked[: max(notable, WEAK_TARGETS)] if one.score > 0]

    def _weighted(self, weights: Weights | None) -> list[Layer]:
        layers = reweighted(self.inputs.layers, weights)
        if not _leading(layers):
            raise InputError("the weights leave no layer that can show a void by itself.")
        return layers

    @cached_property
    def _matcher(self) -> Matcher:
        unwitnessed = {
            name: detection.pursuit.whitener.noise[name]
            for name, detection in self._uncleaned.items()
        }
        return Matcher(self._lattices, unwitnessed)

    @cached_property
    def _lattices(self) -> list[Lattice]:
        return lattices_over([one for one in self.inputs.layers if one.leads], self.inputs.depths)

    @cached_property
    def _uncleaned(self) -> dict[str, Detection]:
        """The search of each gravity layer as it is, where other layers clean it."""
        return {
            layer.name: detect(
                [replace(layer, soil=None, soil_effect=None, relief=None)], Matcher(self._lattices)
            )
            for layer in self.inputs.layers
            if layer.microgals and layer.leads and not (layer.soil is None and layer.relief is None)
        }


def _on_the_map(sources: list[Source], score: xr.DataArray, grid: Grid) -> list[Source]:
    """Leave out the weak sources that lie under unsurveyed ground."""
    (scores,) = tiles.gather([score], *cells_at(grid, sources))
    pairs = zip(sources, scores, strict=True)
    return [source for source, own in pairs if source.grade != "weak" or math.isfinite(own)]


def _leading(layers: list[Layer]) -> list[str]:
    return [layer.name for layer in layers if layer.leads]
