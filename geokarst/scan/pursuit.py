"""Take the best source, explain its anomaly away, and search again."""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from geokarst._core import progress
from geokarst.scan.fitting import Shaped, View, fit
from geokarst.scan.joining import FAINTEST, Joint, highest_peaks
from geokarst.scan.layers import Layer
from geokarst.scan.pieces import overlaps, spanning
from geokarst.scan.shapes import LONGEST, Body
from geokarst.scan.whitening import Whitener

MOST_SOURCES = 300
SHOWS = 2.5
"""The z from which a layer is taken to show a source."""
CHAMBER_ON_PASSAGE = 4.0
"""The z that a chamber must keep beside a passage through it, to be a source of its own."""


@dataclass(frozen=True)
class Found:
    """A fitted source, with its score and each measured layer's z, given the other sources.

    Attributes
    ----------
    fitted
        Of its shapes, the one that scores best.
    lead
        The greatest z of a layer that can show a void by itself.
    """

    shaped: Shaped
    score: float
    z: Mapping[str, float]
    fitted: Body
    lead: float = 0.0

    @property
    def body(self) -> Body:
        return self.shaped.body


@dataclass(eq=False)
class Pursuit:
    """The search for sources in one set of layers."""

    joint: Joint
    whitener: Whitener

    def run(self, known: Sequence[Found], wanted: int, strong: float) -> list[Found]:
        """Return the sources that score over ``strong``, and ``wanted`` more, best first.

        A candidate's score is brought up to date only when it is next in line.
        """
        found = list(known)
        ties = count()
        waiting = [(-score, next(ties), body) for score, body in self._candidates()]
        heapq.heapify(waiting)
        while waiting and len(found) < MOST_SOURCES:
            if -waiting[0][0] < strong and sum(s < strong for s in rival_scores(found)) >= wanted:
                break
            *_, body = heapq.heappop(waiting)
            if any(overlaps(body, one.body) for one in found):
                continue
            rough = self.weigh(Shaped(body), found)
            if rough.score < FAINTEST or any(_is_echo(rough, one) for one in found):
                continue
            beside = any(body.is_near(one.body, 3 * (body.depth + one.body.depth)) for one in found)
            if beside and waiting and rough.score < -0.9 * waiting[0][0]:
                heapq.heappush(waiting, (-rough.score, next(ties), body))
                continue
            for one in self._fitted(rough, found, split=rough.score > 3.2):
                if not any(overlaps(one.body, o.body) or _is_echo(one, o) for o in found):
                    found.append(one)
            progress.advance(1 + len(found), None)
        return sorted(found, key=lambda one: -one.score)

    def settle(self, found: Sequence[Found]) -> list[Found]:
        """Weigh each source apart from all the others, and fit it again if that sizes it.

        Without gravity, a second fit of several layers is slow and changes little.
        """
        sizing = [o.name for o in self.joint.layers if o.microgals or len(self.joint.layers) == 1]
        settled = self.merged(found)
        for one in [one for one in settled if any(name in one.z for name in sizing)]:
            others = [other for other in settled if other is not one]
            settled = others + self._fitted(self.weigh(one.shaped, others), others, split=True)
        again = [self.weigh(o.shaped, [p for p in settled if p is not o]) for o in settled]
        return sorted(again, key=lambda one: -one.score)

    def views(self, body: Body, others: Sequence[Found]) -> dict[str, View]:
        """Return the view of each layer that was measured near a body."""
        bodies = [one.fitted for one in others]
        return {
            layer.name: self.whitener.view(layer, body, bodies)
            for layer in self.joint.layers
            if sees(layer, body)
        }

    def weigh(self, shaped: Shaped, others: Sequence[Found]) -> Found:
        body = shaped.body
        views = self.views(body, others)
        if not any(view.white.layer.leads for view in views.values()):
            return Found(shaped, 0.0, {}, body)
        names = [layer.name for layer in self.joint.layers]
        cover = np.maximum(self.joint.cover_at(body.centre, body.depth), 0.1)
        cover *= [name in views for name in names]
        options = []
        for shape in [body, shaped.rival] if shaped.rival else [body]:
            z = {n: view.z(shape) / self.joint.scatter(n, shape) for n, view in views.items()}
            joint = self.joint.add(np.array([z.get(name, 0.0) for name in names]), cover)
            score = self.joint.depths.score(joint, shape.depth, shape.length > 0)
            lead = max(z[name] for name, view in views.items() if view.white.layer.leads)
            options.append(Found(shaped, float(score), z, shape, lead))
        return max(options, key=lambda one: one.score)

    def merged(self, found: Sequence[Found]) -> list[Found]:
        """Fit each close pair anew as one source, which is split only if the readings ask."""
        merged: list[Found] = []
        for number, one in enumerate(found):
            for other in merged:
                body = spanning(other.body, one.body)
                if body is None or body.length > LONGEST * body.depth:
                    continue
                rest = [o for o in [*merged, *found[number + 1 :]] if o is not other]
                if both := self._as_one(body, other, one, rest):
                    merged.remove(other)
                    merged += both
                    break
            else:
                merged.append(one)
        return merged

    def _as_one(
        self, body: Body, first: Found, second: Found, rest: Sequence[Found]
    ) -> list[Found]:
        """Return two sources fitted as the body that spans them; nothing if they are two."""
        both = self._fitted(self.weigh(Shaped(body), rest), rest, split=True)
        if bool(first.body.length) != bool(second.body.length):
            # A real chamber at a passage's end holds more than the passage would.
            chamber = second if first.body.length else first
            if self.weigh(chamber.shaped, [*rest, *both]).lead > CHAMBER_ON_PASSAGE:
                return []
        return both

    def _fitted(self, rough: Found, others: Sequence[Found], *, split: bool) -> list[Found]:
        views = self.views(rough.body, others)
        showing = sorted((n for n in views if rough.z[n] > 0.5), key=lambda n: -rough.z[n])
        if not showing:
            return []
        showing.sort(key=lambda name: not views[name].white.layer.leads)
        gravity = [n for n in showing if views[n].white.layer.microgals and rough.z[n] > SHOWS]
        others_shown = sorted((n for n in showing[1:] if rough.z[n] > 1), key=lambda n: -rough.z[n])
        used = [views[name] for name in gravity or showing[:1] + others_shown[:2]]
        shapes = fit(used, rough.body, self.joint.depths, split=split)
        parts = [Found(shaped, rough.score, {}, shaped.body) for shaped in shapes]
        return [self.weigh(p.shaped, [*others, *(o for o in parts if o is not p)]) for p in parts]

    def _candidates(self) -> list[tuple[float, Body]]:
        candidates = []
        for level, lattice in enumerate(self.joint.lattices):
            best, shapes = self.joint.best[level]
            for node in zip(*highest_peaks(best, MOST_SOURCES, width=3), strict=True):
                candidates.append((float(best[node]), lattice.body(shapes[node], *node)))
        return candidates


def sees(layer: Layer, body: Body) -> bool:
    """Return whether a layer has a station near enough to say anything of a body."""
    return bool(layer.tree.query(body.centre)[0] <= 1.06 * max(body.depth, layer.spacing))


def rival_scores(found: Sequence[Found]) -> list[float]:
    """Return the scores of sources, best first, without those that continue a better passage.

    A winding gallery is fitted in pieces, and those say nothing of the ground's noise.
    """
    chain: list[Body] = []
    scores = []
    for one in found:
        body = one.body
        joined = any(
            body.is_near(other, 2.5 * other.depth)
            and other.distance(body.ends).min() < 2.5 * other.depth
            for other in chain
        )
        if not joined:
            scores.append(one.score)
        if one.score > SHOWS and (joined or (body.length and one.score > 1.5 * SHOWS)):
            chain.append(body)
    return scores


def _is_echo(one: Found, other: Found) -> bool:
    """Return whether a source is only what the simple shape of a far stronger one leaves over."""
    reach = 2 * other.body.depth
    weak = one.lead < 0.25 * other.lead
    return (
        weak
        and one.body.is_near(other.body, reach)
        and bool(other.body.distance(one.body.centre) < reach)
    )
