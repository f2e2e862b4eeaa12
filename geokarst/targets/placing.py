"""Set targets in their site: on the globe, against known cave, and on the measured layers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely
import xarray as xr
from rasterio import warp

from geokarst._core.grid import Grid, metres_per_unit
from geokarst._core.tiling import tiles
from geokarst._core.tiling.summary import overview
from geokarst.survey.settings import sources_of
from geokarst.survey.site import Site
from geokarst.targets.table import THIN, Status, Target, ranked

NEAR_CELLS = 2
"""A drill point within this many cells of known cave would tell nothing new."""


def locate(
    targets: Sequence[Target], site: Site, *, maps: xr.Dataset | None = None, status: bool = True
) -> list[Target]:
    """Return targets ranked, with their longitude, latitude, support and distance to cave.

    Parameters
    ----------
    maps
        Also take the uncertainty from these, and whether the evidence is thin.
    status
        Also decide which are known. A target whose outline meets known cave is ``known`` if its
        drill point lies within two cells of that cave, and else a ``continuation``.
    """
    if not targets:
        return []
    grid = site.grid
    x = np.array([target.x for target in targets])
    y = np.array([target.y for target in targets])
    cells = cells_at(grid, targets)
    layers = [site.survey.variables[name] for name in sources_of(site.settings)]
    fields = {"support": np.isfinite(tiles.gather(layers, *cells)).sum(axis=0).tolist()}
    if maps is not None and {"uncertainty", "evidence"} <= set(maps):
        spreads, evidence = tiles.gather([maps["uncertainty"], maps["evidence"]], *cells)
        fields["uncertainty"] = [spread if spread >= 0 else None for spread in spreads.tolist()]
        fields["thin_evidence"] = (evidence < THIN).tolist()
    if grid.crs and grid.crs.is_projected:
        fields["longitude"], fields["latitude"] = warp.transform(grid.crs, "EPSG:4326", x, y)
    if site.cave is not None:
        tree = shapely.STRtree(_known_cave(site))
        _, distances = tree.query_nearest(
            shapely.points(x, y), return_distance=True, all_matches=False
        )
        fields["distance_to_cave_m"] = (distances * metres_per_unit(grid.crs)).tolist()
        if status:
            fields["status"] = [
                _status(target, distance, tree, np.sqrt(grid.dx * grid.dy))
                for target, distance in zip(targets, distances, strict=True)
            ]
    return ranked(
        replace(target, **{name: values[index] for name, values in fields.items()})
        for index, target in enumerate(targets)
    )


def cells_at(grid: Grid, targets: Sequence[Target]) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and column of each target's drill point."""
    x, y = np.array([[target.x, target.y] for target in targets]).reshape(-1, 2).T
    rows = np.clip((grid.north - y) // grid.dy, 0, grid.shape[0] - 1)
    columns = np.clip((x - grid.west) // grid.dx, 0, grid.shape[1] - 1)
    return rows.astype(int), columns.astype(int)


def _status(target: Target, distance: float, cave: shapely.STRtree, cell: float) -> Status:
    if not cave.query(target.outline, "dwithin", cell / 2).size:
        return "new"
    return "known" if distance <= NEAR_CELLS * cell else "continuation"


def _known_cave(site: Site) -> np.ndarray:
    """Return the known cave's shapes or, if it has none, the centres of its cells."""
    assert site.cave is not None
    if site.cave.geometries is not None:
        return site.cave.geometries
    cells = overview(site.cave.cells, peaks=True)
    rows, columns = np.nonzero(cells.to_numpy() > 0)
    return shapely.points(cells["x"].to_numpy()[columns], cells["y"].to_numpy()[rows])
