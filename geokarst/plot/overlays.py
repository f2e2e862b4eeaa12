"""What is drawn on top of a map: contours, stations and outlines."""

from typing import Any

import numpy as np
import shapely
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.patheffects import withStroke

from geokarst.plot.text import inches

CONTOUR_SIDE = 200
BUSIEST = 7
"""Contours that a line across the map may cross in an inch, on average, before they hide it."""
MOST_STATIONS = 3000
"""More dots than this would hide the map."""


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
        width = 1.2 if lines.size < 20 else 0.7
        outline = PathPatch(Path(points, codes), fill=False, color=colour, linewidth=width)
        halo = withStroke(linewidth=width + 1.1, foreground="white", alpha=0.8)
        ax.add_artist(outline).set(path_effects=[halo], zorder=3, gid=gid, joinstyle="round")
    x, y = shapely.get_coordinates(parts[dimension == 0]).T
    if x.size:
        size = 5 if x.size < 50 else 3.2 if x.size < 500 else 2
        look: dict[str, Any] = {"markeredgecolor": "white", "markeredgewidth": size / 10}
        ax.plot(x, y, "o", color=colour, markersize=size, zorder=3, gid=gid, **look)


def simple_parts(shapes: Any) -> np.ndarray:
    """Return the single points, lines and polygons in one or several geometries."""
    parts = shapely.get_parts(np.ravel(np.asarray(shapes, object)))
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts = shapely.get_parts(parts)
    return parts[~shapely.is_empty(parts)]
