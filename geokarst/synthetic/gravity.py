"""A synthetic microgravity and conductivity plot, with no known cave.

Nothing here was measured, and no part of it shares its physics with the scan's templates:

- the rockhead is a fractal surface under about 3 m of soil. The soil's thickness is log-normal,
  so it has deep pockets and no matching peaks. Its gravity is that of prisms;
- a void is a triaxial ellipsoid at any azimuth, which gives 25 to 60 µGal if air-filled;
- conductivity saturates with the soil's thickness, and also follows its patchy clay content;
- gravity has a regional slope, and 4 µGal of reading noise.
"""

import math
from dataclasses import dataclass

import numpy as np
import xarray as xr
from rasterio.crs import CRS
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.signal import fftconvolve

from geokarst._core.grid import Grid

G = 6.6743e-3
"""In µGal, for kilograms and metres."""
ROCK = 2400.0
SOIL = 1800.0
FILLS = {"air": 0.0, "water": 1000.0, "clay": 1800.0}
SPACING = 5.0
READING_NOISE = 4.0
_CELL = 2.5
_MARGIN = 40.0
_ORIGIN = (420_000.0, 2_510_000.0)


@dataclass(frozen=True)
class Void:
    """An ellipsoid with one upright axis, which comes last. Lengths are in metres."""

    x: float
    y: float
    depth: float
    semi_axes: tuple[float, float, float]
    azimuth: float = 0.0

    @property
    def radius(self) -> float:
        """That of a sphere of the same volume."""
        return math.prod(self.semi_axes) ** (1 / 3)

    @property
    def volume(self) -> float:
        return 4 / 3 * math.pi * self.radius**3

    def gravity(self, x: np.ndarray, y: np.ndarray, contrast: float = -ROCK) -> np.ndarray:
        """Return its anomaly in µGal at the surface, by quadrature over its volume."""
        nodes, weights = np.polynomial.legendre.leggauss(6)
        radii = (nodes + 1) / 2
        turns = np.arange(12) * np.pi / 6
        shares = np.outer(weights * radii**2, weights).repeat(turns.size)
        radius, up, turn = (a.ravel() for a in np.meshgrid(radii, nodes, turns, indexing="ij"))
        across = radius * np.sqrt(1 - up**2)
        level = self.semi_axes[0] * np.cos(turn) + 1j * self.semi_axes[1] * np.sin(turn)
        level *= across * 1j * np.exp(-1j * math.radians(self.azimuth))
        depths = self.depth + self.semi_axes[2] * radius * up
        total = np.zeros(np.shape(x))
        for offset, depth, share in zip(level, depths, shares / shares.sum(), strict=True):
            squared = (x - self.x - offset.real) ** 2 + (y - self.y - offset.imag) ** 2 + depth**2
            total += share * depth / squared**1.5
        return G * contrast * self.volume * total


@dataclass(frozen=True)
class GravityPlot:
    """Readings of ``gravity`` and ``conductivity``, and the ground that made them.

    Attributes
    ----------
    soil
        Its thickness in metres at each station.
    """

    survey: xr.Dataset
    voids: tuple[Void, ...]
    soil: xr.DataArray


def make_plot(
    seed: int = 0,
    *,
    voids: int = 1,
    fill: str = "air",
    shape: tuple[int, int] = (21, 25),
    mound: float = 0.0,
    rockhead: str = "pocketed",
) -> GravityPlot:
    """Return the synthetic gravity plot that ``seed`` stands for.

    Parameters
    ----------
    seed
        One seed has the same ground and noise, whatever the voids.
    voids
        How many to bury, at least 25 m apart.
    fill
        "air", "water" or "clay". The voids' sizes do not depend on it.
    shape
        Rows and columns of stations, 5 m apart. A single row passes over the voids.
    mound
        The height in metres of a heap of soil, which the Bouguer correction took for rock.
        It adds the layer ``topography``.
    rockhead
        "pocketed" is fractal up to wavelengths of 25 m, so its hollows are as wide as a void's
        anomaly. "rolling" is fractal at every wavelength, and far rougher where the soil is thick.

    Returns
    -------
    The readings and the truth.

    Examples
    --------
    >>> plot = make_plot(3)
    >>> plot.survey["gravity"].shape, len(plot.voids)
    ((21, 25), 1)
    """
    ground = np.random.default_rng([seed, 0])
    burial = np.random.default_rng([seed, 1])
    north = _ORIGIN[1] + (shape[0] - 0.5) * SPACING
    grid = Grid(_ORIGIN[0] - SPACING / 2, north, SPACING, SPACING, shape, CRS.from_epsg(32617))
    x, y = np.meshgrid(grid.x, grid.y)
    cells = np.array([y[0, 0] - y + _MARGIN, x - x[0, 0] + _MARGIN]) / _CELL
    fine = tuple(int((size - 1) * SPACING / _CELL + 2 * _MARGIN / _CELL + 1) for size in shape)

    def at_stations(values: np.ndarray) -> np.ndarray:
        return map_coordinates(values, cells, order=1)

    soil = np.minimum(3 * np.exp(ground.uniform(0.2, 0.45) * _fractal(ground, fine, rockhead)), 20)
    slope = ground.normal(0, 0.2, 2)
    gravity = at_stations(soil_gravity(soil, _CELL)) + ground.normal(0, READING_NOISE, shape)
    gravity += slope[0] * (x - x.mean()) + slope[1] * (y - y.mean())
    # The coils see the ground for a few metres around, and less of it the deeper it lies.
    sensed = gaussian_filter(1 - 1 / np.hypot(1, soil / 3), 1.5 / _CELL)
    clay = np.exp(ground.uniform(0.05, 0.25) * _fractal(ground, fine, rockhead))
    conductivity = 2 + at_stations(60 * clay * sensed) + ground.normal(0, 0.5, shape)
    buried = _bury(burial, voids, x, y)
    for void in buried:
        gravity += void.gravity(x, y, FILLS[fill] - ROCK)
    layers = {"gravity": (gravity - np.median(gravity), "µGal")}
    layers["conductivity"] = (conductivity, "mS/m")
    if mound:
        centre = _place(ground, x, y)
        height = mound * np.exp(-((x - centre[0]) ** 2 + (y - centre[1]) ** 2) / (2 * 8.0**2))
        layers["gravity"] = (layers["gravity"][0] + 2 * np.pi * G * (SOIL - ROCK) * height, "µGal")
        layers["topography"] = (40 + height + ground.normal(0, 0.01, shape), "m")
    survey = xr.Dataset(
        {name: grid.wrap(v.round(2), attrs={"units": u}) for name, (v, u) in layers.items()},
        attrs={"title": f"Synthetic gravity plot, seed {seed}"},
    )
    return GravityPlot(survey, buried, grid.wrap(at_stations(soil), attrs={"units": "m"}))


def soil_gravity(thickness: np.ndarray, cell: float) -> np.ndarray:
    """Return the anomaly in µGal of a soil's departures from its mean thickness.

    Each cell is a column of prisms a quarter of a metre tall, and is observed at its top.
    """
    step = 0.25
    mean = thickness.mean()
    reach = min(max(thickness.shape), 80)
    corners = (np.arange(-reach, reach + 2) - 0.5) * cell
    east, north = np.meshgrid(corners, corners)

    def down_to(depth: float) -> np.ndarray:
        """Nagy's formula for the prisms that have their top or base at a depth."""
        distance = np.sqrt(east**2 + north**2 + depth**2)
        terms = east * np.log(north + distance) + north * np.log(east + distance)
        terms -= depth * np.arctan2(east * north, depth * distance)
        return -np.diff(np.diff(terms, axis=0), axis=1)

    total = np.zeros(thickness.shape)
    for top in np.arange(0, thickness.max(), step):
        filled = np.clip((thickness - top) / step, 0, 1) - np.clip((mean - top) / step, 0, 1)
        total += fftconvolve(filled, down_to(top + step) - down_to(top), mode="same")
    return G * (SOIL - ROCK) * total


def _fractal(random: np.random.Generator, shape: tuple[int, ...], rockhead: str) -> np.ndarray:
    """Return a surface of about unit variance, whose power falls about as wavenumber cubed."""
    size = [2 * length for length in shape]
    wavenumber = np.hypot(np.fft.fftfreq(size[0], _CELL)[:, None], np.fft.rfftfreq(size[1], _CELL))
    rolling = {"pocketed": False, "rolling": True}[rockhead]
    if rolling:
        amplitude = np.where(wavenumber > 0, wavenumber, np.inf) ** -1.6
    else:
        amplitude = (wavenumber**2 + 25.0**-2) ** -0.75
    surface = np.fft.irfft2(np.fft.rfft2(random.normal(size=size)) * amplitude, size)
    surface = (surface / surface.std())[: shape[0], : shape[1]]
    return 0.85 * (surface - surface.mean()) if rolling else surface


def _place(random: np.random.Generator, x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Return a place at least 15 m inside the stations, or on their line."""
    east, north = (
        axis.mean() + random.uniform(-1, 1) * max(np.ptp(axis) / 2 - 15, 0) for axis in (x, y)
    )
    return float(east), float(north)


def _bury(
    random: np.random.Generator, count: int, x: np.ndarray, y: np.ndarray
) -> tuple[Void, ...]:
    voids: list[Void] = []
    for _ in range(1000 * count):
        east, north = _place(random, x, y)
        depth = random.uniform(6, 16)
        peak = random.uniform(25, 60)
        ratios = np.exp(random.uniform(-0.3, 0.3, 3))
        radius = (peak * depth**2 / (4 / 3 * math.pi * G * ROCK)) ** (1 / 3)
        long, wide, tall = (radius * ratios / ratios.prod() ** (1 / 3)).tolist()
        apart = all(math.hypot(east - void.x, north - void.y) >= 25 for void in voids)
        if apart and tall < depth - 1:
            voids.append(Void(east, north, depth, (long, wide, tall), random.uniform(0, 180)))
        if len(voids) == count:
            break
    if len(voids) < count:
        raise ValueError(f"{count} voids do not fit 25 m apart on this plot. Give a larger shape.")
    return tuple(voids)
