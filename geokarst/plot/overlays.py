"""What is drawn on top of a map: contours, stations, outlines and targets."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.patheffects import withStroke

from geokarst.plot.colours import DRILL, KNOWN, NEW
from geokarst.plot.text import inches

if TYPE_CHECKING:
    from geokarst.targets import Target

CONTOUR_SIDE = 200
BUSIEST = 7
"""Contours that a line across the map may cross in an inch, on average, before they hide it."""
MOST_STATIONS = 3000
"""More dots than this would hide the map."""
NUMBERED = 15
"""How many targets are drawn on a map, and listed in the report."""


def draw_contours(ax: Axes, view: xr.DataArray, levels: np.ndarray) -> None:
    """Contour a grid that is in memory, unless it is too rough for the lines to be read."""
    down, across = (-(-size // CONTOUR_SIDE) for size in view.shape)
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


def draw_shapes(ax: Axes, shapes: Any, colour: str = "black", *, gid: str = "cave") -> None:
    """Outline shapely polygons and lines, and ring points, with a halo that shows on any colour."""
    parts = simple_parts(shapes)
    dimension = shapely.get_dimensions(parts)
    lines = np.concatenate([parts[dimension == 1], shapely.get_rings(parts[dimension == 2])])
    if lines.size:
        points, line = shapely.get_coordinates(lines, return_index=True)
        codes = np.where(np.diff(line, prepend=-1), Path.MOVETO, Path.LINETO)
        width = 1.2 if lines.size < 20 else 0.7 if lines.size < 500 else 0.25
        outline = PathPatch(Path(points, codes), fill=False, color=colour, linewidth=width)
        halo = [withStroke(linewidth=width + 1.1, foreground="white", alpha=0.8)] * (width > 0.5)
        ax.add_artist(outline).set(path_effects=halo, zorder=3, gid=gid, joinstyle="round")
    x, y = shapely.get_coordinates(parts[dimension == 0]).T
    if x.size:
        size = 5 if x.size < 50 else 3.2 if x.size < 500 else 2
        look: dict[str, Any] = {"markeredgecolor": "white", "markeredgewidth": size / 10}
        ax.plot(x, y, "o", color=colour, markersize=size, zorder=3.5, gid=gid, **look)


def draw_targets(ax: Axes, targets: "Sequence[Target]") -> None:
    """Outline the first zones, and mark their drill points with their ranks."""
    targets = targets[:NUMBERED]
    for known, colour in (True, KNOWN), (False, NEW):
        outlines = [target.outline for target in targets if (target.status == "known") == known]
        draw_shapes(ax, outlines, colour, gid="targets")
    halo = [withStroke(linewidth=2.2, foreground="white")]
    for target, offset in zip(targets, _offsets(ax, targets), strict=True):
        colour = KNOWN if target.status == "known" else NEW
        ax.plot(target.x, target.y, color=colour, zorder=4, **DRILL)
        look: dict[str, Any] = {"color": colour, "path_effects": halo}
        look |= {"fontsize": 9, "fontweight": "bold", "ha": "center", "va": "center", "zorder": 5}
        ax.annotate(
            str(target.rank), (target.x, target.y), offset, textcoords="offset points", **look
        )


def _offsets(ax: Axes, targets: "Sequence[Target]") -> list[tuple[float, float]]:
    """Return where to write each rank, in points: inside the frame, and clear of the others."""
    ax.apply_aspect()
    size = np.array(ax.bbox.size) * 72 / ax.figure.dpi
    places = ax.transLimits.transform(np.reshape([(t.x, t.y) for t in targets], (-1, 2))) * size
    around = np.array(
        [(1, 1), (-1, 1), (1, -1), (-1, -1), (1.3, 0), (-1.3, 0), (0, 1.3), (0, -1.3)]
    )
    options, taken, chosen = around * 8.0, list(places), []
    for place in taken.copy():
        spots = place + options
        others = np.reshape([other for other in taken if other is not place], (-1, 2))
        room = np.abs(spots[:, None] - others).max(axis=2).min(axis=1, initial=13)
        room -= 13 * (np.abs(spots - size / 2) > size / 2 - 5).any(axis=1)
        best = room.round(3).argmax()
        taken.append(spots[best])
        chosen.append(tuple(options[best]))
    return chosen


def simple_parts(shapes: Any) -> np.ndarray:
    """Return the single points, lines and polygons in one or several geometries."""
    parts = shapely.get_parts(np.ravel(np.asarray(shapes, object)))
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts = shapely.get_parts(parts)
    return parts[~shapely.is_empty(parts)]
