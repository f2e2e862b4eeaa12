"""Maps of anomalies, classes and caveness."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.image import AxesImage
from matplotlib.ticker import ScalarFormatter
from matplotlib.transforms import blended_transform_factory

from geokarst._core.errors import InputError
from geokarst._core.grid import Grid
from geokarst.plot.colours import CAVENESS, Colours, Ramp
from geokarst.plot.frame import draw_frame, points_from, proportion
from geokarst.plot.overlays import (
    draw_boreholes,
    draw_contours,
    draw_shapes,
    draw_stations,
    draw_targets,
    draw_thin_evidence,
)
from geokarst.plot.rounding import round_ticks
from geokarst.plot.text import SMALL, TEXT, axes, entitle, fitted, inches
from geokarst.plot.views import colours_for, view_of

if TYPE_CHECKING:
    import pandas as pd

    from geokarst.targets import Target

MAP = (6.5, 5.5)


def anomaly_map(
    grid: xr.DataArray,
    *,
    ax: Axes | None = None,
    cave: Any = None,
    stations: tuple[np.ndarray, np.ndarray] | None = None,
    title: str | None = None,
    colours: Colours | None = None,
    contours: bool = True,
    colorbar: bool = True,
    boreholes: "pd.DataFrame | None" = None,
) -> Axes:
    """Draw any grid as a map, with gaps hatched.

    Parameters
    ----------
    grid
        Its name is the title, and its ``units`` attribute labels the colour bar. If its ``kind``
        attribute is "ordinal" or "nominal", each class gets a colour.
    cave
        A shapely geometry, or an array of them, in the grid's CRS.
    stations
        Their x and y. Over 3,000 are not drawn.
    colours
        By default a ramp with robust limits, centred on zero if the values lie on both sides.
    contours
        Draw them, dashed below zero, unless the grid is too rough for them to be read.
    boreholes
        ``site.boreholes``: a table of name, x, y and result.
    title
        In place of the grid's name.
    colorbar
        Draw the colour bar.
    ax
        The axes to draw on. By default, those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        Those that were drawn on.

    Examples
    --------
    The frame runs along the cells' outer edges.

    >>> from matplotlib.figure import Figure
    >>> grid = xr.DataArray([[1.0, 2, 3], [4, 5, 6]], {"y": [15, 5], "x": [5, 15, 25]})
    >>> ax = anomaly_map(grid, ax=Figure().subplots())
    >>> np.array(ax.axis()).tolist()
    [0.0, 30.0, 0.0, 20.0]
    """
    ax = axes(ax, MAP)
    view = view_of(grid)
    colours = colours or colours_for(view)
    draw_frame(ax, Grid.of(grid))
    image = fill_map(
        ax, view, colours, contours=contours, stations=stations, cave=cave, boreholes=boreholes
    )
    if colorbar:
        colour_bar(ax, image, colours, view, {})
    # The frame of a tall site is narrower than its axes, and the north arrow stands beside it.
    frame = inches(ax)[1] / proportion(Grid.of(grid))
    entitle(ax, (grid.name or "") if title is None else title, frame)
    return ax


def caveness_map(
    caveness: xr.DataArray,
    *,
    ax: Axes | None = None,
    cave: Any = None,
    title: str | None = None,
    colorbar: bool = True,
    targets: "Sequence[Target]" = (),
    boreholes: "pd.DataFrame | None" = None,
    evidence: xr.DataArray | None = None,
) -> Axes:
    """Draw caveness on its fixed scale from 0 to 1, which is pale up to 0.5.

    Parameters
    ----------
    caveness
        The map, from 0 to 1.
    targets
        Clear ones are outlined, possible ones dashed and weak ones dotted in grey. Only those
        worth drilling get a drill point.
    evidence
        The map of that name. Ground where it is under 0.5 is stippled.
    ax, cave, title, colorbar, boreholes
        As for :func:`anomaly_map`.

    Returns
    -------
    matplotlib.axes.Axes
        Those that were drawn on.
    """
    ax = anomaly_map(
        caveness.assign_attrs(units="Caveness (a score, not a probability)"),
        ax=ax,
        cave=cave,
        title="Caveness" if title is None else title,
        colours=CAVENESS,
        contours=False,
        colorbar=colorbar,
        boreholes=boreholes,
    )
    if evidence is not None:
        draw_thin_evidence(ax, evidence)
    draw_targets(ax, targets)
    return ax


def decomposition(
    parts: xr.Dataset, *, ax: Sequence[Axes] | None = None, cave: Any = None
) -> np.ndarray:
    """Draw field, trend, signal and noise side by side.

    Signal and noise share a scale, so that their sizes can be compared.

    Parameters
    ----------
    parts
        From :func:`geokarst.signal.decompose`.
    ax
        Four axes.
    cave
        As for :func:`anomaly_map`.

    Returns
    -------
    numpy.ndarray
        The axes of field, trend, signal and noise.
    """
    panels = np.ravel(axes(None, (15, 3.8), columns=4) if ax is None else np.array(ax))
    if panels.size != 4:
        raise InputError(f"field, trend, signal and noise need 4 axes, not {panels.size}.")
    views = {name: view_of(parts[name]) for name in ("field", "trend", "signal", "noise")}
    whole = Ramp.fitted(views["field"].to_numpy())
    local = Ramp.fitted(views["signal"].to_numpy(), centred=True)
    for panel, (name, view) in zip(panels, views.items(), strict=True):
        anomaly_map(
            view,
            ax=panel,
            cave=cave,
            title=name.capitalize(),
            colours=whole if name in ("field", "trend") else local,
            contours=name in ("trend", "signal"),
        )
    return panels


def fill_map(
    ax: Axes,
    view: xr.DataArray,
    colours: Colours,
    *,
    contours: bool,
    stations: tuple[np.ndarray, np.ndarray] | None,
    cave: Any,
    boreholes: "pd.DataFrame | None",
) -> AxesImage:
    """Draw an overview and what lies over it, inside a frame that is already drawn."""
    values = view.to_numpy()
    west, south, east, north = Grid.of(view).bounds
    if isinstance(colours, Ramp):
        low, high = colours.low, colours.high
    else:
        values = colours.positions(values)
        low, high = -0.5, len(colours.codes) - 0.5
    image = ax.imshow(
        values,
        extent=(west, east, south, north),
        origin="upper",
        aspect=ax.get_aspect(),
        interpolation="none",
        interpolation_stage="data",
        cmap=colours.colour_map,
        vmin=low,
        vmax=high,
    )
    if contours and isinstance(colours, Ramp):
        draw_contours(ax, view, np.array(round_ticks((colours.low, colours.high), 10)))
    if stations is not None:
        draw_stations(ax, *stations)
    if cave is not None:
        draw_shapes(ax, cave)
    if boreholes is not None:
        draw_boreholes(ax, boreholes)
    return image


def colour_bar(
    ax: Axes, image: AxesImage, colours: Colours, view: xr.DataArray, bars: dict[str, Colorbar]
) -> Colorbar:
    """Draw an image's colour bar, pointed at each end that values go beyond.

    ``bars`` holds those already made for ``ax``, by their pointed ends, and gains a new one.
    """
    height = min(inches(ax)[1], inches(ax)[0] * proportion(Grid.of(view)))
    label = str(view.attrs.get("units") or "")
    ends = _ends(view.to_numpy(), colours) if isinstance(colours, Ramp) else "neither"
    if ends in bars:
        bars[ends].update_normal(image)
    else:
        share = max(0.5, 1 - 0.32 / height)  # the north arrow stands above it
        beside = blended_transform_factory(points_from(ax, 1, 0), ax.transAxes)
        cax = ax.inset_axes((8, 0, 10, share), transform=beside)
        bars[ends] = ax.figure.colorbar(image, cax, extend=ends)
        cax.xaxis.set_visible(False)
        cax.tick_params(labelsize=SMALL, length=2, pad=2)
    bar = bars[ends]
    if isinstance(colours, Ramp):
        bar.set_ticks(round_ticks((colours.low, colours.high), 8 if height > 2 else 4))
        bar.formatter = ScalarFormatter(useOffset=False)
        bar.formatter.set_powerlimits((-5, 8))
    else:
        label = "" if colours.names else label or "Class"
        shown = range(0, len(colours.codes), 1 + int(len(colours.codes) / (5 * height)))
        lines = 2 if len(colours.codes) < 2.5 * height else 1
        names = [fitted(name, 0.85, SMALL, lines) for name in colours.labels]
        bar.set_ticks(shown, labels=[names[i] for i in shown], **TEXT)
    bar.set_label(fitted(label, height, SMALL, lines=2), **TEXT)
    return bar


def _ends(values: np.ndarray, ramp: Ramp) -> Literal["neither", "min", "max", "both"]:
    if (values < ramp.low).any():
        return "both" if (values > ramp.high).any() else "min"
    return "max" if (values > ramp.high).any() else "neither"
