"""Compass ``.plt`` plot files, which Therion and Survex export too.

References
----------
Fish, L. Plot File Format, in the Compass help. For the flags, the Survex manual's page on Compass.
"""

import math
import re
from pathlib import Path

from rasterio.crs import CRS

from geokarst._core.errors import InputError
from geokarst._core.units import FOOT
from geokarst.survey.readers.caves.legs import UNSURVEYED, Leg, as_features
from geokarst.survey.readers.features import Features
from geokarst.survey.readers.text import read_text

DATUMS = {
    "adindan": 4201,
    "arc 1950": 4209,
    "arc 1960": 4210,
    "australian 1966": 4202,
    "australian 1984": 4203,
    "cape": 4222,
    "european 1950": 4230,
    "geodetic 1949": 4272,
    "hu tzu shan": 4236,
    "indian": 4131,
    "north american 1927": 4267,
    "north american 1983": 4269,
    "old hawaiian": 4135,
    "ordnance survey 1936": 4277,
    "pulkovo 1942": 4284,
    "south american 1956": 4248,
    "south american 1969": 4618,
    "tokyo": 4301,
    "wgs 1972": 4322,
    "wgs 1984": 4326,
}
"""The EPSG code of each datum, by Compass's name for it."""

_NUMBER = r"\s*(-?\d+\.?\d*|-?\.\d+)(?![\d.])"
_STATION = re.compile(
    rf"[MDd]{_NUMBER * 3}(?:\s+S\S*)?(?:\s+P{_NUMBER * 4})?(?:\s+I\s*\S+)?(?:\s+F(\w*))?(\s+C.*)?"
)
_MISSING = 999
"""Some versions write this many feet, in place of a negative, for a size that was not measured."""


def read_compass(path: Path) -> Features:
    """Read the legs of a plot file, in metres."""
    legs: list[Leg] = []
    zones = set()
    datums = set()
    survey = ""
    is_passage = True
    previous = None
    text = read_text(path).partition("\x1a")[0]
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        command = line[:1]
        rest = line[1:].strip()
        if command == "G":
            zones.add(rest)
        elif command == "O":
            datums.add(" ".join(rest.casefold().split()))
        elif command in ("N", "F"):
            survey = rest.partition(" ")[0]
            # A survey of features can draw anything, such as the ground's surface.
            is_passage = command == "N"
        elif command in ("M", "D", "d") and is_passage:
            match = _STATION.fullmatch(line)
            if not match or (command != "M" and previous is None):
                raise InputError(
                    f"line {number} is cut short, or this is not a Compass plot file. "
                    "Export it again."
                )
            north, east, up = (float(feet) * FOOT for feet in match.groups()[:3])
            place = (east, north, up)
            section = _section(match.groups()[3:7])
            if command != "M" and previous is not None:
                flags = match[8] or ""
                hidden = command == "d" or "P" in flags
                # A splay ends on the wall, so the passage's size does not run along it.
                sections = (UNSURVEYED,) * 2 if "S" in flags else (previous[1], section)
                legs.append(Leg(previous[0], place, survey, hidden, "L" in flags, *sections))
            previous = place, section
    return as_features(legs, _crs(zones - {"", "0"}, datums - {""}))


def _section(sizes: tuple[str | None, ...]) -> tuple[float, ...]:
    feet = [float(size or -1) for size in sizes]
    left, up, down, right = (size * FOOT if 0 <= size < _MISSING else math.nan for size in feet)
    return left, right, up, down


def _crs(zones: set[str], datums: set[str]) -> CRS | None:
    """Return the UTM zone's CRS, or None for a local frame or one with no datum."""
    if not zones or not datums:
        return None
    from pyproj.crs import ProjectedCRS
    from pyproj.crs.coordinate_operation import UTMConversion

    if len(zones) > 1 or len(datums) > 1:
        raise InputError("it mixes UTM zones or datums. Convert it to one in Compass.")
    zone = min(zones)
    datum = min(datums)
    if not re.fullmatch(r"-?(0?[1-9]|[1-5]\d|60)", zone):
        raise InputError(f"{zone!r} is not a UTM zone. Set the zone in Compass, and export again.")
    if datum not in DATUMS:
        raise InputError(f"its datum {datum!r} is not known. Convert it to WGS 1984 in Compass.")
    # A southern zone is written as a negative.
    conversion = UTMConversion(str(abs(int(zone))), "S" if int(zone) < 0 else "N")
    crs = ProjectedCRS(conversion, f"{datum} / UTM {zone}", geodetic_crs=f"EPSG:{DATUMS[datum]}")
    code = crs.to_epsg()
    return CRS.from_epsg(code) if code else CRS.from_wkt(crs.to_wkt())
