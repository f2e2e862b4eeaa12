"""One list of targets from the scan's sources and the neurons' zones."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import xarray as xr
from shapely import intersects_xy

from geokarst._core.tiling import tiles
from geokarst.classification.classifier import Classifier
from geokarst.classification.joint_maps import Mapped
from geokarst.classification.zone_grades import graded
from geokarst.processing import Anomalies
from geokarst.targets import GRADES, Target, find_targets, locate, ranked
from geokarst.targets.placing import cells_at
from geokarst.targets.zones import LOWEST
from geokarst.training.regional import without_regionals

if TYPE_CHECKING:
    from geokarst.scan import Scan, Source

Found = TypeVar("Found", bound=Target)

UNPROVEN = "The model that points here has no proven skill."
UNMEASURED = "The layers that tell the most were not measured here."
UNLIKE = "It is clear by the usual signs of a void, though the known cave reads otherwise."
LIKE = "It reads like the known cave."


def list_targets(classifier: Classifier, anomalies: Anomalies, mapped: Mapped) -> list[Target]:
    """Return a site's targets, graded and ranked."""
    targets = _zones(classifier, anomalies, mapped)
    if scans := mapped.scans:
        sources = _sources(scans.taught, scans.untaught)
        if classifier.cave_z is not None:
            sources = _set_against_known_cave(
                sources, mapped.maps["caveness"], scans.bar, anomalies
            )
        targets = locate(_merged(sources, targets), anomalies.site, maps=mapped.maps, status=False)
    numbers = itertools.count()
    listed = []
    for target in ranked(targets):
        if target.thin_evidence:
            target = _remarked(target, UNMEASURED)
        listed.append(target if target.source is None else replace(target, source=next(numbers)))
    return listed


def _zones(classifier: Classifier, anomalies: Anomalies, mapped: Mapped) -> list[Target]:
    """Return the highs of the map, if the neurons have a share in it and may know something."""
    validation = classifier.validation
    cave = classifier.known_cave
    if mapped.of_neurons is None or (validation and validation.verdict == "no skill"):
        return []
    inputs = without_regionals(anomalies, classifier.regionals)
    zones = find_targets(
        mapped.maps,
        inputs,
        classifier.model,
        cave_width=cave.width if cave else 0,
        lowest=LOWEST * classifier.ceiling,
    )
    if not classifier.has_skill:
        return [_remarked(zone, UNPROVEN) for zone in zones]
    if cave is None:
        # Format 1 did not store how its known cave scored.
        return [zone if zone.thin_evidence else replace(zone, grade="possible") for zone in zones]
    scores = _at(mapped.of_neurons["caveness"], zones, anomalies)
    return graded(zones, scores, cave, inputs)


def _sources(taught: "Scan", untaught: "Scan") -> "list[Source]":
    """Return the sources under the taught weights, and all that are clear without them."""
    sources = list(taught.sources)
    if taught is untaught:
        return sources
    for clear in (source for source in untaught.sources if source.grade == "clear"):
        same = [source for source in sources if _is_same(source, clear)]
        if not any(source.grade == "clear" for source in same):
            sources = [source for source in sources if source not in same]
            sources.append(clear if same else _remarked(clear, UNLIKE))
    return sources


def _set_against_known_cave(
    sources: "list[Source]", caveness: xr.DataArray, bar: float, anomalies: Anomalies
) -> "list[Source]":
    """Return sources with the joined map's peaks, and as possible if known cave scores no more."""
    amended = []
    for source, peak in zip(sources, _at(caveness, sources, anomalies), strict=True):
        if source.grade == "weak" and source.score >= bar:
            source = _remarked(replace(source, grade="possible"), LIKE)
        amended.append(source if math.isnan(peak) else replace(source, peak=peak))
    return amended


def _merged(sources: Sequence[Target], zones: list[Target]) -> list[Target]:
    """Return the sources, each with its zone's grade if that is better, and the other zones."""
    merged = list(sources)
    for zone in zones:
        same = [index for index, source in enumerate(sources) if _is_same(source, zone)]
        if not same:
            merged.append(zone)
            continue
        best = max(same, key=lambda index: sources[index].peak)
        if GRADES.index(zone.grade) < GRADES.index(merged[best].grade):
            merged[best] = _remarked(replace(merged[best], grade=zone.grade), LIKE)
    return merged


def _is_same(one: Target, other: Target) -> bool:
    """Return whether either target's drill point lies in the other's outline."""
    return bool(
        intersects_xy(one.outline, other.x, other.y) or intersects_xy(other.outline, one.x, one.y)
    )


def _at(grid: xr.DataArray, targets: Sequence[Target], anomalies: Anomalies) -> list[float]:
    return tiles.gather([grid], *cells_at(anomalies.grid, targets))[0].tolist()


def _remarked(target: Found, remark: str) -> Found:
    return replace(target, remarks=(*target.remarks, remark))
