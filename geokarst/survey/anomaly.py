"""One layer's way from raw readings to a fuzzy anomaly: trend, tolerance and filter."""

import math
from dataclasses import dataclass

import numpy as np
import xarray as xr

from geokarst import signal
from geokarst._core.errors import InputError
from geokarst._core.grid import centres_of
from geokarst._core.limits import MAX_CLASSES
from geokarst._core.numerics.polynomial import fit_surface
from geokarst._core.tiling import tiles
from geokarst._core.tiling.summary import sample
from geokarst.fuzzify import Tolerance
from geokarst.survey.settings import LayerSettings

ROUNDING = 4
"""A layer whose residual spans no more than this many float steps of its readings is flat."""
WIDEST_TOLERANCE = 1000
"""Times the range of a layer's anomalies. A tolerance in units that is any wider is a slip."""
HALF_WIDTH_PER_ERROR = math.sqrt(6)
"""A triangle's half-width over its standard deviation."""


@dataclass(frozen=True)
class Prepared:
    """A layer before the low-pass filter. Its grids are deferred.

    Attributes
    ----------
    residual
        The readings less their trend and regional, if the settings remove those.
    half_widths
        Of each reading's triangle; None if the layer is crisp.
    settings
        With the defaults that depend on the data filled in.
    notes
        What the user should know about those choices.
    level
        The median reading, of a measurement that varies.
    """

    residual: xr.DataArray
    half_widths: xr.DataArray | None
    settings: LayerSettings
    notes: tuple[str, ...] = ()
    level: float | None = None

    def filtered(self, values: xr.DataArray, *, half_widths: bool = False) -> xr.DataArray:
        """Return the residual or the half-widths through the layer's filter."""
        cutoff = self.settings.cutoff
        kernel = self.settings.kernel
        if kernel is not None:
            return signal.lowpass(values, kernel=kernel, half_widths=half_widths)
        return signal.lowpass(values, cutoff) if isinstance(cutoff, float) else values


def prepare(
    layer: xr.DataArray,
    settings: LayerSettings,
    carried: xr.DataArray | None = None,
    errors: xr.DataArray | None = None,
) -> Prepared:
    """Remove a layer's trend and regional, and settle its tolerance and cutoff.

    Parameters
    ----------
    carried
        The half-widths that a linear reduction has from its sources.
    errors
        The stations' standard errors on the layer's cells, NaN where they are unknown. No
        triangle is narrower than its error allows, unless the tolerance is 0.
    """
    layer = tiles.defer(layer)
    if settings.is_classes:
        return Prepared(layer, None, settings.but(classes=settings.classes or _classes(layer)))
    rows, columns, values = sample(layer)
    if values.size == 0:
        raise InputError("it has no readings on the survey's grid. Check the file, or remove it.")
    surface = fit_surface(layer, degree=settings.trend or 0, robust=settings.robust)
    anomaly = surface.subtract_from(layer)
    x, y = centres_of(layer)
    span = np.ptp(values - surface(x[columns], y[rows]))
    keeps_level = settings.trend is None and settings.regional is None
    if settings.cutoff == "auto":
        settings = settings.but(cutoff=signal.default_cutoff(layer))

    rounding = ROUNDING * max(np.finfo(layer.dtype).eps, 1e-13) * np.abs(values).max()
    if span <= rounding and _never_over(anomaly, rounding):
        # Rounding errors have patterns, which a model would scale up and learn.
        constant = float(values[0]) if keeps_level else 0
        flat = tiles.apply(lambda block: 0 * block + constant, layer)
        note = "it has no anomalies, so it carries no evidence."
        return Prepared(flat, None, settings.but(cutoff=None, kernel=None), (note,))
    if settings.regional is not None:
        if isinstance(settings.cutoff, float) and settings.regional <= settings.cutoff:
            raise InputError(
                f"regional = {settings.regional:g} m is no longer than its cutoff of "
                f"{settings.cutoff:g} m, so no wavelength would be left. Raise the regional, or "
                "lower the cutoff."
            )
        anomaly = signal.highpass(anomaly, settings.regional)

    notes: tuple[str, ...] = ()
    level = float(np.median(values))
    half_widths: xr.DataArray | None
    if carried is not None and settings.tolerance is None:
        half_widths = tiles.defer(carried)
    else:
        tolerance, notes = _settle_tolerance(settings, values, span)
        settings = settings.but(tolerance=tolerance)
        # A percentage of the readings is taken from the zero that the model was trained with.
        shift = 0.0 if settings.level is None else level - settings.level
        half_widths = _half_widths(tolerance, layer, anomaly, shift if abs(shift) > span else 0.0)
    if half_widths is not None and errors is not None:
        half_widths = tiles.apply(_widened, half_widths, tiles.defer(errors))
    return Prepared(layer if keeps_level else anomaly, half_widths, settings, notes, level)


def _settle_tolerance(
    settings: LayerSettings, readings: np.ndarray, span: float
) -> tuple[Tolerance, tuple[str, ...]]:
    """Return the stated tolerance or the one that suits the layer, and any note on the choice."""
    if (stated := settings.tolerance) is not None:
        if stated.of == "units" and stated.amount > WIDEST_TOLERANCE * span > 0:
            raise InputError(
                f"tolerance = {stated} is over {WIDEST_TOLERANCE:,} times the range of its "
                f"anomalies ({span:.4g}). Give it in the layer's units, or as a percentage."
            )
        return stated, ()
    of_anomaly = Tolerance(of="anomaly")
    if settings.kind != "field" or (settings.derivation and settings.derivation.is_terrain):
        return of_anomaly, ()
    usual = np.median(Tolerance().half_width(readings))
    if usual <= span:
        return Tolerance(), ()
    note = (
        f"5% of its readings (±{usual:.4g}) is more than the whole range of its "
        f"anomalies ({span:.4g}), so its tolerance is {of_anomaly}."
    )
    return of_anomaly, (note,)


def _half_widths(
    tolerance: Tolerance, layer: xr.DataArray, anomaly: xr.DataArray, zero: float
) -> xr.DataArray | None:
    if not tolerance.amount:
        return None
    if tolerance.of == "anomaly":
        return tiles.apply(tolerance.half_width, anomaly)
    return tiles.apply(lambda block: tolerance.half_width(block - zero if zero else block), layer)


def _widened(half_widths: np.ndarray, errors: np.ndarray) -> np.ndarray:
    return np.maximum(half_widths, HALF_WIDTH_PER_ERROR * np.fmax(errors, 0))


def _never_over(layer: xr.DataArray, limit: float) -> bool:
    return not any(tiles.scan(lambda _, block: (np.abs(block) > limit).any(), layer))


def _classes(layer: xr.DataArray) -> tuple[float, ...]:
    def distinct(_: object, block: np.ndarray) -> np.ndarray:
        return np.unique(block[np.isfinite(block)])[: MAX_CLASSES + 1]

    codes = np.unique(np.concatenate(tiles.scan(distinct, layer)))
    if codes.size > MAX_CLASSES:
        raise InputError(
            f"it has over {MAX_CLASSES} different values, too many for classes. "
            'If they are measurements, set kind = "field".'
        )
    return tuple(codes.tolist())
