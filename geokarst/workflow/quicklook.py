"""A quick map of any grids and station tables, as they are."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from rasterio.crs import CRS

from geokarst._core.crs import parse_crs
from geokarst._core.errors import InputError, about
from geokarst._core.files import replacing
from geokarst._core.grid import Grid
from geokarst.plot import anomaly_map, profile, sheets
from geokarst.plot.views import view_of
from geokarst.survey.readers import formats, grids

FORMATS = (".png", ".svg", ".pdf")
MOST_MAPS = 36
MARGINS = (0.8, 0.55, 1.15, 0.45)


@dataclass(frozen=True)
class _Panel:
    view: xr.DataArray
    title: str
    stations: tuple[np.ndarray, np.ndarray] | None = None


def quicklook(
    files: Sequence[str | os.PathLike[str]],
    out: str | os.PathLike[str],
    *,
    value: str | None = None,
    x: str | None = None,
    y: str | None = None,
    crs: str | None = None,
    cave: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> None:
    """Draw one map for each band or column of readings in ``files``, and save them as ``out``.

    A single row or column of cells is drawn as a profile.

    Parameters
    ----------
    out
        A PNG, SVG or PDF file. It is never one of the inputs.
    value
        The only band or column to draw.
    x, y
        The coordinate columns of tables, where their names do not tell.
    crs
        For the files that carry none.
    cave
        An outline to draw on every map.
    """
    paths = [Path(file).expanduser() for file in files]
    out = Path(out).expanduser()
    if out.suffix.lower() not in FORMATS or out.is_dir():
        raise InputError(f"{out}: name a picture that ends in .png, .svg or .pdf.")
    if out.exists():
        inputs = [*paths, Path(cave).expanduser()] if cave else [*paths]
        inputs += [f for path in inputs if formats.is_grid(path) for f in formats.companions(path)]
        if any(path.exists() and path.samefile(out) for path in inputs):
            raise InputError(f"{out} is one of the files to draw. Choose another name.")
    default_crs = None if crs is None else parse_crs(crs)

    def panels_of(path: Path) -> Iterator[_Panel]:
        if path.is_file() and not formats.is_grid(path):
            return _columns(path, value, x, y, default_crs)
        return _bands(path, value, default_crs)

    with replacing(out, overwrite=overwrite) as draft, sheets.house_style():
        panels = list(islice(chain.from_iterable(map(panels_of, paths)), MOST_MAPS + 1))
        if len(panels) > MOST_MAPS:
            raise InputError(
                f"One picture holds up to {MOST_MAPS} maps. Name fewer files, or choose "
                "a column or band with --value."
            )
        side = 5.5 if len(panels) == 1 else 3.6
        size = sheets.map_panel([Grid.of(panel.view) for panel in panels], side, side)
        across = len(panels) if len(panels) <= 3 else math.ceil(math.sqrt(len(panels)))
        figure, axes = sheets.sheet(len(panels), across, size, MARGINS)
        for panel, ax in zip(panels, axes, strict=True):
            _draw(panel, ax, cave, default_crs)
        sheets.save(figure, draft)


def _draw(panel: _Panel, ax: Axes, cave: str | os.PathLike[str] | None, crs: CRS | None) -> None:
    grid = Grid.of(panel.view)
    if min(grid.shape) == 1:
        south_west = grid.x[0], grid.y[-1]
        north_east = grid.x[-1], grid.y[0]
        profile(panel.view, south_west, north_east, ax=ax, title=panel.title)
        return
    shapes = None
    if cave:
        from geokarst.survey.labels.outlines import open_outline

        shapes = open_outline(cave, grid, crs=crs, purpose="cave").geometries
    anomaly_map(panel.view, ax=ax, cave=shapes, stations=panel.stations, title=panel.title)


def _bands(path: Path, value: str | None, crs: CRS | None) -> Iterator[_Panel]:
    with about(str(path)):
        names = formats.band_names(path)
    chosen: list[int | str] = [value] if value else [*range(1, len(names) + 1)]
    for band in chosen:
        name = names[band - 1] if isinstance(band, int) else band
        title = f"{path.name}: {name}" if len(names) > 1 else path.name
        yield _Panel(view_of(grids.open_grid(path, band=band, crs=crs)), title)


def _columns(
    path: Path, value: str | None, x: str | None, y: str | None, crs: CRS | None
) -> Iterator[_Panel]:
    # A picture of grids alone is spared these imports.
    from geokarst._core.readings import in_crs
    from geokarst.survey.gridding.cells import grid_stations
    from geokarst.survey.gridding.merging import merge_readings
    from geokarst.survey.readers.table_readings import given_crs, table_readings
    from geokarst.survey.readers.tabular import columns, tables
    from geokarst.survey.readers.tabular.names import split_units

    table = tables.read_table(path)
    with about(path.name):
        axes = columns.find_axes(table, x, y)
        chosen = [name for name in columns.value_columns(table) if name not in (axes.x, axes.y)]
        if value or not chosen:
            chosen = [columns.find_value(table, axes, value, None)]
        for column in chosen:
            readings = table_readings(table, {"x": x, "y": y, "value": column})
            readings = given_crs(readings, readings.attrs["crs"] or crs)
            gridded = grid_stations(merge_readings(readings))
            stations = in_crs(gridded.stations, Grid.of(gridded.layer).crs)
            places = stations["x"].to_numpy(), stations["y"].to_numpy()
            yield _Panel(view_of(gridded.layer), f"{path.name}: {split_units(column)[0]}", places)
