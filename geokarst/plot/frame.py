"""What surrounds a map: coordinates, scale bar and north arrow."""

import math

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon, Rectangle
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import (
    Affine2D,
    ScaledTranslation,
    Transform,
    blended_transform_factory,
)

from geokarst.grid import Bounds, Grid, metres_per_unit
from geokarst.plot.colours import GAP
from geokarst.plot.text import SMALL, TEXT, inches

FLATTEST, TALLEST = 0.25, 2.2
"""A frame's height over its width. A thinner site gets margins, to leave room for the labels."""
METRES_PER_DEGREE = 111_195


class _Inside(MaxNLocator):
    """Round coordinates, but for those so near a corner that their labels would collide."""

    def __init__(self, bins: int, clear: float) -> None:
        super().__init__(bins, steps=[1, 2, 2.5, 5, 10])
        self.clear = clear

    def tick_values(self, vmin: float, vmax: float) -> list[float]:
        ticks = [tick for tick in super().tick_values(vmin, vmax) if vmin <= tick <= vmax]
        margin = self.clear * (vmax - vmin)
        return [tick for tick in ticks if vmin + margin <= tick <= vmax - margin] or ticks[:1]


def stretch(grid: Grid) -> float:
    """Return how much longer on the ground a unit of y is than a unit of x."""
    if not (grid.crs and grid.crs.is_geographic):
        return 1.0
    return 1 / max(math.cos(math.radians((grid.bounds[1] + grid.north) / 2)), 0.01)


def proportion(grid: Grid) -> float:
    """Return the height of a grid's frame over its width."""
    west, south, east, north = _limits(grid)
    return (north - south) * stretch(grid) / (east - west)


def draw_frame(ax: Axes, grid: Grid) -> None:
    """Make ``ax`` a north-up map of ``grid``, hatched where nothing is drawn over it."""
    west, south, east, north = grid.bounds
    ax.add_artist(Rectangle((west, south), east - west, north - south, zorder=-1, **GAP))
    west, south, east, north = _limits(grid)
    ax.set(xlim=(west, east), ylim=(south, north), aspect=stretch(grid))
    width = min(inches(ax)[0], inches(ax)[1] / proportion(grid))
    for axis, length in (ax.xaxis, width), (ax.yaxis, width * proportion(grid)):
        bins = min(5, max(2, int(length / 0.8)))
        axis.set_major_locator(_Inside(bins, clear=0.2 / length))
    ax.ticklabel_format(style="plain", useOffset=False)
    ax.tick_params(labelsize=SMALL, length=3, pad=2)
    ax.tick_params("y", labelrotation=90)
    for label in ax.get_yticklabels():
        label.set_verticalalignment("center")

    if grid.crs and grid.crs.is_geographic:
        names, unit, metres = ("Longitude", "Latitude"), "°", METRES_PER_DEGREE / stretch(grid)
    else:
        names, metres = (
            ("Easting", "Northing") if grid.crs else ("x", "y"),
            metres_per_unit(grid.crs),
        )
        unit = {1: "m", 0.3048: "ft"}.get(round(metres, 4)) or grid.crs.units_factor[0]  # type: ignore[union-attr]
    ax.set_xlabel(f"{names[0]} ({unit})", loc="left", **TEXT)
    ax.set_ylabel(f"{names[1]} ({unit})", **TEXT)
    ax.xaxis.set_label_coords(0, -19, points_from(ax, 0, 0))
    ax.yaxis.set_label_coords(-18, 0, points_from(ax, 0, 0.5))
    _scale_bar(ax, east, (east - west) * metres, metres)
    # A local grid's y axis need not point north.
    _arrow(ax, "N" if grid.crs else "y")


def points_from(ax: Axes, x: float, y: float) -> Transform:
    """Return the transform of offsets in points from a place given in fractions of ``ax``."""
    to_pixels = Affine2D().scale(1 / 72) + ax.figure.dpi_scale_trans
    return to_pixels + ScaledTranslation(x, y, ax.transAxes)  # type: ignore[arg-type]


def _limits(grid: Grid) -> Bounds:
    west, south, east, north = grid.bounds
    width, height = east - west, (north - south) * stretch(grid)
    across = max(0, height / TALLEST - width) / 2
    up = max(0, width * FLATTEST - height) / 2 / stretch(grid)
    return west - across, south - up, east + across, north + up


def _scale_bar(ax: Axes, east: float, span: float, metres: float) -> None:
    """Draw the bar under the frame, where it hides no cell."""
    power = 10.0 ** math.floor(math.log10(span / 3.3))
    length = max(step * power for step in (1, 2, 5) if step * power <= span / 3.29)
    start, place = (
        east - length / metres,
        blended_transform_factory(ax.transData, points_from(ax, 0, 0)),
    )
    bar = Line2D([start, start, east, east], [-22, -26, -26, -22], color="black", linewidth=1.2)
    ax.add_artist(bar).set(transform=place, clip_on=False, gid="scale-bar")
    words = f"{length / 1000:g} km  " if length >= 1000 else f"{length:g} m  "
    ax.text(start, -26, words, transform=place, ha="right", **TEXT)


def _arrow(ax: Axes, letter: str) -> None:
    place = points_from(ax, 1, 1)
    arrow = Polygon([(13, 0), (17.5, -15), (13, -11), (8.5, -15)], color="black", linewidth=0)
    ax.add_artist(arrow).set(transform=place, clip_on=False, gid="north-arrow")
    ax.text(13, 2, letter, transform=place, ha="center", **TEXT)
