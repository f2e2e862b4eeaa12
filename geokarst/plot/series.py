"""Many maps of one grid. Their frame is drawn once, which halves the time that each takes."""

from typing import Any

import xarray as xr
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colorbar import Colorbar
from PIL.Image import Image

from geokarst._core.grid import Grid
from geokarst.plot import sheets
from geokarst.plot.colours import Colours
from geokarst.plot.frame import draw_frame
from geokarst.plot.maps import colour_bar, fill_map
from geokarst.plot.text import SMALL, TEXT, entitle, fitted


class MapSeries:
    """A sheet with the frame of a grid, on which one map after another is drawn.

    Parameters
    ----------
    panel
        The frame's width and height, in inches.
    """

    @sheets.house_style()
    def __init__(self, grid: Grid, panel: tuple[float, float]) -> None:
        self._arguments = grid, panel
        figure, (self._ax,) = sheets.sheet(1, 1, panel, sheets.MAP_MARGINS, below=0.35)
        draw_frame(self._ax, grid)
        self._width = panel[0] + 1.1
        inches = figure.dpi_scale_trans
        self._note = figure.text(0.5, 0.35, "", transform=inches, va="top", color="0.3", **TEXT)
        self._canvas = FigureCanvasAgg(figure)
        self._canvas.draw()
        self._blank = self._canvas.copy_from_bbox(figure.bbox)
        self._bars: dict[str, Colorbar] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process draws a frame of its own.
        return MapSeries, self._arguments

    def render(
        self, view: xr.DataArray, colours: Colours, title: str, note: str, **over: Any
    ) -> Image:
        """Return a map of an overview, with ``over`` as for :func:`geokarst.plot.maps.fill_map`."""
        ax = self._ax
        frame = set(ax.get_children())
        image = fill_map(ax, view, colours, **over)
        added = [artist for artist in ax.get_children() if artist not in frame]
        bar = colour_bar(ax, image, colours, view, self._bars)
        entitle(ax, title)
        self._note.set_text(fitted(note, self._width, SMALL, lines=2))
        self._canvas.restore_region(self._blank)
        layered = sorted([*added, *ax.spines.values()], key=lambda artist: artist.get_zorder())
        for artist in (*layered, bar.ax, ax.title, self._note):
            artist.draw(self._canvas.get_renderer())
        for artist in added:
            artist.remove()
        return sheets.pixels_of(self._canvas)
