"""Curves about the layers: the filter, a profile, and what the model makes of each."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from geokarst._core.errors import InputError
from geokarst._core.grid import Grid, describe_bounds, metres_per_unit, north_up
from geokarst._core.numerics.kernel import Kernel
from geokarst.plot.colours import ACCENT, LINE, Classes
from geokarst.plot.text import SMALL, TEXT, axes, fitted, label_chart, with_units
from geokarst.plot.views import values_at

if TYPE_CHECKING:
    from geokarst.classification.explanation import Response

Point = tuple[float, float]


def filter_response(kernel: Kernel, *, ax: Axes | None = None) -> Axes:
    """Draw how much of each wavelength the filter keeps, along x and along y.

    Parameters
    ----------
    kernel
        From :func:`geokarst.signal.kernel_for`. Each curve starts at two cells, the shortest
        wavelength that the grid holds.
    ax
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        Those that were drawn on.
    """
    ax = axes(ax)
    longest = 20 * max(kernel.reach, *kernel.spacing)
    east, north = (np.geomspace(2 * step, longest, 200) for step in kernel.spacing)
    ax.plot(east, kernel.response(1 / east, 0), color=LINE, label="Along x")
    ax.plot(north, kernel.response(0, 1 / north), "--", color=ACCENT, label="Along y")
    ax.axhline(0.5, color="0.6", linewidth=0.8, linestyle=":")
    label_chart(ax, "Filter response", "Wavelength (m)", "Gain")
    ax.set_xscale("log")
    ax.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
    ax.xaxis.set_major_formatter("{x:g}")
    ax.legend(fontsize=SMALL, frameon=False)
    return ax


def profile(
    grid: xr.DataArray,
    start: Point,
    end: Point,
    *,
    half_width: xr.DataArray | None = None,
    ax: Axes | None = None,
    title: str | None = None,
) -> Axes:
    """Draw the cells along a straight line, with their tolerance as a band. Gaps stay gaps.

    Parameters
    ----------
    grid
        Its name and its ``units`` attribute label the values.
    start, end
        The line's ends, as (x, y) in the grid's CRS.
    half_width
        On the same cells, such as ``anomalies.half_widths[name]``.
    ax
        The axes to draw on. By default, those of a new figure.
    title
        In place of the grid's name.

    Returns
    -------
    matplotlib.axes.Axes
        Those that were drawn on.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> grid = xr.DataArray([[1.0, 2, 3], [4, 5, 6]], {"y": [15, 5], "x": [5, 15, 25]})
    >>> ax = profile(grid, (5, 5), (25, 5), ax=Figure().subplots())
    >>> ax.lines[0].get_xydata().tolist()
    [[0.0, 4.0], [10.0, 5.0], [20.0, 6.0]]
    """
    cells = Grid.of(grid)
    x0, y0 = start
    x1, y1 = end
    if half_width is not None and not cells.matches(Grid.of(half_width)):
        raise InputError("half_width must be on the same cells as the grid.")
    steps = max(abs(x1 - x0) / cells.dx, abs(y1 - y0) / cells.dy)
    shares = np.linspace(0, 1, min(round(steps), 4 * max(cells.shape)) + 1)
    x = x0 + shares * (x1 - x0)
    y = y0 + shares * (y1 - y0)
    west, south, east, north = cells.bounds
    inside = (x >= west) & (x < east) & (y > south) & (y <= north)
    if not inside.any():
        raise InputError(
            f"the line from {start} to {end} misses the grid ({describe_bounds(cells.bounds)})."
        )
    layers = [north_up(layer) for layer in (grid, half_width) if layer is not None]
    values, *widths = (values_at(layer, x[inside], y[inside]) for layer in layers)
    along = shares[inside] * np.hypot(x1 - x0, y1 - y0) * metres_per_unit(cells.crs)
    ax = axes(ax, (7, 3))
    name = grid.name or "Value"
    ax.plot(along, values, color=LINE, marker="." if along.size < 150 else "", linewidth=1.2)
    for width in widths:
        ax.fill_between(
            along, values - width, values + width, color=LINE, alpha=0.25, lw=0, label="Tolerance"
        )
        ax.legend(fontsize=SMALL, frameon=False)
    distance = f"Distance (m) from {x0:.9g}, {y0:.9g} to {x1:.9g}, {y1:.9g}"
    label_chart(
        ax, name if title is None else title, distance, with_units(name, grid.attrs.get("units"))
    )
    return ax


def layer_response(
    response: "Response",
    *,
    ax: Axes | None = None,
    title: str = "",
    units: str = "",
    class_names: Sequence[str] | None = None,
) -> Axes:
    """Draw mean caveness against one layer's value, with ticks at its values above known cave.

    Parameters
    ----------
    response
        One of :func:`geokarst.classification.explanation.responses`.
    class_names
        The name of each class code from 0 up.
    title, units
        The layer's name and units.
    ax
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        Those that were drawn on.
    """
    ax = axes(ax, (4, 3))
    values = np.array(response.values)
    cave = np.array(response.cave_values)
    if response.is_classes:
        places = np.arange(values.size)
        ax.bar(places, response.caveness, color=LINE, width=0.7)
        cave = np.searchsorted(values, cave[np.isin(cave, values)])
    else:
        ax.plot(values, response.caveness, color=LINE, marker="o" if values.size == 1 else "")
    rug = ax.get_xaxis_transform()
    ax.plot(cave, np.full(cave.size, 0.04), "|", color=ACCENT, markersize=9, transform=rug)
    ax.set(ylim=(0, 1), yticks=(0, 0.5, 1))
    label_chart(ax, title, "Class" if response.is_classes else units, "Mean caveness")
    if response.is_classes:
        shown = places[:: 1 + values.size // 12]
        labels = Classes(values[shown].tolist(), False, class_names).labels
        ax.set_xticks(shown, [fitted(label, 0.5, SMALL) for label in labels], **TEXT)
        if class_names:
            ax.set_xlabel("")
            ax.tick_params("x", labelrotation=25, labelsize=6.5, pad=0)
    return ax
