"""What is drawn on every map of one result, gathered once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from geokarst._core.grid import Grid, metres_per_unit
from geokarst.export.palettes import Picture
from geokarst.export.route import Route, find_route
from geokarst.plot.views import values_at, view_of
from geokarst.survey.settings import deciding, sources_of
from geokarst.survey.site import Site
from geokarst.targets import Target
from geokarst.targets.table import THIN

ROUTE_POINTS = 20_000
"""As many stations or cells as it takes to find a corridor's centreline."""


@dataclass(frozen=True)
class Scene:
    """A site with its pictures and targets.

    Attributes
    ----------
    pictures
        By the stem of the raster.
    maps
        Caveness and the rasters beside it; None after ``process``.
    half_widths
        The tolerance of each layer that has one.
    """

    site: Site
    pictures: Mapping[str, Picture]
    targets: Sequence[Target] = ()
    maps: xr.Dataset | None = None
    half_widths: Mapping[str, xr.DataArray] = field(default_factory=dict)

    @cached_property
    def grid(self) -> Grid:
        return self.site.grid

    @cached_property
    def metres(self) -> float:
        """The length of one unit of the site's coordinates."""
        return metres_per_unit(self.grid.crs)

    @property
    def north(self) -> str:
        """The letter on the arrow. A local grid's y axis need not point north."""
        return "N" if self.grid.crs else "y"

    @property
    def cave(self) -> np.ndarray | None:
        return self.site.cave.geometries if self.site.cave else None

    @cached_property
    def holes(self) -> list[Any]:
        """The boreholes, as named tuples."""
        return [] if self.site.boreholes is None else list(self.site.boreholes.itertuples())

    @cached_property
    def evidence(self) -> xr.DataArray | None:
        """An overview of the share of the evidence that was measured, if it is thin anywhere."""
        if self.maps is None or "evidence" not in self.maps:
            return None
        view = view_of(self.maps["evidence"])
        return view if (view.to_numpy() < THIN).any() else None

    @cached_property
    def surveyed_layers(self) -> list[str]:
        """The measured layers that say which ground was surveyed."""
        return deciding(self.site.settings, sources_of(self.site.settings))

    @cached_property
    def route(self) -> Route | None:
        """The centreline, if the site is a corridor or a single line."""
        random = np.random.default_rng(0)
        footprints = []
        share = ROUTE_POINTS // len(self.surveyed_layers)
        for name in self.surveyed_layers:
            x, y = self._footprint(name)
            chosen = random.choice(x.size, min(x.size, share), replace=False)
            footprints.append((x[chosen], y[chosen]))
        x, y = np.concatenate(footprints, axis=1)
        return find_route(x, y, self.metres)

    @property
    def line(self) -> Route | None:
        """The route, if the site is a single line."""
        return self.route if self.route and not self.route.width else None

    def along_line(self, picture: Picture) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the chainages, values and errors of a raster on a site that is a single line.

        They are taken at the stations, or cell by cell if there are none.
        """
        assert self.line
        x, y = self.stations(picture.raster.layer)
        if not x.size:
            cells = round(self.line.length / min(self.grid.spacing))
            x, y = self.line.place(np.linspace(0, self.line.length, min(cells + 1, ROUTE_POINTS)))
        table = self.site.readings.get(picture.raster.layer)
        errors = np.full(x.size, np.nan) if table is None else table["error"].to_numpy()
        along, _ = self.line.locate(x, y)
        order = np.argsort(along)
        return along[order], values_at(picture.grid, x, y)[order], errors[order]

    def stations(self, layer: str = "") -> tuple[np.ndarray, np.ndarray]:
        """Return where a layer was read; with no name, the surveyed layer with fewest stations."""
        names = [layer] if layer else self.surveyed_layers
        tables = [self.site.readings[name] for name in names if name in self.site.readings]
        if not tables:
            return np.empty(0), np.empty(0)
        fewest = min(tables, key=len)
        return fewest["x"].to_numpy(), fewest["y"].to_numpy()

    def picture_of(self, layer: str, *, unfiltered: bool = False) -> Picture:
        """Return a layer's anomaly, or its residual if that is asked for and it has one."""
        found = [picture for picture in self.pictures.values() if picture.raster.layer == layer]
        return found[-1 if unfiltered else 0]

    def _footprint(self, layer: str) -> tuple[np.ndarray, np.ndarray]:
        if layer in self.site.readings:
            return self.stations(layer)
        view = self.picture_of(layer).view
        rows, columns = np.nonzero(np.isfinite(view.to_numpy()))
        grid = Grid.of(view)
        return grid.x[columns], grid.y[rows]
