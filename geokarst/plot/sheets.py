"""Pages of panels for the commands: laid out once, in inches, and saved without pyplot."""

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from geokarst._core.grid import Grid
from geokarst.plot.frame import proportion

DPI = 150
Margins = tuple[float, float, float, float]
"""Inches to the left of, below, to the right of and above each panel."""
MAP_MARGINS = (0.5, 0.55, 1.15, 0.45)
CHART_MARGINS = (0.55, 0.5, 0.15, 0.42)


@contextmanager
def house_style() -> Iterator[None]:
    """Draw with Matplotlib's defaults, which the fixed layouts rely on, whatever the user's are."""
    # Setting the backend would import pyplot.
    style: Any = {name: value for name, value in mpl.rcParamsDefault.items() if name != "backend"}
    # Hinting is slow, and does not show at this resolution.
    style |= {"text.hinting": "no_hinting", "pdf.fonttype": 42}
    with mpl.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def sheet(
    count: int,
    columns: int,
    panel: tuple[float, float],
    margins: Margins = CHART_MARGINS,
    *,
    above: float = 0,
    below: float = 0,
) -> tuple[Figure, list[Axes]]:
    """Return a figure and its panels, row by row, with room for notes above and below."""
    left, bottom, right, top = margins
    across = left + panel[0] + right
    down = bottom + panel[1] + top
    width = across * columns
    height = down * math.ceil(count / columns) + above + below
    figure = Figure((width, height), DPI)
    panels = []
    for row, column in (divmod(i, columns) for i in range(count)):
        x = column * across + left
        y = height - above - (row + 1) * down + bottom
        panels.append(figure.add_axes((x / width, y / height, panel[0] / width, panel[1] / height)))
    return figure, panels


def map_panel(grids: Sequence[Grid], width: float, height: float) -> tuple[float, float]:
    """Return the smallest panel that shows each grid as large as it can be within a size."""
    shapes = [proportion(grid) for grid in grids]
    return min(width, height / min(shapes)), min(height, width * max(shapes))


def save(figure: Figure, path: Path) -> None:
    """Write a figure in the format that its suffix names."""
    if path.suffix.lower() == ".png":
        path.write_bytes(as_png(figure))
    else:
        figure.savefig(path)


def as_png(picture: Figure | Image.Image) -> bytes:
    """Return a figure, or its pixels, as a PNG file that is quick rather than small."""
    if isinstance(picture, Figure):
        canvas = FigureCanvasAgg(picture)
        canvas.draw()
        picture = pixels_of(canvas)
    file = io.BytesIO()
    picture.save(file, "PNG", compress_level=1, dpi=(DPI, DPI))
    return file.getvalue()


def pixels_of(canvas: FigureCanvasAgg) -> Image.Image:
    """Return a copy of what is on a canvas."""
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
