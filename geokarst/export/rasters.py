"""The one table of output rasters.

The writer, the styles, the QGIS project, the figures and ``run.json`` all read :data:`OUTPUTS`.
To add a raster to the results, add its row.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import xarray as xr

from geokarst._core.files import file_names
from geokarst._core.tiling import tiles
from geokarst.export.hillshade import heights_of, hillshade
from geokarst.export.outcome import Outcome
from geokarst.export.wording import treatment

if TYPE_CHECKING:
    from geokarst.export.palettes import Palette

Group = Literal["Caves and targets", "Anomalies", "Residuals", "Result", "Terrain"]
Words = str | Callable[[Outcome, str], str]
"""Text, or how to word it from the outcome and the layer's name."""

EVERY_COMMAND = ("process", "run", "predict")


@dataclass(frozen=True)
class Output:
    """One kind of raster in the results.

    Attributes
    ----------
    stem
        Its path from the results folder, without a suffix. ``{}`` stands for a layer's name.
    title, note
        Its name in legends, where ``{}`` stands for the layer, and what it shows.
    names
        The layers that have such a raster. One for the whole site has the one name "" or none.
    grid
        Its values, from the outcome and the layer's name.
    palette
        The function in :mod:`geokarst.export.palettes` that chooses its colours.
    group
        Its group in the QGIS project, where rasters lie in the order of the table.
    units
        By default, those of the layer.
    figure
        The stem of its picture in ``figures/``, if it has one.
    commands
        Those that write it. "map" is ``predict --map-only``.
    visible
        Whether it is ticked when the project opens.
    """

    stem: str
    title: str
    note: Words
    names: Callable[[Outcome], list[str]]
    grid: Callable[[Outcome, str], xr.DataArray]
    palette: "Palette"
    group: Group
    units: str | None = None
    figure: str | None = None
    commands: tuple[str, ...] = EVERY_COMMAND
    visible: bool = False


@dataclass(frozen=True)
class Raster:
    """One raster of one outcome: a row of the table, with its blanks filled in."""

    output: Output
    layer: str
    stem: str
    title: str
    note: str
    units: str
    figure: str | None

    @property
    def path(self) -> str:
        return f"{self.stem}.tif"

    def grid(self, outcome: Outcome) -> xr.DataArray:
        return self.output.grid(outcome, self.layer)


def _if(there_is_one: object) -> list[str]:
    return [""] if there_is_one else []


def _map(name: str, title: str, note: Words, **rest: object) -> Output:
    """Return the row of a variable of ``outcome.maps``."""
    return Output(
        name,
        title,
        note,
        names=lambda outcome: _if(outcome.maps is not None and name in outcome.maps),
        grid=lambda outcome, _: outcome.maps[name],  # type: ignore[index]
        palette=name,  # type: ignore[arg-type]
        group="Result",
        **rest,  # type: ignore[arg-type]
    )


def _untraced_cave(outcome: Outcome) -> list[str]:
    cave = outcome.anomalies.site.cave
    return _if(cave and cave.geometries is None)


def _cave_cells(outcome: Outcome, _: str) -> xr.DataArray:
    cells = outcome.anomalies.site.cave.cells  # type: ignore[union-attr]
    return tiles.apply(np.asarray, cells, dtype=np.uint8).rename("known cave")


def _detection_note(outcome: Outcome, _: str) -> str:
    depth = outcome.maps["detection_limit"].attrs["depth_m"]  # type: ignore[index]
    return f"The smallest air-filled sphere that would be graded clear, centred {depth:.3g} m down"


OUTPUTS = (
    Output(
        "known_cave",
        "Known cave",
        "The cells labelled as cave",
        names=_untraced_cave,
        grid=_cave_cells,
        palette="known_cave",
        group="Caves and targets",
        visible=True,
    ),
    Output(
        "anomalies/{}",
        "{}",
        lambda outcome, name: treatment(outcome.anomalies.settings[name]),
        names=lambda outcome: list(outcome.anomalies.settings),
        grid=lambda outcome, name: outcome.anomalies.signals[name],
        palette="anomaly",
        group="Anomalies",
        figure="anomaly_{}",
        commands=("process", "run"),
    ),
    Output(
        "residuals/{}",
        "{}, unfiltered",
        "The layer less its trend, with no low-pass: true amplitudes",
        names=lambda outcome: list(map(str, outcome.anomalies.residuals)),
        grid=lambda outcome, name: outcome.anomalies.residuals[name],
        palette="residual",
        group="Residuals",
        commands=("process", "run"),
    ),
    _map(
        "detection_limit",
        "Detection limit",
        _detection_note,
        units="radius in m",
        figure="detection_limit",
    ),
    _map(
        "uncertainty",
        "Uncertainty",
        "How far caveness moves within the readings' tolerance, or for want of a layer",
        units="standard deviation",
        figure="uncertainty",
    ),
    _map(
        "support",
        "Support",
        "How many layers were measured",
        units="layers measured",
        figure="support",
        commands=(*EVERY_COMMAND, "map"),
    ),
    _map(
        "evidence",
        "Thin evidence",
        "The share of the telling layers that was measured; veiled where it is under half",
        visible=True,
    ),
    _map(
        "caveness",
        "Caveness",
        "A score, not a probability",
        figure="caveness",
        commands=(*EVERY_COMMAND, "map"),
        visible=True,
    ),
    Output(
        "hillshade",
        "Hillshade",
        "Relief, lit from the north-west",
        names=lambda outcome: _if(heights_of(outcome.anomalies.site)),
        grid=lambda outcome, _: hillshade(outcome.anomalies.site),
        palette="hillshade",
        group="Terrain",
        visible=True,
    ),
)
"""From the top of the project down. Hidden rasters lie above caveness, so ticking one shows it."""


def list_rasters(outcome: Outcome) -> list[Raster]:
    """Return every raster that an outcome holds, whichever command writes it."""
    settings = outcome.anomalies.settings
    stems = file_names(settings) | {"": ""}
    return [
        Raster(
            output,
            name,
            stem=output.stem.format(stems[name]),
            title=output.title.format(name),
            note=output.note if isinstance(output.note, str) else output.note(outcome, name),
            units=settings[name].units if name else output.units or "",
            figure=output.figure and output.figure.format(stems[name]),
        )
        for output in OUTPUTS
        for name in output.names(outcome)
    ]


def rasters_written(outcome: Outcome, command: str) -> list[Raster]:
    """Return the rasters that a command writes.

    Parameters
    ----------
    outcome
        It may be unfinished: what it does not hold yet is left out.
    command
        "process", "run", "predict", or "map" for ``predict --map-only``.
    """
    return [raster for raster in list_rasters(outcome) if command in raster.output.commands]
