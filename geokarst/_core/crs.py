"""Name, parse and convert between coordinate reference systems."""

import math
import re
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from rasterio import Env
from rasterio.crs import CRS
from rasterio.errors import CRSError

from geokarst._core.errors import InputError
from geokarst._core.grid import Bounds, Grid, metres_per_unit

if TYPE_CHECKING:
    import pyproj

WGS84_POLAR_RADIUS = 6_356_752.314
SMALL_SHIFT = 5
"""Metres between datums that no survey's positions would show."""
SCALE_ERROR = 0.02
"""A CRS whose lengths are this near to the ground's is taken as true to scale."""

try:
    with Env():
        LONGITUDE_LATITUDE = CRS.from_epsg(4326)
except CRSError:
    raise InputError(
        "PROJ cannot read its table of CRSs. If QGIS or PostGIS has set PROJ_LIB or PROJ_DATA, "
        "remove it from os.environ before rasterio is imported."
    ) from None


def parse_crs(crs: str | int | CRS) -> CRS:
    """Return the CRS that a user names."""
    try:
        with Env():  # keeps GDAL from printing its own complaint
            return CRS.from_user_input(int(crs) if str(crs).isdecimal() else crs)
    except ValueError:
        raise InputError(f'{crs!r} is not a known CRS. Write a code like "EPSG:32617".') from None


def name_crs(crs: CRS | None) -> str:
    """Return a CRS's code, or else its name."""
    if not crs:
        return "local"
    authority = crs.to_authority(confidence_threshold=100)
    return ":".join(authority) if authority else crs.to_wkt().split('"')[1]


def on_earth(crs: CRS | None) -> bool:
    """Return whether a CRS says where things are, unlike a local grid's."""
    return bool(crs and (crs.is_projected or crs.is_geographic))


def could_be_degrees(extent: Bounds) -> bool:
    """Return whether coordinates fit longitude and latitude."""
    west, south, east, north = extent
    return west >= -360 and east <= 360 and south >= -90 and north <= 90


def looks_like_degrees(extent: Bounds, step: float) -> bool:
    """Return whether coordinates fit longitude and latitude, and are too close to be metres."""
    west, south, east, north = extent
    side = max(east - west, north - south)
    # A local grid of a few centimetres starts near its origin; one in degrees seldom does.
    is_offset = max(west, -east, south, -north) > side
    return could_be_degrees(extent) and (side < 1 or step < (0.26 if is_offset else 0.02))


def horizontal(crs: CRS | None) -> CRS | None:
    """Return a CRS without its heights, which say nothing of where a place is on the map.

    Examples
    --------
    >>> horizontal(parse_crs("EPSG:25833+7837")).to_epsg()
    25833
    """
    if not (crs and vertical_unit(crs)):
        return crs
    flat = _in_pyproj(crs.to_wkt()).to_2d()
    code = flat.to_epsg(min_confidence=100)
    return CRS.from_epsg(code) if code else CRS.from_wkt(flat.to_wkt())


def vertical_unit(crs: CRS | None) -> str:
    """Return the unit of a CRS's heights; empty if it has none."""
    if not (crs and re.search(r"VERT_?CS|VERTCRS|CS\[\w+,3\]", crs.to_wkt())):
        return ""
    return str(_in_pyproj(crs.to_wkt()).axis_info[-1].unit_name)


def unit_scale(unit: float | None, crs: CRS | None) -> float:
    """Return the factor that takes coordinates in a stated unit to the unit of ``crs``."""
    if unit is None or (crs and crs.is_geographic):
        return 1.0
    scale = unit / metres_per_unit(crs)
    # "ft" stands for whichever foot the CRS uses.
    return 1.0 if math.isclose(scale, 1, rel_tol=1e-5) else scale


@lru_cache(maxsize=256)
def ground_spacing(grid: Grid) -> tuple[float, float]:
    """Return a cell's width and height in metres of ground, at the middle of the grid.

    That is its ``spacing``, unless the CRS is out of scale there.

    Examples
    --------
    At 60° north, a metre of Web Mercator is half a metre.

    >>> cell = Grid(0, 8_400_000, 10, 20, (1, 1), parse_crs(3857))
    >>> [round(side) for side in ground_spacing(cell)]
    [5, 10]
    """
    if not (grid.crs and grid.crs.is_projected):
        return grid.spacing
    from pyproj import Geod

    west, south, east, north = grid.bounds
    x, y = (west + east) / 2, (south + north) / 2
    to_degrees = transformer(grid.crs, LONGITUDE_LATITUDE, roughly=True).transform
    width, height = (
        Geod(ellps="WGS84").inv(*to_degrees(x, y), *to_degrees(*neighbour))[2]
        for neighbour in ((x + grid.dx, y), (x, y - grid.dy))
    )
    sides = zip(grid.spacing, (width, height), strict=True)
    is_off = any(abs(mapped - ground) > SCALE_ERROR * ground for mapped, ground in sides)
    return (width, height) if is_off else grid.spacing


def transformer(source: CRS, target: CRS, *, roughly: bool = False) -> "pyproj.Transformer":
    """Return the conversion of x and y from one CRS to another.

    Parameters
    ----------
    roughly
        A few hundred metres do not matter, as for a UTM zone or the tide. Otherwise CRSs are
        refused if the shift between their datums is not known.
    """
    return _transformer(source.to_wkt(), target.to_wkt(), roughly)


@lru_cache(maxsize=32)
def _transformer(source: str, target: str, roughly: bool) -> "pyproj.Transformer":
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    ends = _in_pyproj(source).to_2d(), _in_pyproj(target).to_2d()
    if not roughly:
        with suppress(ProjError):
            return Transformer.from_crs(*ends, always_xy=True, allow_ballpark=False)
    try:
        ballpark = Transformer.from_crs(*ends, always_xy=True)
    except ProjError:
        raise InputError(
            "there is no conversion between its CRS and the other one; one may be a local grid. "
            "Georeference it, or give all the layers one CRS."
        ) from None
    if roughly or _is_one_projection(ends, ballpark):
        return ballpark
    # PROJ's "ballpark" shift is none at all.
    first, second = map(_tied_to_wgs84, ends)
    return Transformer.from_crs(first, second, always_xy=True, allow_ballpark=False)


def _is_one_projection(ends: tuple[Any, Any], ballpark: "pyproj.Transformer") -> bool:
    """Return whether two CRSs differ only in that one has left out the name of its datum."""
    first, second = (crs.ellipsoid.semi_minor_metre for crs in ends)
    return (
        abs(first - second) < 0.01
        and ballpark.definition.startswith("proj=noop")
        and any(crs.is_projected and crs.datum.name.lower().startswith("unknown") for crs in ends)
    )


def _tied_to_wgs84(crs: "pyproj.CRS") -> "pyproj.CRS":
    """Return ``crs`` with a known shift to WGS 84, or refuse it."""
    from pyproj.crs import BoundCRS
    from pyproj.crs.coordinate_operation import ToWGS84Transformation

    if _shift_to_wgs84(crs) is not None:
        return crs
    ellipsoid: Any = crs.ellipsoid
    is_sphere = ellipsoid.semi_major_metre == ellipsoid.semi_minor_metre
    # Satellite datums share WGS 84's ellipsoid and lie within metres of it. A few older ones, such
    # as that of Greece, have the same ellipsoid; their projections give them away.
    is_like_wgs84 = abs(ellipsoid.semi_minor_metre - WGS84_POLAR_RADIUS) < 0.01
    namesakes = crs.list_authority("EPSG", min_confidence=70) if crs.is_projected else []
    shifts = (_shift_to_wgs84(_in_pyproj(f"EPSG:{match.code}")) or 0 for match in namesakes)
    if is_sphere or (is_like_wgs84 and max(shifts, default=0) < SMALL_SHIFT):
        return BoundCRS(crs, "EPSG:4326", ToWGS84Transformation(crs.geodetic_crs))
    raise InputError(
        f"the CRS {crs.name!r}, on the ellipsoid {ellipsoid.name!r}, has no known datum shift, so "
        "converting it could put the layer hundreds of metres out. Set crs, for the file that has "
        'this CRS, to its EPSG code or to a PROJ string with "+towgs84".'
    )


def _shift_to_wgs84(crs: "pyproj.CRS") -> float | None:
    """Return the metres from a datum to WGS 84 where it is used, or None if they are unknown."""
    from pyproj import Geod, Transformer
    from pyproj.exceptions import ProjError

    datum = crs if crs.is_bound else crs.geodetic_crs
    try:
        shift = Transformer.from_crs(datum, "EPSG:4326", always_xy=True, allow_ballpark=False)
    except ProjError:
        return None
    place = crs.area_of_use.bounds[:2] if crs.area_of_use else (0, 0)
    return float(Geod(ellps="WGS84").inv(*place, *shift.transform(*place))[2])


@lru_cache(maxsize=32)
def _in_pyproj(text: str) -> "pyproj.CRS":
    import pyproj

    return pyproj.CRS(text)
