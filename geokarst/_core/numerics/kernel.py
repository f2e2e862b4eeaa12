"""Zero-phase low-pass kernels and their frequency response."""

import math
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from geokarst._core.errors import InputError
from geokarst._core.limits import MAX_REACH

TRUNCATION = 3
"""Standard deviations that the Gaussian keeps on either side."""
MAX_OWN_SIDE = 101
"""A user's kernel is not separable, so its cost grows with its area."""


@dataclass(frozen=True)
class Kernel:
    """A symmetric FIR filter with unit gain at zero frequency, for cells of a given size.

    Attributes
    ----------
    passes
        The 2-D weights to apply in turn; a column and a row for a separable kernel.
    spacing
        The cells' width and height in metres.
    """

    passes: tuple[np.ndarray, ...]
    spacing: tuple[float, float]

    @classmethod
    def gaussian(cls, cutoff: float, spacing: tuple[float, float]) -> Self:
        """Return the truncated Gaussian whose gain is 0.5 at a wavelength of ``cutoff`` metres.

        An axis whose cells are too coarse to hold that wavelength is left alone.

        Examples
        --------
        >>> kernel = Kernel.gaussian(60, spacing=(10, 20))
        >>> kernel.weights.shape
        (5, 9)
        >>> kernel.response([0, 1 / 60], 0).round(6).tolist()
        [1.0, 0.5]
        """
        if isinstance(cutoff, bool) or not 0 < cutoff < math.inf:
            raise InputError(f"cutoff must be a wavelength in metres above 0, not {cutoff!r}.")
        across, down = (_gaussian_taps(cutoff, step) for step in spacing)
        return cls((down[:, None], across[None, :]), spacing)

    @classmethod
    def from_weights(cls, weights: ArrayLike, spacing: tuple[float, float]) -> Self:
        """Return a user's own weights, laid out as on a north-up map, scaled to sum to 1."""
        try:
            weights = np.asarray(weights, float)
        except (ValueError, TypeError, OverflowError):
            raise InputError("a kernel must be rows of numbers, all of one length.") from None
        if weights.ndim != 2 or not all(n % 2 and n <= MAX_OWN_SIDE for n in weights.shape):
            raise InputError(
                f"a kernel must be 2-D with odd sides of at most {MAX_OWN_SIDE} cells, "
                f"not of shape {weights.shape}."
            )
        if not np.isfinite(weights).all():
            raise InputError("a low-pass kernel's weights must be finite numbers.")
        # Only their ratios matter, and a power of two keeps huge ones from overflowing.
        weights = np.ldexp(weights, -np.frexp(np.abs(weights).max())[1])
        magnitude = np.abs(weights).sum()
        if not weights.sum() > 1e-6 * magnitude:
            raise InputError("a low-pass kernel's weights must have a sum above 0.")
        if np.abs(weights - weights[::-1, ::-1]).max() > 1e-9 * magnitude:
            raise InputError(
                "the kernel is not symmetric about its centre, so it would shift anomalies. "
                "Average it with itself turned by 180°."
            )
        return cls((weights / weights.sum(),), spacing)

    @property
    def weights(self) -> np.ndarray:
        """The whole 2-D kernel."""
        return reduce(np.multiply, self.passes)

    @property
    def halo(self) -> tuple[int, int]:
        """How many rows and columns away the kernel looks."""
        rows, columns = np.broadcast_shapes(*(weights.shape for weights in self.passes))
        return rows // 2, columns // 2

    @property
    def reach(self) -> float:
        """How far the kernel looks along either axis, in metres."""
        return max(self.halo[1] * self.spacing[0], self.halo[0] * self.spacing[1])

    def response(self, east: ArrayLike, north: ArrayLike) -> np.ndarray:
        """Return the gain at frequencies along x and y, in cycles per metre.

        The phase is zero at every frequency.
        """
        rows, columns = self.halo
        dx, dy = self.spacing
        fx, fy = (f[..., None] for f in np.broadcast_arrays(east, north))
        along_x = np.exp(2j * np.pi * fx * dx * np.arange(-columns, columns + 1))
        along_y = np.exp(-2j * np.pi * fy * dy * np.arange(-rows, rows + 1))
        return ((along_y @ self.weights) * along_x).sum(axis=-1).real


def _gaussian_taps(cutoff: float, step: float) -> np.ndarray:
    # Rounding keeps a cell size that is a hair off from changing the number of taps.
    wavelength = float(f"{cutoff / step:.9g}")
    if wavelength < 2:
        return np.ones(1)
    continuous = wavelength * math.sqrt(math.log(2) / 2) / math.pi
    if TRUNCATION * continuous > MAX_REACH:
        raise InputError(
            f"cutoff = {cutoff:g} m needs a filter that reaches {TRUNCATION * continuous:.4g} "
            f"cells of {step:g} m; the limit is {MAX_REACH:,}. Lower the cutoff, or set a coarser "
            "[grid] spacing."
        )
    radius = math.ceil(TRUNCATION * continuous)
    offsets = np.arange(-radius, radius + 1)
    wave = np.cos(2 * np.pi * offsets / wavelength)
    # Sampling and truncation move the gain, so the width is solved for, by bisection.
    narrow, wide = continuous / 2, continuous * 2
    for _ in range(50):
        width = (narrow + wide) / 2
        taps = np.exp(-0.5 * (offsets / width) ** 2)
        taps /= taps.sum()
        narrow, wide = (width, wide) if taps @ wave > 0.5 else (narrow, width)
    return taps
