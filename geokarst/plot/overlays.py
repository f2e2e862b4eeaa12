"""What is drawn on top of a map: contours, stations, outlines, boreholes and targets."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.patheffects import withStroke

from geokarst._core.grid import north_up
from geokarst.plot.colours import DRILL, HOLES, KNOWN, NEW, VEIL, WEAK
from geokarst.plot.text import SMALL, TEXT, clear_offsets, fitted, inches
from geokarst.plot.views import values_at
from geokarst.targets.table import THIN, Target

if TYPE_CHECKING:
    import pandas as pd

CONTOUR_SIDE = 200
BUSIEST = 7
"""Contours that a line across the map may cross in an inch, on average, before they hide it."""
MOST_STATIONS = 3000
"""More dots than this would hide the map."""
NUMBERED = 15
"""How many targets are drawn on a map of the whole site."""
MOST_WEAK = 5
NAMED_HOLES = 30
"""The names of more boreholes than this would hide the map."""
STIPPLE = 4.5
"""Points between the dots on ground with thin evidence."""
Pattern = Literal["solid", "dashed", "dotted"]
_PATTERNS: dict[str, Pattern] = {"clear": "solid", "possible": "dashed", "weak": "dotted"}
_HALO = [withStroke(linewidth=2.2, foreground="white")]


def drawn(targets: Sequence[Target], most: int | None = NUMBERED) -> list[Target]:
    """Return the targets that a map shows: the best, of which only a few are weak."""
    weak = [target for target in targets if target.grade == "weak"]
    return [*(target for target in targets if target.grade != "weak"), *weak[:MOST_WEAK]][:most]


def look_of(target: Target) -> tuple[str, Pattern]:
    """Return the colour and the pattern of a target's outline."""
    pattern = _PATTERNS[target.grade]
    if target.grade == "weak":
        return WEAK, pattern
    return KNOWN if target.status == "known" else NEW, pattern


def caption(target: Target) -> str:
    """Return a target's rank, with its depth unless it is weak."""
    if target.depth_m is None or target.grade == "weak":
        return str(target.rank)
    return f"{target.rank} ({target.depth_m:.1f} m)"


def draw_contours(ax: Axes, view: xr.DataArray, levels: np.ndarray) -> None:
    """Contour a grid that is in memory, unless it is too rough for the lines to be read."""
    down, across = (math.ceil(size / CONTOUR_SIDE) for size in view.shape)
    view = view[::down, ::across]
    values = view.to_numpy()
    known = np.isfinite(values)
    if min(values.shape) < 2 or not known.any():
        return
    bands = np.where(known, np.searchsorted(levels, values), np.nan)
    steps = sum(np.nansum(np.abs(np.diff(bands, axis=axis))) for axis in (0, 1))
    if 0 < steps / known.sum() * max(values.shape) / 2 <= BUSIEST * max(inches(ax)):
        look: dict[str, Any] = {"colors": "black", "linewidths": 0.45, "alpha": 0.5}
        ax.contour(view["x"], view["y"], values, levels, algorithm="serial", **look)


def draw_stations(ax: Axes, x: np.ndarray, y: np.ndarray) -> None:
    """Mark where the readings were taken."""
    if len(x) <= MOST_STATIONS:
        ax.plot(x, y, ".", color="0.15", markersize=2, markeredgewidth=0, gid="stations")


def draw_boreholes(ax: Axes, holes: "pd.DataFrame") -> None:
    """Mark boreholes in the colour of their result, with their names if they are few."""
    for result, same in holes.groupby("result"):
        look: dict[str, Any] = {"color": HOLES[result][1], "mec": "black", "mew": 0.7}
        ax.plot(same["x"], same["y"], "D", markersize=4.5, zorder=4.5, gid="boreholes", **look)
    for hole in holes.itertuples() if len(holes) <= NAMED_HOLES else ():
        look = TEXT | {"fontsize": 6.5, "ha": "center", "va": "top", "path_effects": _HALO}
        name = fitted(hole.name, 1, SMALL)
        ax.annotate(name, (hole.x, hole.y), (0, -5), textcoords="offset points", **look)


def draw_thin_evidence(ax: Axes, evidence: xr.DataArray) -> None:
    """Stipple the ground where the layers that tell the most were not measured."""
    ax.apply_aspect()
    across, up = (max(2, round(pixels * 72 / ax.figure.dpi / STIPPLE)) for pixels in ax.bbox.size)
    x, y = np.meshgrid(np.linspace(*ax.get_xlim(), across), np.linspace(*ax.get_ylim(), up))
    is_thin = values_at(north_up(evidence), x, y) < THIN
    look: dict[str, Any] = {"color": VEIL, "markersize": 2.6, "markeredgewidth": 0}
    ax.plot(x[is_thin], y[is_thin], ".", gid="thin-evidence", **look)


def draw_shapes(
    ax: Axes, shapes: Any, colour: str = "black", pattern: str = "solid", *, gid: str = "cave"
) -> None:
    """Outline shapely polygons and lines, and ring points, with a halo that shows on any colour."""
    import shapely

    lines, points = lines_and_points(shapes)
    if lines.size:
        corners, line = shapely.get_coordinates(lines, return_index=True)
        codes = np.where(np.diff(line, prepend=-1), Path.MOVETO, Path.LINETO)
        width = 1.2 if lines.size < 20 else 0.7 if lines.size < 500 else 0.25
        outline = PathPatch(Path(corners, codes), fill=False, color=colour, lw=width, ls=pattern)
        halo = [withStroke(linewidth=width + 1.1, foreground="white", alpha=0.8)] * (width > 0.5)
        ax.add_artist(outline).set(path_effects=halo, zorder=3, gid=gid, joinstyle="round")
    if points.size:
        size = 5 if len(points) < 50 else 3.2 if len(points) < 500 else 2
        look: dict[str, Any] = {"markeredgecolor": "white", "markeredgewidth": size / 10}
        ax.plot(*points.T, "o", color=colour, markersize=size, zorder=3.5, gid=gid, **look)


def draw_targets(ax: Axes, targets: Sequence[Target]) -> None:
    """Outline the best targets by grade and number them, and mark every place to drill."""
    offered = [(target.x, target.y) for target in targets if target.worth_drilling]
    targets = drawn(targets)
    for look in dict.fromkeys(map(look_of, reversed(targets))):
        outlines = [target.outline for target in targets if look_of(target) == look]
        draw_shapes(ax, outlines, *look, gid="targets")
    if offered:
        ax.plot(*np.transpose(offered), color=NEW, zorder=4, gid="drill-points", **DRILL)
    ax.apply_aspect()
    size = np.array(ax.bbox.size) * 72 / ax.figure.dpi
    drill_points = np.reshape([(target.x, target.y) for target in targets], (-1, 2))
    places = ax.transLimits.transform(drill_points) * size
    offsets = clear_offsets(places, [caption(target) for target in targets], size)
    for target, offset in zip(targets, offsets, strict=True):
        ax.annotate(
            caption(target),
            (target.x, target.y),
            offset,
            textcoords="offset points",
            color=look_of(target)[0],
            path_effects=_HALO,
            fontsize=8.5,
            fontweight="normal" if target.grade == "weak" else "bold",
            ha="center",
            va="center",
            zorder=5,
        )


def lines_and_points(shapes: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the lines and rings in one or several geometries, and their points' x and y."""
    # A map without outlines is spared these imports.
    import shapely

    from geokarst.survey.readers.features import single_parts

    parts = single_parts(np.ravel(np.asarray(shapes, object)))
    parts = parts[~shapely.is_empty(parts)]
    dimensions = shapely.get_dimensions(parts)
    lines = np.append(parts[dimensions == 1], shapely.get_rings(parts[dimensions == 2]))
    return lines, shapely.get_coordinates(parts[dimensions == 0])
