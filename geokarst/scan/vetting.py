"""Keep a source from being clear when something other than a void would explain it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from geokarst.scan.detection import Detection
from geokarst.scan.fitting import View
from geokarst.scan.grades import POSSIBLE
from geokarst.scan.lookalikes import is_one_line, is_step, roughness_around
from geokarst.scan.pieces import spanning
from geokarst.scan.pursuit import SHOWS, Found
from geokarst.scan.shapes import Body

SPEAKS = 2.0
"""The z from which a layer is listed for or against a source."""
ROUGH = 1.3
"""From this many times the site's roughness, a source that stays clear gets a remark."""
SAME_DEPTH = 0.2
"""In e-folds. Pieces of a passage that differ by more are drilled to depths of their own."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A source with its score on the site's scale, and what keeps that down.

    Attributes
    ----------
    whole
        The passage that it is the best piece of, if that is too long to be fitted at once.
    """

    found: Found
    detection: Detection
    score: float
    remarks: tuple[str, ...] = ()
    whole: Body | None = None

    def held_to(self, score: float, remark: str) -> "Candidate":
        """Return the candidate under a ceiling, which keeps the order of those that meet it."""
        if self.score < score:
            return self
        lowered = score * (1 - 0.02 * score / self.score)
        return replace(self, score=lowered, remarks=(*self.remarks, remark))

    @property
    def others(self) -> list[Found]:
        return [one for one in self.detection.notable if one is not self.found]

    @property
    def views(self) -> dict[str, View]:
        return self.detection.pursuit.views(self.found.body, self.others)


def vetted(candidate: Candidate, uncleaned: Mapping[str, Detection]) -> Candidate:
    """Return a candidate that is clear only if a leading layer shows it, and no lookalike fits.

    Parameters
    ----------
    uncleaned
        The search of each gravity layer as it was read, if other layers clean it.
    """
    threshold = candidate.detection.threshold
    found = candidate.found
    if candidate.score < POSSIBLE * threshold:
        return candidate
    if found.lead < SHOWS:
        ceiling = threshold if found.lead > SPEAKS else POSSIBLE * threshold
        return candidate.held_to(ceiling, "Only layers that show the surface speak for it.")
    showing = [
        view
        for name, view in candidate.views.items()
        if view.white.layer.leads and found.z[name] >= SHOWS
    ]
    if len(showing) != 1:
        return candidate
    (view,) = showing
    layer = view.white.layer
    body = found.body
    if view.z_without_one(body) < SHOWS:
        return candidate.held_to(threshold, "It rests on one station: read that again.")
    if is_one_line(view, body):
        return candidate.held_to(threshold, "It rests on one line of stations: check its level.")
    if layer.microgals and is_step(view, body):
        remark = "A step fits better: a fault, a buried scarp, or a shift between days."
        return candidate.held_to(threshold, remark)
    if layer.soil is not None and _is_from_cleaning(view, body, uncleaned[layer.name]):
        remark = "Gravity is low here only once it is cleaned: it may be dry or gravelly soil."
        return candidate.held_to(threshold, remark)
    roughness = roughness_around(view, body)
    needed = candidate.detection.pursuit.joint.depths.needed(threshold, body.depth)
    remark = "The ground around it is rougher than the rest: it may be a pocket."
    if roughness > 1 and view.z(body) < roughness * needed:
        return candidate.held_to(threshold, remark)
    return replace(candidate, remarks=(remark,)) if roughness > ROUGH else candidate


def _is_from_cleaning(view: View, body: Body, uncleaned: Detection) -> bool:
    """Return whether gravity as it was read is nearer to no source than to the cleaned one."""
    (layer,) = uncleaned.pursuit.joint.layers
    as_read = uncleaned.pursuit.whitener.view(layer, body, view.bodies)
    expected = abs(view.amplitude(body)) * np.linalg.norm(as_read.of([body]))
    return bool(as_read.z(body) < min(expected / 2, SPEAKS))


def without_continuations(candidates: Sequence[Candidate], threshold: float) -> list[Candidate]:
    """Return ranked candidates, with a long, straight passage listed once, as its best piece."""
    for best, piece in combinations(candidates, 2):
        if piece.score >= threshold and (whole := _continued(best, piece)):
            longer = replace(best, whole=whole)
            rest = [longer if one is best else one for one in candidates if one is not piece]
            return without_continuations(rest, threshold)
    return list(candidates)


def _continued(best: Candidate, piece: Candidate) -> Body | None:
    """Return the passage that two others make, if they lie in line at one depth."""
    first, second = (one.whole or one.found.body for one in (best, piece))
    is_level = abs(math.log(first.depth / second.depth)) < SAME_DEPTH
    # Fitted one by one, the pieces stop short of each other.
    return spanning(first, second, gap=3) if first.length and second.length and is_level else None
