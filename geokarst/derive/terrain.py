"""The shape of the ground around each cell of a DEM.

Gaps stay gaps. Cells at an edge or beside a gap take their value from the neighbours they have.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import xarray as xr

from geokarst._core.crs import ground_spacing
from geokarst._core.grid import SAME_PLACE, Grid
from geokarst._core.heights import metres_per_height
from geokarst.derive.layout import check_length, check_reach, derived


def slope(dem: xr.DataArray, *, radius: float | None = None) -> xr.DataArray:
    """Return the slope in degrees, by Horn's method on the 3 × 3 cells around each cell.

    Parameters
    ----------
    dem
        Heights, in the unit that ``attrs["units"]`` names; by default metres.
    radius
        Smooth the DEM over this many metres first, as :func:`relative_height` does.

    Returns
    -------
    xarray.DataArray
        From 0 to 90 degrees.

    References
    ----------
    Horn (1981), Hill shading and the reflectance map, Proceedings of the IEEE 69, 14–47.

    Examples
    --------
    >>> ramp = Grid(0, 20, 10, 10, (2, 3)).wrap(np.array([[0.0, 10, 20], [0, 10, 20]]))
    >>> slope(ramp).to_numpy().round(6).tolist()
    [[45.0, 45.0, 45.0], [45.0, 45.0, 45.0]]
    """
    dx, dy = np.divide(ground_spacing(Grid.of(dem)), metres_per_height(dem))

    def step(z: np.ndarray) -> np.ndarray:
        squared = _either((_rise(z) / dx) ** 2, (_rise(z.T).T / dy) ** 2)
        return np.degrees(np.arctan(np.sqrt(squared)))

    return _on_surface(step, dem, 1, radius, name="slope")


def curvature(dem: xr.DataArray, *, radius: float | None = None) -> xr.DataArray:
    """Return ``−(∂²z/∂x² + ∂²z/∂y²)``: negative in hollows, positive on knolls.

    Parameters
    ----------
    dem, radius
        As for :func:`slope`.

    Returns
    -------
    xarray.DataArray
        In 1/m.

    Examples
    --------
    >>> gully = Grid(0, 10, 10, 10, (1, 3)).wrap(np.array([[5.0, 0, 5]]))
    >>> curvature(gully)[0, 1].item()  # −(5 − 2 × 0 + 5) / 10²
    -0.1
    """
    dx, dy = ground_spacing(Grid.of(dem))
    metres = metres_per_height(dem)

    def step(z: np.ndarray) -> np.ndarray:
        return -metres * _either(_bend(z) / dx**2, _bend(z.T).T / dy**2)

    return _on_surface(step, dem, 2, radius, name="curvature")


def relative_height(dem: xr.DataArray, *, radius: float) -> xr.DataArray:
    """Return the height above the mean of the cells within ``radius`` metres.

    Where an edge or a gap cuts the disc, the plane fitted to its measured cells stands in for the
    mean, so an even hillside gives zero everywhere.

    Parameters
    ----------
    dem
        Heights.
    radius
        In metres, from one cell to 1,024 cells.

    Returns
    -------
    xarray.DataArray
        In the DEM's units; negative in hollows.

    Examples
    --------
    >>> pit = Grid(0, 30, 10, 10, (3, 3)).wrap(np.array([[9.0, 9, 9], [9, 4, 9], [9, 9, 9]]))
    >>> relative_height(pit, radius=10)[1, 1].item()  # 4 − (4 × 9 + 4) / 5
    -4.0
    """
    step, halo = _above_surroundings(dem, radius)
    return derived(step, dem, name="relative_height", halo=halo)


def roughness(dem: xr.DataArray, *, radius: float | None = None) -> xr.DataArray:
    """Return the highest minus the lowest measured height near each cell.

    Parameters
    ----------
    dem
        Heights.
    radius
        Look this many metres east, west, north and south, instead of at the 3 × 3 cells.

    Returns
    -------
    xarray.DataArray
        In the DEM's units.

    Examples
    --------
    >>> steps = Grid(0, 10, 10, 10, (1, 4)).wrap(np.array([[1.0, 1, 3, 8]]))
    >>> roughness(steps).to_numpy().tolist()
    [[0.0, 2.0, 7.0, 5.0]]
    """
    from scipy.ndimage import maximum_filter, minimum_filter

    down, across = (1, 1) if radius is None else _reach(dem, radius)
    size = 2 * down + 1, 2 * across + 1

    def step(z: np.ndarray) -> np.ndarray:
        gap = np.isnan(z)
        highest = maximum_filter(np.where(gap, -np.inf, z), size)
        lowest = minimum_filter(np.where(gap, np.inf, z), size)
        spread = np.where(gap, np.nan, highest - lowest)
        return spread[down : z.shape[0] - down, across : z.shape[1] - across]

    return derived(step, dem, name="roughness", halo=(down, across))


Step = Callable[[np.ndarray], np.ndarray]


def _reach(dem: xr.DataArray, radius: float) -> tuple[int, int]:
    dx, dy = ground_spacing(Grid.of(dem))
    check_length("radius", radius, least=min(dx, dy), of="one cell")
    check_reach("radius", radius, radius / min(dx, dy))
    return int(radius / dy + SAME_PLACE), int(radius / dx + SAME_PLACE)


def _above_surroundings(dem: xr.DataArray, radius: float) -> tuple[Step, tuple[int, int]]:
    from geokarst.derive.planes import above_plane

    down, across = _reach(dem, radius)
    dx, dy = ground_spacing(Grid.of(dem))
    chords = np.sqrt(np.maximum(radius**2 - (np.arange(-down, down + 1) * dy) ** 2, 0))
    spans = np.minimum(chords / dx + SAME_PLACE, across).astype(np.int64)
    return partial(above_plane, spans=spans), (down, int(spans.max()))


def _on_surface(
    step: Step, dem: xr.DataArray, reach: int, radius: float | None, *, name: str
) -> xr.DataArray:
    """Apply a step that looks ``reach`` cells away to the DEM, smoothed if there is a radius."""
    above, (down, across) = (
        _above_surroundings(dem, radius) if radius is not None else (None, (0, 0))
    )

    def run(block: np.ndarray) -> np.ndarray:
        z = block[down : block.shape[0] - down, across : block.shape[1] - across]
        result = step(z - above(block) if above else z)
        return np.where(np.isnan(z[reach:-reach, reach:-reach]), np.nan, result)

    halo = down + reach, across + reach
    return derived(run, dem, name=name, halo=halo)


def _rise(z: np.ndarray) -> np.ndarray:
    """Return the mean of the six steps from column to column, the middle row's counting twice.

    With all six, that is Horn's formula.
    """
    steps = np.diff(z)
    missing = np.isnan(steps)
    steps[missing] = 0
    pairs = (a[:, :-1] + a[:, 1:] for a in (steps, (~missing).astype(np.int8)))
    total, count = (a[:-2] + a[2:] + 2 * a[1:-1] for a in pairs)
    with np.errstate(invalid="ignore"):
        return total / count


def _bend(z: np.ndarray) -> np.ndarray:
    """Return the second difference along rows, or beside a gap that of the next cell."""
    bends = np.diff(z[2:-2], 2)
    return np.where(np.isnan(bends[:, 1:-1]), np.fmax(bends[:, :-2], bends[:, 2:]), bends[:, 1:-1])


def _either(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return ``a + b``, or just the one that is known."""
    return np.where(np.isnan(a), b, np.where(np.isnan(b), a, a + b))
