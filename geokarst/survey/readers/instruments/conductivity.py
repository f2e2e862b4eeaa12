"""Conductivity meters: the exports of a GF Instruments CMD and of a Geonics EM31."""

import re

import numpy as np
import pandas as pd

from geokarst._core.errors import InputError
from geokarst.survey.readers.instruments.dumps import NO_FIX, reasons, whole_lines
from geokarst.survey.readers.instruments.record import Channel, Dump
from geokarst.survey.readers.tabular.columns import find_axes
from geokarst.survey.readers.tabular.tables import Table, text_table
from geokarst.survey.readers.tabular.times import read_times

_CMD_CHANNEL = re.compile(r"(?i)(cond|inph)(?:ase)?\.? ?(\d?)\.? ?[\[(].*")


def parse_cmd(text: str) -> Dump:
    """Parse a CMD export, which has a conductivity and an in-phase for each pair of coils."""
    lines, notes = whole_lines(text)
    table = text_table("\n".join(lines))
    channels = [
        _channel(column, match[1].lower() == "cond", match[2])
        for column in table.columns
        if (match := _CMD_CHANNEL.fullmatch(column))
    ]
    return _track(table, sorted(channels, key=lambda channel: channel.name), notes)


def parse_em31(text: str) -> Dump:
    """Parse an EM31 track."""
    lines, notes = whole_lines(text)
    table = text_table("\n".join(lines))
    channels = [
        _channel(column, heading == "appcond", "")
        for heading in ("appcond", "inph")
        for column in table.columns
        if column.lower().replace(" ", "").startswith(heading)
    ]
    return _track(table, channels, notes)


def _channel(column: str, is_conductivity: bool, coil: str) -> Channel:
    suffix = f"_{coil}" if coil else ""
    if is_conductivity:
        return Channel(column, "conductivity", "mS/m", f"conductivity{suffix}")
    return Channel(column, "none", "ppt", f"in_phase{suffix}", usual=False)


def _track(table: Table, channels: list[Channel], notes: list[str]) -> Dump:
    if not channels:
        raise InputError("its header does not match its columns. Export it again.")
    own = table.cells.assign(
        **{channel.column: table.numbers(channel.column) for channel in channels}
    )
    axes = find_axes(table)
    x, y, crs = axes.read(table)
    lost = np.isnan(x + y)
    if crs:
        # A logger writes zeros until its receiver has a fix.
        lost |= (x == 0) & (y == 0)
    x, y = (np.where(lost, np.nan, axis) for axis in (x, y))
    rows = pd.DataFrame({"x": x, "y": y, "rejected": reasons(lost, NO_FIX)}, own.index)
    if times := read_times(table):
        rows["time"] = times.values
    own = own.drop(columns=[axes.x, axes.y or axes.x, *rows.columns], errors="ignore")
    return Dump(rows.join(own), channels, {"crs": crs, "notes": notes})
