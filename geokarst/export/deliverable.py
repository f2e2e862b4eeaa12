"""Write all that goes with a run's rasters."""

from dataclasses import dataclass, replace
from pathlib import Path

from geokarst.export.figures import begin_figures
from geokarst.export.outcome import Outcome
from geokarst.export.palettes import pictures_of
from geokarst.export.print_layout import plan_layout
from geokarst.export.qgis import Layer, write_project
from geokarst.export.rasters import rasters_written
from geokarst.export.readings import write_readings
from geokarst.export.record import MUCH_OUTSIDE, RunRecord
from geokarst.export.report import write_report
from geokarst.export.scene import Scene
from geokarst.export.setting_out import write_setting_out
from geokarst.export.vectors import (
    write_boreholes,
    write_known_cave,
    write_surveyed,
    write_targets,
)

UNPROVEN = "NO PROVEN SKILL"
UNCHECKED = "not checked against known cave"
UNCONFIRMED = "not confirmed by known cave"


@dataclass(frozen=True)
class Standing:
    """How far a map can be trusted.

    Attributes
    ----------
    flag
        Follows its name in the project.
    warnings
        What nobody should see it without.
    footnote
        What holds for it even if all went well.
    """

    flag: str = ""
    warnings: tuple[str, ...] = ()
    footnote: str = ""


def deliver(outcome: Outcome, folder: Path, record: RunRecord) -> None:
    """Write the tables, vector files, styles, project, figures and report."""
    site = outcome.anomalies.site
    findings = outcome.findings
    targets = findings.targets if findings else []
    scene = Scene(site, pictures_of(outcome), targets, outcome.maps, outcome.anomalies.half_widths)
    standing = _standing(outcome, record)
    write_figures = begin_figures(outcome, scene, standing.warnings, standing.footnote)
    write_readings(site, folder)

    groups = {"Caves and targets": _write_vectors(outcome, scene, standing, folder)}
    for group, layer in _raster_layers(outcome, scene, standing, record.command):
        groups.setdefault(group, []).append(layer)
    if findings is None:
        groups["Anomalies"][-1] = replace(groups["Anomalies"][-1], visible=True)
    block = outcome.front_matter.block | {"Date": record.created[:10]}
    title = outcome.title + standing.flag
    layout = plan_layout(site.grid, title, block, [*standing.warnings, standing.footnote])
    write_project(groups, site.grid, folder, title=title, cautions=standing.warnings, layout=layout)

    figures = write_figures(folder)
    if findings:
        write_report(outcome, scene, record, figures, folder / "report.html")


def _standing(outcome: Outcome, record: RunRecord) -> Standing:
    """The verdict governs only what the labels taught, so a scan stands without it."""
    if outcome.findings is None or record.validation is None:
        return Standing()
    flag = ""
    warnings = []
    footnote = "Low caveness does not prove sound ground."
    if record.validation.verdict != "skill" and outcome.findings.scan is None:
        flag = f" – {UNPROVEN}"
        warnings.append(f"{UNPROVEN}. {record.validation.summary}")
    elif record.validation.verdict != "skill":
        mark = UNCONFIRMED if record.validation.verdict == "no skill" else UNCHECKED
        flag = f" – {mark}"
        footnote = f"{mark.capitalize()}. {footnote}"
    shares = record.outside_training_range or {}
    if far := [f"{name} {share:.0%}" for name, share in shares.items() if share > MUCH_OUTSIDE]:
        warnings.append(f"Cells beyond the training ranges: {', '.join(far)}.")
    return Standing(flag, tuple(warnings), footnote)


def _write_vectors(outcome: Outcome, scene: Scene, standing: Standing, folder: Path) -> list[Layer]:
    """Write the vector files, and return their layers from the top down."""
    site = scene.site
    layers = []
    if outcome.findings:
        write_targets(scene.targets, folder, site.grid.crs)
        write_setting_out(scene.targets, folder, site.grid, outcome.title + standing.flag)
        layers.append(Layer("Drill points", "drill_points.gpkg", "drill_points"))
        layers.append(Layer(f"Targets{standing.flag}", "targets.gpkg", "targets"))
    if site.boreholes is not None:
        write_boreholes(site.boreholes, folder / "boreholes.gpkg", site.grid.crs)
        layers.insert(0, Layer("Boreholes", "boreholes.gpkg", "boreholes"))
    if scene.cave is not None:
        shapes = write_known_cave(scene.cave, folder / "known_cave.gpkg", site.grid.crs)
        layers += [Layer("Known cave", f"known_cave.gpkg|layername={s}", s) for s in shapes]
    if outcome.findings:
        # On paper, low caveness is as pale as ground that nobody measured.
        write_surveyed(scene.pictures["caveness"].view, folder / "surveyed.gpkg")
        layers.append(Layer("Edge of the survey", "surveyed.gpkg", "surveyed"))
    return layers


def _raster_layers(
    outcome: Outcome, scene: Scene, standing: Standing, command: str
) -> list[tuple[str, Layer]]:
    """Return the written rasters with their groups, from the top down."""
    rasters = rasters_written(outcome, command)
    layers: list[tuple[str, Layer]] = []
    for raster in rasters:
        layer = Layer.of(raster, scene.pictures.get(raster.stem))
        if raster.stem == "caveness":
            shaded = any(other.stem == "hillshade" for other in rasters)
            layer = replace(layer, name=layer.name + standing.flag, multiply=shaded)
        elif raster.stem == "evidence":
            layer = replace(layer, visible=scene.evidence is not None)
        layers.append((raster.output.group, layer))
    return layers
