"""What is known of an instrument, and the way from its parsed file to readings."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geokarst._core.errors import InputError, listed, suggest
from geokarst._core.methods import method_named, words_of
from geokarst._core.readings import Readings, with_facts
from geokarst.survey.readers.dummies import blank, find_dummies
from geokarst.survey.readers.tabular.names import split_units
from geokarst.survey.readers.text import read_text


@dataclass(frozen=True)
class Channel:
    """One quantity that a file holds.

    Attributes
    ----------
    column
        Its heading, which a recipe's ``value`` names.
    name
        A name for its layer.
    usual
        Whether it is commonly mapped, so that ``init`` drafts it.
    bearing
        For VLF: the direction walked, in degrees from north, if all lines share it.
    """

    column: str
    method: str
    units: str
    name: str
    usual: bool = True
    bearing: float | None = None


@dataclass(frozen=True, eq=False)
class Dump:
    """An instrument's file, parsed.

    Attributes
    ----------
    rows
        The columns of readings but for ``value``, and the file's own under their headings.
    channels
        The first of each method is its default.
    facts
        For the readings' ``attrs``.
    faults
        For a channel, the reason to reject each of its readings, or else nothing.
    """

    rows: pd.DataFrame
    channels: list[Channel]
    facts: dict[str, Any] = field(default_factory=dict)
    faults: Mapping[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True)
class Instrument:
    """One make of instrument.

    Attributes
    ----------
    signature
        A pattern that the start of its files holds.
    parse
        Takes a file's text.
    """

    name: str
    signature: str
    parse: Callable[[str], Dump]

    def wrote(self, start: str) -> bool:
        """Return whether a file that starts like this is the instrument's."""
        return bool(re.search(self.signature, start, re.IGNORECASE | re.MULTILINE | re.ASCII))

    def channels(self, path: str | Path) -> list[Channel]:
        """Return the quantities that a file holds."""
        return self.parse(read_text(path)).channels

    def read(self, path: str | Path, value: str | None = None, hint: str | None = None) -> Readings:
        """Return one channel of a file as readings.

        Parameters
        ----------
        value
            The channel's heading. By default, the one that ``hint`` names, else the first.
        hint
            The layer's name, or its method.
        """
        dump = self.parse(read_text(path))
        channel = _choose(dump, value, hint or "")
        values = dump.rows[channel.column].to_numpy(float)
        rejected = dump.rows.get("rejected", pd.Series("", dump.rows.index)).to_numpy(object)
        rejected = np.where(rejected == "", dump.faults.get(channel.column, ""), rejected)
        dummies = find_dummies(values[rejected == ""])
        readings = dump.rows.assign(value=blank(values, dummies), rejected=rejected)
        first = ["x", "y", "value"]
        readings = readings[first + [name for name in readings if name not in first]]
        readings = readings[readings["value"].notna()].reset_index(drop=True)
        if readings.empty:
            raise InputError(f"it has no readings in column {channel.column!r}.")
        notes = list(dump.facts.get("notes", ()))
        others = [
            other.column
            for other in dump.channels
            if other.method == channel.method and other != channel
        ]
        if value is None and others:
            notes.append(f"read {channel.column!r}. Set value for another: {listed(others)}.")
        own = {"units": channel.units, "method": channel.method, "dummies": dummies, "notes": notes}
        facts = {"crs": None, "format": self.name, "instrument": self.name} | dump.facts | own
        return with_facts(readings, **facts)


def _choose(dump: Dump, value: str | None, hint: str) -> Channel:
    channels = dump.channels
    wanted = "".join(words_of(hint if value is None else str(value)))

    def spellings(channel: Channel) -> set[str]:
        names = channel.column, split_units(channel.column)[0], channel.name
        return {"".join(words_of(name)) for name in names}

    named = [channel for channel in channels if wanted in spellings(channel)]
    if value is not None and not named:
        if value in dump.rows.select_dtypes("number"):
            return Channel(value, "none", split_units(value)[1] or "", value)
        known = [channel.column for channel in channels]
        raise InputError(f"it has no channel {value!r}. {suggest(str(value), known)}")
    method = method_named(hint)
    of_method = [channel for channel in channels if channel.method == method]
    if method == "vlf" and not (named or of_method):
        raise InputError(f"it holds no VLF readings, only {channels[0].column!r}.")
    return (named or of_method or channels)[0]
