"""The day's change in the magnetic field, from a second instrument that stood still."""

import numpy as np
import pandas as pd
import scipy

from geokarst._core.errors import InputError
from geokarst._core.readings import Readings, noted
from geokarst.reduce.corrections import amount, corrected, rejecting, usable

LONGEST_GAP = 600
"""A reading further than this many seconds from the base station's record is not corrected."""


def subtract_base_record(readings: Readings) -> Readings:
    """Return the roving readings less the change in those marked ``base_record``.

    The record's own rows are left out, since they are no part of the map.
    """
    at_base = readings["base_record"].eq(True).to_numpy()
    record = readings[at_base & usable(readings)].dropna(subset="time").sort_values("time")
    roving = readings[~at_base].drop(columns="base_record").reset_index(drop=True)
    if record.empty or roving.empty:
        return roving

    def seconds(rows: Readings) -> np.ndarray:
        return ((rows["time"] - record["time"].iloc[0]) / pd.Timedelta(seconds=1)).to_numpy()

    known = seconds(record)
    wanted = seconds(roving)
    # A passing car spikes the base station too.
    field = scipy.ndimage.median_filter(record["value"].to_numpy(), 5, mode="nearest")
    after = np.searchsorted(known, wanted)
    nearest = np.minimum(
        *(abs(known[i.clip(0, known.size - 1)] - wanted) for i in (after - 1, after))
    )
    uncovered = ~(nearest <= LONGEST_GAP)
    if uncovered.mean() > 0.5:
        raise InputError(
            f"the base station ran from {record['time'].min()} to {record['time'].max()}, and the "
            f"survey from {roving['time'].min()} to {roving['time'].max()}. Check both clocks, or "
            "leave the base station's file out."
        )
    change = np.nan_to_num(np.interp(wanted, known, field) - np.median(field))
    result = corrected(roving, drift=-change)
    swing = amount(np.ptp(change), roving)
    result = noted(result, f"the base station's record took out a change of {swing}.")
    lost = np.flatnonzero(uncovered & usable(roving))
    return rejecting(result, lost, "the base station was not recording")
