"""What may be a void, though the main search passes over it. None of it is clear."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from geokarst.scan.cleaning import witnesses_of
from geokarst.scan.detection import Detection, Matcher, detect
from geokarst.scan.grades import POSSIBLE
from geokarst.scan.layers import Layer
from geokarst.scan.vetting import Candidate

REVERSED = "{!r} crosses over the wrong way here: check its bearing."

Look = tuple[Detection, str]
"""Another search, and the remark that its sources get."""


def as_possible(looks: Sequence[Look], threshold: float) -> Iterator[Candidate]:
    """Yield the notable sources at the foot of "possible", below those of the main search."""
    for detection, remark in looks:
        for found in detection.notable:
            standing = 1 - POSSIBLE * detection.threshold / found.score
            score = threshold * (POSSIBLE + 0.001 + 0.05 * standing)
            yield Candidate(found, detection, score, (remark,))


def cleaned_away(layers: Sequence[Layer], uncleaned: Mapping[str, Detection]) -> Iterator[Look]:
    """Yield the search of each gravity layer as it was read."""
    for layer in layers:
        if layer.name in uncleaned:
            witnesses = witnesses_of(layer, layers) if layer.soil is not None else []
            causes = [one.name for one in witnesses] + ["the relief"] * (layer.relief is not None)
            remark = (
                f"Cleaning by {' and '.join(causes)} removes this low: it may be thick soil, "
                "a filled void or a buried sinkhole."
            )
            yield uncleaned[layer.name], remark


def high_self_potential(
    layers: Sequence[Layer], matcher: Matcher, threshold: float
) -> Iterator[Look]:
    """Yield the search for highs in the layers of self-potential that are taken to read low."""
    lows = [one for one in layers if one.method == "self_potential" and one.weight < 0]
    highs = [replace(one, weight=-one.weight) for one in lows]
    if highs and _best_score(highs, matcher) > threshold:
        remark = "Self-potential is high here, as over some voids; most read low."
        yield detect(highs, matcher), remark


def reversed_vlf(layers: Sequence[Layer], matcher: Matcher, threshold: float) -> Iterator[Look]:
    """Yield the search of each raw VLF layer whose strongest crossover is the wrong way round."""
    for layer in layers:
        if layer.bearing is not None and layer.weight > 0:
            reverse = [replace(layer, weight=-layer.weight)]
            # Beside any crossover lie weaker ones of the other sign.
            if _best_score(reverse, matcher) > max(threshold, _best_score([layer], matcher)):
                yield detect(reverse, matcher), REVERSED.format(layer.read_from)


def _best_score(layers: Sequence[Layer], matcher: Matcher) -> float:
    return float(matcher.joint(layers).surface(rest=False).max())
