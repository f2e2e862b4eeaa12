"""A gravity plot with no known cave: three days of CG-5 dumps, their levels, and conductivity."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from rasterio.warp import transform

from geokarst.example.files import stations_of, write_files
from geokarst.reduce.earth_tide import longman
from geokarst.synthetic import make_plot

SEED = 18
"""A middling plot: of seeds 0 to 20, its first target had the median score when it was chosen."""
DAYS = 3
LOOP = 20
"""Stations between two visits to the base."""
UTC_OFFSET = -5
HEIGHT_GRADIENT = 0.3086 - 0.04193 * 2.4
"""In mGal/m: free air, less a slab of the limestone."""
LATITUDE_GRADIENT = 90.6
"""In mGal a degree, times the sine of twice the latitude."""

RECIPE = f"""\
# A SYNTHETIC microgravity plot, made by geokarst. Nothing here was measured.
# No cave is known. answer/void.md tells where the void is, and the scan is never shown it.

title = "Synthetic gravity plot"
crs = "EPSG:32617"

[ground]
density = 2400  # of the limestone, in kg/m³

[layers.gravity]
path = "day*.txt"  # as the gravimeter dumped them
positions = "levels.csv"
utc_offset = {UTC_OFFSET}

[layers.conductivity]
path = "conductivity.csv"  # tells thick soil from a void
"""

HEADER = """\
/\tCG-5 SURVEY
/\tSurvey name:   \tSYNTHETIC
/\tDate:          \t{time:%Y/%m/%d}
/\tLONG:        \t{west:.7f} W
/\tLAT:         \t{latitude:.7f} N
/\tGMT DIFF.:   \t{difference:.1f}

/\tCG-5 OPTIONS
/\tTide Correction:    YES

/------LINE-----STATION-----ALT.------GRAV.---SD.--TILTX--TILTY-TEMP---TIDE---DUR-REJ-----TIME\
----DEC.TIME+DATE--TERRAIN---DATE
"""
ROW = (
    " 1.0000000 {0.station:11.7f} 0.0000 {0.reading:10.3f} 0.020 0.0 0.0 0.00 {0.tide:6.3f} 60 0 "
    "{0.time:%H:%M:%S} {0.serial:.5f} 0.0000 {0.time:%Y/%m/%d}\n"
)


def write_gravity_example(folder: str | os.PathLike[str], *, seed: int = SEED) -> Path:
    """Write the plot's raw files to ``folder``, and return the path of its recipe.

    Files that are already there must be the example's own, unchanged.
    """
    plot = make_plot(seed)
    (void,) = plot.voids
    x, y, anomaly = stations_of(plot.survey["gravity"]).T
    longitude, latitude = map(np.array, transform("EPSG:32617", "EPSG:4326", x, y))
    height = (62 + 0.02 * (x - x.min()) + 0.3 * np.sin((y - y.min()) / 25)).round(3)
    northward = LATITUDE_GRADIENT * np.sin(np.radians(2 * latitude)) * (latitude - latitude.min())
    gravity = 3000 + anomaly / 1000 - HEIGHT_GRADIENT * height + northward
    levels = pd.DataFrame({"Station": range(x.size), "Easting": x, "Northing": y, "Height": height})
    conductivity = pd.DataFrame(
        stations_of(plot.survey["conductivity"]).round(1),
        columns=["Easting", "Northing", "Conductivity (mS/m)"],
    )
    files = {
        "survey.toml": RECIPE,
        "levels.csv": levels.to_csv(index=False, lineterminator="\n"),
        "conductivity.csv": conductivity.to_csv(index=False, lineterminator="\n"),
        "answer/void.md": f"The synthetic void holds {void.volume:.0f} m³ of air. Its centre is "
        f"{void.depth:.1f} m under x = {void.x:.1f}, y = {void.y:.1f}.\n",
    }
    random = np.random.default_rng(seed)
    for day, stations in enumerate(np.array_split(np.arange(1, x.size), DAYS), 1):
        files[f"day{day}.txt"] = _dump(day, stations, gravity, longitude[0], latitude[0], random)
    return write_files(Path(folder), files)


def _dump(
    day: int,
    stations: np.ndarray,
    gravity: np.ndarray,
    longitude: float,
    latitude: float,
    random: np.random.Generator,
) -> str:
    """Return one day's file. Station 0 is the base, and the meter drifts."""
    visited = np.append(np.insert(stations, np.arange(0, stations.size, LOOP), 0), 0)
    time = pd.date_range(f"2025-03-{10 + day} 07:30", periods=visited.size, freq="3min")
    hours = np.arange(visited.size) / 20
    drift = random.normal(0, 0.1) + random.normal(0, 0.006) * hours
    # The plot has reading noise already, but each visit to the base needs its own.
    noise = np.where(visited == 0, random.normal(0, 0.004, visited.size), 0)
    utc = (time - pd.Timedelta(hours=UTC_OFFSET)).to_numpy()
    rows = pd.DataFrame(
        {
            "station": visited,
            "reading": gravity[visited] + drift + noise,
            "tide": longman(utc, np.array(longitude), np.array(latitude)),
            "time": time,
            "serial": (time - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1),
        }
    )
    header = HEADER.format(time=time[0], west=-longitude, latitude=latitude, difference=-UTC_OFFSET)
    return header + "".join(map(ROW.format, rows.itertuples()))
