"""``report.html``: one offline file for the client, which prints to A4."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geokarst._core.files import file_names
from geokarst.export import wording
from geokarst.export.advice import advise
from geokarst.export.drawings import close_up, strips
from geokarst.export.drawings.canvas import Drawing
from geokarst.export.drawings.limits import draw_smallest_void
from geokarst.export.figures import is_wide
from geokarst.export.front_matter import data_address
from geokarst.export.outcome import Outcome
from geokarst.export.pages import write_page
from geokarst.export.palettes import Picture
from geokarst.export.readings import rejected_in
from geokarst.export.record import MUCH_OUTSIDE, RunRecord
from geokarst.export.route import Route
from geokarst.export.scene import Scene
from geokarst.plot.overlays import NUMBERED
from geokarst.survey.settings import inputs_of, method_of, sources_of
from geokarst.targets import Target
from geokarst.targets.drilling import Drilling
from geokarst.targets.table import THIN

FIRST_PAGE = 10
"""Targets that fit on the first page."""
LISTED_READINGS = 15
LISTED_DEPTHS = 5
"""Rows in the first page's table of the smallest detectable void."""


@dataclass(frozen=True)
class TargetPage:
    """The drawings on a target's page."""

    maps: Drawing
    profile: Drawing
    caption: str


@dataclass(frozen=True)
class Reduction:
    """What was done to one layer's readings.

    Attributes
    ----------
    stem
        Of its files in ``readings/`` and ``figures/``.
    rejected, unlisted
        The first rejected readings, and how many more there are.
    """

    layer: str
    stem: str
    summary: Mapping[str, str]
    rejected: list[dict[str, Any]]
    unlisted: int


def write_report(
    outcome: Outcome, scene: Scene, record: RunRecord, figures: Mapping[str, Path], path: Path
) -> None:
    """Write the report, with the figures that are already drawn inside it."""
    site = scene.site
    findings = outcome.findings
    scan = findings and findings.scan
    smallest = scan.smallest_void if scan else None
    if smallest is not None and smallest["air"].isna().all():
        smallest = None
    written = {name: place for place, name in enumerate(record.settings.recipe["layers"])}
    names = sorted(site.settings, key=lambda name: written.get(name, len(written)))
    sources = sources_of(site.settings)
    caveness = scene.pictures["caveness"].view.to_numpy()
    scored = int(np.isfinite(caveness).sum())
    write_page(
        "report.html",
        path,
        record=record,
        validation=record.validation,
        front=outcome.front_matter,
        scene=scene,
        site=site,
        route=scene.route,
        scan=scan,
        drilling=findings and findings.drilling,
        disproved=_disproved(findings.drilling if findings else None),
        words=wording,
        coordinates=wording.coordinates(site.grid),
        offered=[target for target in scene.targets if target.worth_drilling],
        first_page=FIRST_PAGE,
        numbered=NUMBERED,
        extent=_extent(scene),
        unmeasured=float(np.isnan(caveness).mean()),
        thin=0 if scene.evidence is None else (scene.evidence < THIN).sum().item() / scored,
        gravity=[
            name for name in inputs_of(site.settings) if method_of(name, site.settings) == "gravity"
        ],
        indirect=[name for name in site.settings if method_of(name, site.settings) != "gravity"],
        evidence=_evidence,
        sources=[name for name in names if name in sources],
        wide=is_wide(scene),
        advice=advise(scene),
        smallest=smallest,
        listed_depths=[] if smallest is None else _listed_depths(smallest),
        reductions=_reductions(scene),
        much_outside=MUCH_OUTSIDE,
        audit=[site.audit.layers[name].as_text() for name in names],
        layers=[scene.picture_of(name) for name in names],
        recipe=dict(_settings(record.settings.recipe)),
        figures=figures,
        embed=lambda stem: data_address("image/png", figures[stem].read_bytes()),
        draw=_drawings(scene),
    )


def _drawings(scene: Scene) -> dict[str, Callable[..., Any]]:
    """Return what the templates call to have something drawn."""

    def target_page(target: Target) -> TargetPage:
        profile = close_up.profile_of(target, scene)
        return TargetPage(
            close_up.draw_close_ups(target, scene, profile),
            close_up.draw_profile_and_section(target, scene, profile),
            profile.caption,
        )

    def along_route(picture: Picture, route: Route) -> list[Drawing]:
        is_caveness = picture.raster.stem == "caveness"
        if route.width:
            return strips.draw_strips(picture, scene, route, whole=not is_caveness)
        if is_caveness:
            return [strips.draw_line(scene, route)]
        return [strips.draw_layer(picture, scene, route)]

    return {"target": target_page, "along_route": along_route, "smallest": draw_smallest_void}


def _extent(scene: Scene) -> str:
    if scene.line:
        return f"one line of {wording.figure(scene.line.length)} m"
    grid = scene.grid
    route = scene.route
    sides = (route.length, route.width) if route else np.multiply(grid.shape[::-1], grid.spacing)
    return " by ".join(map(wording.figure, sides)) + " m"


def _evidence(target: Target, layers: Sequence[str]) -> str:
    """List layers, each with how many times it exceeds its noise if the scan measured that."""
    fits = getattr(target, "fits", {})
    return ", ".join(
        f"{name} ({abs(fits[name].z):.1f} × its noise)" if name in fits else name for name in layers
    )


def _listed_depths(smallest: pd.DataFrame) -> list[Any]:
    """Return a few rows, from the shallowest depth that was searched to the deepest."""
    chosen = np.unique(np.linspace(0, len(smallest) - 1, LISTED_DEPTHS).round().astype(int))
    return list(smallest.iloc[chosen].itertuples())


def _disproved(drilling: Drilling | None) -> list[str]:
    """Return the names of the sound holes at targets that were predicted, and are now weak."""
    if drilling is None:
        return []
    holes = drilling.holes
    weak = [target.rank for target in drilling.targets if target.grade == "weak"]
    was_predicted = holes["predicted_grade"].isin(["clear", "possible"])
    at_weak = holes["target"].isin(weak)
    return list(holes["name"][(holes["result"] == "sound") & was_predicted & at_weak])


def _reductions(scene: Scene) -> list[Reduction]:
    stems = file_names(scene.site.settings)
    found = []
    for name, readings in scene.site.reductions.items():
        rejected = rejected_in(readings)
        rows = [] if rejected is None else rejected[:LISTED_READINGS].to_dict("records")
        unlisted = 0 if rejected is None else len(rejected) - len(rows)
        if rows or set(readings.attrs.get("reduction", {}).get("steps", ())) - {"despike"}:
            from geokarst.survey.reduction import summary  # slow to import

            found.append(Reduction(name, stems[name], summary(readings), rows, unlisted))
    return found


def _settings(recipe: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Return each section of the recipe that bears on the result, and what was written in it."""
    sections = {name: value for name, value in recipe.items() if name not in ("layers", "report")}
    sections |= {f"layers.{name}": value for name, value in recipe["layers"].items()}

    def spelled(value: Any) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{key} = {spelled(part)}" for key, part in value.items())
        # A step that is switched off is held as None, and written as false.
        return json.dumps(False if value is None else value, ensure_ascii=False)

    return [(name, spelled(value)) for name, value in sections.items()]
