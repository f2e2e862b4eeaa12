"""The figures of a result, as PNG files under ``figures/``."""

import gc
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from PIL.Image import Image

from geokarst import plot
from geokarst._core.tiling.second_process import offer
from geokarst.export.charts import charts_of
from geokarst.export.outcome import Outcome
from geokarst.export.palettes import Picture
from geokarst.export.route import Route
from geokarst.export.scene import Scene
from geokarst.export.wording import coordinates
from geokarst.plot import sheets
from geokarst.plot.colours import ACCENT, DRILL, GAP, HOLES, NEW, VEIL
from geokarst.plot.frame import proportion
from geokarst.plot.overlays import caption, drawn, look_of
from geokarst.plot.series import MapSeries
from geokarst.plot.text import SMALL, TEXT, fitted, label_chart

WARNING = "#b00020"
KEYS_IN_A_ROW = 4
_drawn = count(1)

Draw = Callable[[], Figure | Image]


def begin_figures(
    outcome: Outcome, scene: Scene, warnings: Sequence[str], footnote: str
) -> Callable[[Path], dict[str, Path]]:
    """Start on the figures, which a second process may draw meanwhile.

    Parameters
    ----------
    warnings, footnote
        What to write above and below the caveness map.

    Returns
    -------
    A function that writes them in a results folder, and returns their files by stem.
    """
    pictures = {one.raster.figure: one for one in scene.pictures.values() if one.raster.figure}
    # The whole scene is too much to send, so the figures that need it stay here.
    here: dict[str, Draw] = {}
    if pictures.pop("caveness", None):
        here["caveness"] = partial(_caveness, outcome.title, scene, warnings, footnote)
    if scene.line:
        here |= {stem: partial(_line, scene, scene.line, one) for stem, one in pictures.items()}
    shared: dict[str, Draw] = {
        **({} if scene.line else _maps(scene, pictures)),
        **charts_of(outcome),
    }
    png_of = offer(_as_png, list(shared.values()))

    def write(folder: Path) -> dict[str, Path]:
        (folder / "figures").mkdir(exist_ok=True)
        pngs = chain(map(_as_png, here.values()), map(png_of, range(len(shared))))
        paths = {stem: folder / "figures" / f"{stem}.png" for stem in here | shared}
        for path, png in zip(paths.values(), pngs, strict=True):
            path.write_bytes(png)
        return paths

    return write


def is_wide(scene: Scene) -> bool:
    """Return whether a site's maps take a page's whole width, rather than half."""
    return proportion(scene.grid) < 0.5


def _as_png(draw: Draw) -> bytes:
    if next(_drawn) % 16 == 0:
        gc.collect()  # figures are cycles that hold their pixels, too few to set it off
    with sheets.house_style():
        return sheets.as_png(draw())


def _maps(scene: Scene, pictures: Mapping[str, Picture]) -> dict[str, Draw]:
    width = 5.6 if is_wide(scene) else 3.4
    series = MapSeries(scene.grid, sheets.map_panel([scene.grid], width, 3.6))
    # One geometry is far quicker to send than many.
    cave = None if scene.cave is None else shapely.geometrycollections(scene.cave)

    def map_of(picture: Picture) -> Draw:
        raster = picture.raster
        is_measured = bool(raster.layer) or raster.stem == "detection_limit"
        return partial(
            series.render,
            picture.view,
            picture.colours,
            raster.title,
            raster.note,
            contours=is_measured,
            stations=scene.stations(raster.layer) if is_measured else None,
            cave=cave,
            boreholes=scene.site.boreholes,
        )

    return {stem: map_of(picture) for stem, picture in pictures.items()}


def _line(scene: Scene, line: Route, picture: Picture) -> Figure:
    figure, (ax,) = sheets.sheet(1, 1, (5.6, 1.8), (0.8, 0.55, 0.3, 0.45), below=0.35)
    _draw_line(ax, scene, line, picture, picture.raster.title)
    _write(figure, 0.35, fitted(picture.raster.note, 6, SMALL, lines=2), color="0.3")
    return figure


def _caveness(title: str, scene: Scene, warnings: Sequence[str], footnote: str) -> Figure:
    picture = scene.pictures["caveness"]
    grid = scene.grid
    width, height = (5.6, 2.0) if scene.line else sheets.map_panel([grid], 5.6, 5.2)
    # A narrow map still needs room for its legend and warnings.
    width = max(width, 4.8)
    warning = "\n".join(fitted(words, width + 0.8, 10.5, lines=5) for words in warnings)
    keys = {} if scene.line else _keys(scene)
    figure, (ax,) = sheets.sheet(
        1,
        1,
        (width, height),
        (0.6, 0.55, 0.85, 0.45),
        above=0.15 + 0.16 * len(warning.splitlines()) if warning else 0,
        below=0.5 + 0.18 * math.ceil(len(keys) / KEYS_IN_A_ROW),
    )
    title = f"Caveness: {title}"
    if scene.line:
        _draw_line(ax, scene, scene.line, picture, title)
    else:
        plot.caveness_map(
            picture.view,
            ax=ax,
            cave=scene.cave,
            title=title,
            targets=scene.targets,
            boreholes=scene.site.boreholes,
            evidence=scene.evidence,
        )
    top = figure.get_figheight() - 0.12
    _write(figure, top, warning, color=WARNING, fontweight="bold", fontsize=9)
    if keys:
        figure.legend(
            keys.values(),
            keys,
            loc="lower left",
            bbox_to_anchor=(0.4, 0.37),
            bbox_transform=figure.dpi_scale_trans,
            ncols=KEYS_IN_A_ROW,
            frameon=False,
            fontsize=SMALL,
            handlelength=1.6,
            columnspacing=1.2,
        )
    note = f"{footnote} Coordinates: {coordinates(grid)}."
    _write(figure, 0.35, fitted(note, width + 0.9, SMALL, lines=2), color="0.3")
    return figure


def _draw_line(ax: Axes, scene: Scene, line: Route, picture: Picture, title: str) -> None:
    """Draw a site that is a single line as a profile."""
    look: dict[str, Any]
    along, values, _ = scene.along_line(picture)
    ax.plot(along, values, color=ACCENT, marker="." if along.size < 150 else "", linewidth=1.2)
    label_chart(ax, title, "Chainage (m)", picture.raster.units)
    if picture.raster.stem == "caveness":
        ax.set_ylim(0, 1.15)
        for target in (one for one in drawn(scene.targets) if one.grade != "weak"):
            place = line.locate(target.x, target.y)[0][0], target.peak
            words = f"{caption(target)}, {target.grade}"
            look = TEXT | {"color": look_of(target)[0], "ha": "center"}
            ax.annotate(words, place, (0, 5), textcoords="offset points", **look)
    for hole in scene.holes:
        (chainage,), _ = line.locate(hole.x, hole.y)
        look = {"color": HOLES[hole.result][1], "mec": "black", "clip_on": False, "zorder": 5}
        if 0 <= chainage <= line.length:
            ax.plot(chainage, 0, "D", ms=4.5, transform=ax.get_xaxis_transform(), **look)


def _keys(scene: Scene) -> dict[str, Line2D | Patch]:
    """Return the legend of the caveness map."""
    keys: dict[str, Line2D | Patch] = {}
    targets = drawn(scene.targets)
    for target in targets:
        label = "On known cave" if target.status == "known" else target.grade.capitalize()
        label = "Weak: not for drilling" if target.grade == "weak" else label
        colour, pattern = look_of(target)
        keys.setdefault(label, Patch(fill=False, edgecolor=colour, linestyle=pattern, lw=1.2))
    if offered := [target for target in targets if target.worth_drilling]:
        has_depth = any(target.depth_m is not None for target in offered)
        keys["Drill point" + " (depth)" * has_depth] = Line2D([], [], color=NEW, **DRILL)
    if scene.cave is not None:
        points = not shapely.get_dimensions(scene.cave).any()
        look: dict[str, Any] = {"marker": "o", "ms": 4, "linestyle": ""} if points else {}
        keys["Known cave"] = Line2D([], [], color="black", **look)
    for label, colour in (HOLES[hole.result] for hole in scene.holes):
        if label not in keys:
            keys[label] = Line2D([], [], color=colour, marker="D", ms=4.5, mec="black", ls="")
    if scene.evidence is not None:
        keys["Thin evidence"] = Patch(fill=False, edgecolor=VEIL, hatch="....", linewidth=0)
    if np.isnan(scene.pictures["caveness"].view.to_numpy()).any():
        keys["No data"] = Patch(**GAP)
    return keys


def _write(figure: Figure, inches_up: float, words: str, **look: Any) -> None:
    figure.text(0.5, inches_up, words, transform=figure.dpi_scale_trans, va="top", **TEXT | look)
