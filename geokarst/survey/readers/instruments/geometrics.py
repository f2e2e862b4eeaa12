"""The .stn file of a Geometrics G-858 magnetometer, walked between marks.

A row's first number is its kind. The newest row comes first, and readings have no position.
"""

import numpy as np
import pandas as pd

from geokarst._core.errors import InputError
from geokarst.survey.readers.instruments.dumps import (
    numbers,
    reasons,
    refuse_broken,
    spaced,
    split_rows,
    whole_lines,
)
from geokarst.survey.readers.instruments.record import Channel, Dump
from geokarst.survey.readers.tabular.times import parse_times

READING = ("0",)
MARK = ("3", "6")
PAUSE_AND_RESUME = ("9", "12")
UNMARKED = "it does not lie between two marks of a line"
NO_SIGNAL = "the sensor had no signal"


def parse_g858(text: str) -> Dump:
    """Parse a .stn file, and space its readings between their marks by the time walked."""
    if "GGA," in text:
        raise InputError(
            "it was walked with a GPS receiver, whose positions MagMap must join to the readings. "
            "Export it from MagMap as a Surfer or Geosoft XYZ table."
        )
    lines, notes = whole_lines(spaced(text).replace("/ ", "/0"))
    kinds = np.array([line.lstrip()[:2].rstrip() for line in lines])

    def of_kind(wanted: tuple[str, ...]) -> list[int]:
        return np.flatnonzero(np.isin(kinds, wanted)).tolist()

    cells = split_rows(lines, of_kind(READING))
    count = cells.notna().sum(axis="columns")
    sensors = int(count.median()) - 4
    refuse_broken((count != sensors + 4) | (sensors not in (1, 2)))
    rows = pd.DataFrame({"time": _times(cells[sensors + 1], cells[sensors + 2])}, cells.index)
    channels: list[Channel] = []
    faults = {}
    for sensor in range(1, sensors + 1):
        column = f"sensor {sensor}"
        rows[column] = numbers(cells[sensor])
        if rows[column].any():
            name = "magnetics_2" if channels else "magnetics"
            channels.append(Channel(column, "magnetics", "nT", name, usual=not channels))
            faults[column] = reasons(rows[column] == 0, NO_SIGNAL)
    if not channels:
        raise InputError(f"every reading is zero: {NO_SIGNAL}.")
    if len(channels) == 2:
        rows["difference"] = rows["sensor 2"] - rows["sensor 1"]
        channels.append(Channel("difference", "magnetics", "nT", "magnetic_difference", False))
        faults["difference"] = reasons(rows["sensor 1"] * rows["sensor 2"] == 0, NO_SIGNAL)
    if len(of_kind(MARK)) < 2:
        raise InputError("it has fewer than two marks, so its readings cannot be placed.")
    pauses = split_rows(lines, stops) if (stops := of_kind(PAUSE_AND_RESUME)) else None
    rows = rows.join(_between_marks(rows["time"], split_rows(lines, of_kind(MARK)), pauses))
    order = np.argsort(rows["time"].to_numpy(), kind="stable")
    faults = {column: reason[order] for column, reason in faults.items()}
    return Dump(rows.iloc[order], channels, {"notes": notes}, faults)


def _times(clock: pd.Series, dates: pd.Series) -> np.ndarray:
    """Return the times. The instrument writes the month first, wherever it is used."""
    return parse_times(clock, dates, day_first=False).values


def _between_marks(
    times: pd.Series, marks: pd.DataFrame, pauses: pd.DataFrame | None
) -> pd.DataFrame:
    refuse_broken(marks.notna().sum(axis="columns") < 8)
    events = pd.concat(
        [
            pd.DataFrame({"time": times}),
            pd.DataFrame(
                {
                    "time": _times(marks[3], marks[4]),
                    "x": numbers(marks[1]),
                    "y": numbers(marks[2]),
                    "line": numbers(marks[6]),
                },
                marks.index,
            ),
        ]
    )
    events["paused"] = False
    if pauses is not None:
        refuse_broken(pauses.notna().sum(axis="columns") < 3)
        stops = {"time": _times(pauses[1], pauses[2]), "paused": pauses[0] == 9}
        events = pd.concat([events, pd.DataFrame(stops, pauses.index)])
    events = events.sort_index()
    if events["time"].iloc[0] > events["time"].iloc[-1]:
        events = events.iloc[::-1]
    steps = events["time"].diff().dt.total_seconds().fillna(0)
    events["walked"] = steps.mask(events["paused"].shift(fill_value=False), 0).cumsum()
    at_marks = events[["walked", "x", "y", "line"]].where(events["x"].notna())
    before = at_marks.ffill()
    after = at_marks.bfill()
    share = ((events["walked"] - before["walked"]) / (after["walked"] - before["walked"])).fillna(0)
    on_line = before["line"] == after["line"]
    placed = (before + (after - before).mul(share, axis="index"))[["x", "y"]].where(on_line)
    codes, names = pd.factorize(before["line"].where(on_line))
    placed["line"] = np.array([f"{name:.0f}" for name in names] + [""], object)[codes]
    placed["rejected"] = reasons(~on_line, UNMARKED)
    return placed
