"""From layers of readings to graded sources: the scan's steps in order, on arrays only."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from geokarst._core.tiling.workspace import locally, parallel_map
from geokarst.scan.grades import POSSIBLE, Standard, trials_in
from geokarst.scan.joining import Joint, highest_peaks
from geokarst.scan.layers import Layer
from geokarst.scan.matching import Lattice, Match, match
from geokarst.scan.noise import Noise, learn
from geokarst.scan.pursuit import MOST_SOURCES, Found, Pursuit, rival_scores, sees
from geokarst.scan.shapes import responses
from geokarst.scan.transform import FEWEST_READINGS, match_by_transform
from geokarst.scan.whitening import WHOLE, Whitener

FITTED_PEERS = 7
FEW_READINGS = 200
DISTORTING = 3.5
"""From this joint z, a source is kept out of the noise."""
MARKED = 2.5
"""From this z, lows and highs are counted to tell a crowd of voids from rough ground."""
QUIETER = 2.0
"""How many times quieter the ground is without such a crowd."""
MOST_CROWDED = 20_000
"""Readings. In more, a crowd of voids is too many to fit."""
DOMINANT = 6.0
"""From this z in a layer other than gravity, its noise is learnt and matched again."""


@dataclass(eq=False)
class Matcher:
    """Each layer's noise and match with no source taken out. These do not depend on weights."""

    lattices: Sequence[Lattice]
    unwitnessed: Mapping[str, Noise] = field(default_factory=dict)
    whitener: Whitener = field(default_factory=Whitener)
    _matches: dict[str, list[Match]] = field(default_factory=dict)

    def noise_of(self, layer: Layer) -> Noise:
        if layer.name not in self.whitener.noise:
            unwitnessed = self.unwitnessed.get(layer.name)
            self.whitener.noise[layer.name] = replace(learn(layer), unwitnessed=unwitnessed)
        return self.whitener.noise[layer.name]

    def matches_of(self, layer: Layer) -> list[Match]:
        if layer.name not in self._matches:
            self.noise_of(layer)
            self._matches[layer.name] = _match(layer, self.whitener, self.lattices)
        return self._matches[layer.name]

    def matches_by_name(self, layers: Sequence[Layer]) -> dict[str, list[Match]]:
        """Return each layer's matches. Small layers share the cores; a large one has them all."""
        small = [one for one in layers if len(one) <= WHOLE and one.name not in self._matches]
        with locally():
            parallel_map(self.matches_of, small)
        return {layer.name: self.matches_of(layer) for layer in layers}

    def joint(self, layers: Sequence[Layer]) -> Joint:
        signed = [layer for layer in layers if layer.weight]
        return Joint(signed, self.lattices, self.matches_by_name(signed))


@dataclass(frozen=True)
class Detection:
    """The sources in a set of layers, best first, and the score from which they are clear.

    Attributes
    ----------
    scores
        Of all that a source is held against, best first. On a large site, most are not fitted.
    """

    pursuit: Pursuit
    found: list[Found]
    standard: Standard
    scores: list[float]

    @cached_property
    def threshold(self) -> float:
        return self.standard.threshold(self.scores)

    @property
    def bar(self) -> float:
        """The score that one more source would need."""
        return self.standard.threshold([1e9, *self.scores])

    @property
    def notable(self) -> list[Found]:
        """Those that are clear or possible."""
        least = POSSIBLE * self.threshold
        return [one for one in self.found if one.score >= least]


def detect(layers: Sequence[Layer], matcher: Matcher) -> Detection:
    """Find the sources, learn the noise again without the strong ones, and find the rest."""
    start = pursuit = Pursuit(matcher.joint(layers), matcher.whitener)
    standard = _standard(pursuit.joint)
    large = standard.peers.stop > FITTED_PEERS
    least = DISTORTING
    if large:
        _, peaks = pursuit.joint.peaks(standard.peers.stop + MOST_SOURCES)
        least = 0.9 * POSSIBLE * standard.threshold(peaks.tolist())
    first = pursuit.run([], 1, least)
    # On a short line, even a great anomaly passes for noise until it has been taken out.
    strong = first[:1] + [one for one in first[1:] if one.score > least]
    if len(strong) > 1:
        strong = pursuit.settle(strong)
    pursuit, strong = _apart_from(pursuit, strong)
    wanted = min(standard.peers.stop, FITTED_PEERS) + 1
    found = pursuit.run(strong, wanted, max(least, standard.floor))
    risen = [one for one in found if one.score > least - 0.3]
    gravity = any(layer.microgals for layer in pursuit.joint.layers)
    if gravity and not large and len(risen) > len(strong) and found[0].score > standard.floor:
        # Several voids hide each other, and come out in turn.
        pursuit, strong = _apart_from(pursuit, risen)
        found = pursuit.run(strong, wanted, standard.floor)
    if crowd := _apart_from_crowd(start, pursuit):
        pursuit, strong = crowd
        found = pursuit.run(strong, wanted, standard.floor)
    found = _whole_passages(pursuit, found, standard.floor)
    scores = rival_scores(found)
    if large:
        places, peaks = pursuit.joint.peaks(standard.peers.stop + 2 * len(found))
        for one in found:
            peaks[one.body.distance(places) < 2 * one.body.depth] = 0
        scores = sorted(scores + peaks.tolist(), reverse=True)
    return Detection(pursuit, found, standard, scores)


def _whole_passages(pursuit: Pursuit, found: list[Found], least: float) -> list[Found]:
    """Return the sources, with the strong pieces of each straight passage made one."""
    strong = [one for one in found if one.score > POSSIBLE * least]
    if not any(one.body.length for one in strong):
        return found
    weak = found[len(strong) :]
    return sorted(pursuit.merged(strong) + weak, key=lambda one: -one.score)


def _apart_from_crowd(start: Pursuit, usual: Pursuit) -> tuple[Pursuit, list[Found]] | None:
    """Return the search without every marked low, if that leaves far quieter ground.

    Many voids pass for rough ground, but they are all lows. Taking the deepest pockets out of a
    rockhead leaves it much as it was.
    """
    gravity = next((one for one in start.joint.layers if one.microgals and one.weight < 0), None)
    if gravity is None or not FEW_READINGS <= len(gravity) <= MOST_CROWDED:
        return None
    z = start.joint.matches[gravity.name][1].z[0].astype(np.float32)
    lows, highs = (
        np.count_nonzero(own[highest_peaks(own, z.size, width=5)] > MARKED) for own in (-z, z)
    )
    if lows < 6 + 4 * highs:
        return None

    def precision(pursuit: Pursuit) -> float:
        return pursuit.joint.matches[gravity.name][1].typical

    pursuit = start
    strong: list[Found] = []
    least = MARKED - 0.5
    for _ in range(3):
        marked = [one for one in pursuit.run(strong, 1, least) if one.score > least]
        if not len(strong) < len(marked) <= len(gravity) // 15:
            break
        pursuit, strong = _apart_from(pursuit, marked)
        least = DISTORTING
        if precision(pursuit) < math.sqrt(QUIETER) * precision(start):
            break
    return (
        (pursuit, strong)
        if precision(pursuit) > max(QUIETER * precision(start), precision(usual))
        else None
    )


def _apart_from(pursuit: Pursuit, strong: list[Found]) -> tuple[Pursuit, list[Found]]:
    """Learn and match again the layers whose noise some sources distort, and fit those anew."""
    joint = pursuit.joint
    distorted = [layer for layer in joint.layers if _is_distorted(layer, strong)]
    if not distorted:
        return pursuit, strong
    matches = dict(joint.matches)
    for _ in range(3 if max(map(len, distorted)) < FEW_READINGS else 1):
        before = pursuit.whitener.noise
        noise = {one.name: _noise_apart(one, strong, before[one.name]) for one in distorted}
        pursuit = Pursuit(joint, pursuit.whitener.with_noise(noise))
        strong = pursuit.settle(strong)
    for layer in distorted:
        known = _anomaly(pursuit, layer, strong)
        matches[layer.name] = _match(layer, pursuit.whitener, joint.lattices, known)
    return Pursuit(replace(joint, matches=matches), pursuit.whitener), strong


def _match(
    layer: Layer, whitener: Whitener, lattices: Sequence[Lattice], known: np.ndarray | None = None
) -> list[Match]:
    if layer.cell and len(layer) >= FEWEST_READINGS:
        matches = match_by_transform(layer, whitener.noise[layer.name], lattices, known)
    else:
        matches = match(layer, whitener, lattices, known)
    stations = layer.places[:: 1 + len(layer) // 5000]
    return [
        replace(one, typical=float(np.median(lattice.at(one.precision, stations))) or math.inf)
        for lattice, one in zip(lattices, matches, strict=True)
    ]


def _standard(joint: Joint) -> Standard:
    leading = [layer for layer in joint.layers if layer.leads]
    nodes = max(sum(np.count_nonzero(m.precision) for m in joint.matches[o.name]) for o in leading)
    readings = max(map(len, leading))
    return Standard(min(trials_in(int(nodes)), 2 * readings))


def _is_distorted(layer: Layer, strong: Sequence[Found]) -> bool:
    greatest = max((one.z.get(layer.name, 0) for one in strong), default=0)
    if len(layer) > WHOLE:
        # A few sources are lost among so many readings.
        return sum(one.z.get(layer.name, 0) ** 2 for one in strong) > len(layer) / 50 + DOMINANT**2
    return greatest > (0 if layer.microgals or len(layer) < FEW_READINGS else DOMINANT)


def _noise_apart(layer: Layer, strong: Sequence[Found], start: Noise) -> Noise:
    bodies = [one.fitted for one in strong if sees(layer, one.fitted)]
    noise = learn(layer, bodies[: max(2, min(len(layer) // 10, MOST_SOURCES))], start)
    return replace(noise, unwitnessed=start.unwitnessed)


def _anomaly(pursuit: Pursuit, layer: Layer, sources: Sequence[Found]) -> np.ndarray:
    """Return the fitted anomaly of some sources at each of a layer's stations."""
    total = np.zeros(len(layer))
    bodies = [one.fitted for one in sources]
    for body in bodies:
        if sees(layer, body):
            view = pursuit.whitener.view(layer, body, [other for other in bodies if other != body])
            near = np.arange(len(layer))
            if len(layer) > WHOLE:
                near = np.array(layer.tree.query_ball_point(body.centre, 30 * body.depth))
            anomaly = responses(layer.kernel, [body], layer.places[near])[0]
            total[near] += view.amplitude(body) * anomaly
    return total
