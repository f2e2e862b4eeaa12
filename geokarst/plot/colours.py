"""Which colour each value takes, in the figures and in QGIS alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Colormap, LinearSegmentedColormap, ListedColormap, to_hex

DIVERGING = "RdBu_r"
SEQUENTIAL = "viridis"
NEW, KNOWN, WEAK = "#0050c8", "#00857a", "#6b747d"
"""Targets to drill, those on known cave, and those not worth drilling."""
HOLES = {
    "void": ("Borehole: void", "#e0009c"),
    "sound": ("Borehole: sound", "#ffffff"),
    "": ("Borehole: no result", "#9aa3ab"),
}
"""The legend and colour of each result."""
VEIL = "#39434c"
"""The stipple on ground with thin evidence."""
GAP: dict[str, Any] = {"facecolor": "0.86", "edgecolor": "0.62", "hatch": "////", "linewidth": 0}
DRILL: dict[str, Any] = {
    "marker": "P",
    "markersize": 8,
    "mec": "white",
    "mew": 0.9,
    "linestyle": "",
}
LINE = "#0072b2"
ACCENT = "#d55e00"
DISTINCT = (
    *("#e69f00", "#56b4e9", "#009e73", "#f0e442", "#0072b2", "#d55e00", "#cc79a7"),
    *("#332288", "#999933", "#882255"),
)
"""Okabe and Ito's colours for colour-blind readers, then three of Paul Tol's."""
_CAVENESS = LinearSegmentedColormap.from_list(
    "caveness",
    [
        *("#fffff0", "#fffce3", "#fff8d3", "#fff3c2", "#ffecaf", "#fee39a"),
        *("#feb24c", "#fd7c35", "#ee3a21", "#c40c24", "#800026"),
    ],
)
"""Pale up to 0.5, where nothing stands out. It has no green: low caveness is not safe ground."""


@dataclass(frozen=True)
class Ramp:
    """A Matplotlib colour map, or "caveness", stretched between two values."""

    name: str
    low: float
    high: float

    @property
    def colour_map(self) -> Colormap:
        return _CAVENESS if self.name == "caveness" else colormaps[self.name]

    @classmethod
    def fitted(cls, values: np.ndarray, *, centred: bool | None = None) -> Self:
        """Return a ramp over all but the most extreme 1% or so of the values.

        It is diverging and centred on zero if ``centred``; by default, if the values lie well to
        both sides of zero.

        Examples
        --------
        >>> Ramp.fitted(np.array([-2.0, 0.0, 1.0] * 100 + [900.0]))
        Ramp(name='RdBu_r', low=-2.0, high=2.0)
        """
        values = values[np.isfinite(values)].astype(float)
        low, middle, high = np.percentile(values if values.size else 0, [0.5, 50, 99.5]).tolist()
        # On a map that is nearly all one value, the rest is what there is to see.
        if 0 < (rest := values[values != middle]).size < 0.2 * values.size:
            low, high = np.percentile(rest, [0.5, 99.5]).tolist()
            low, high = min(low, middle), max(high, middle)
        if centred is None:
            centred = min(-low, high) > 0.1 * max(-low, high)
        if centred:
            limit = float(f"{max(-low, high):.2g}") or 1.0
            return cls(DIVERGING, -limit, limit)
        if low == high:
            return cls(SEQUENTIAL, low - 1, high + 1)
        digits = 1 - math.floor(math.log10(high - low))
        return cls(SEQUENTIAL, round(low, digits), round(high, digits))

    def paint(self, values: np.ndarray) -> np.ndarray:
        """Return the values' colours, as red, green, blue and opacity from 0 to 255."""
        return self.colour_map((values - self.low) / (self.high - self.low), bytes=True)

    def stops(self) -> list[tuple[float, str]]:
        """Return values along the ramp, and their colours."""
        shares = np.linspace(0, 1, 11)
        values = self.low * (1 - shares) + self.high * shares
        return list(zip(values.tolist(), map(to_hex, self.colour_map(shares)), strict=True))


@dataclass(frozen=True)
class Classes:
    """One colour for each class code. Ordered classes run from dark to light.

    Attributes
    ----------
    names
        The name of each code from 0 up, if the classes have names.
    """

    codes: Sequence[float]
    ordered: bool
    names: Sequence[str] | None = None

    @property
    def labels(self) -> list[str]:
        """Each class's name, or else its code."""
        names = dict(enumerate(self.names or ()))
        return [names.get(code, f"{code:.9g}") for code in self.codes]  # type: ignore[call-overload]

    @property
    def colour_map(self) -> Colormap:
        return ListedColormap([colour for _, colour in self.stops()])

    def positions(self, values: np.ndarray) -> np.ndarray:
        """Return each value's place among the codes, or NaN if it is none of them."""
        return np.where(np.isin(values, self.codes), np.searchsorted(self.codes, values), np.nan)

    def paint(self, values: np.ndarray) -> np.ndarray:
        """Return the values' colours, as red, green, blue and opacity from 0 to 255."""
        return self.colour_map((self.positions(values) + 0.5) / len(self.codes), bytes=True)

    def stops(self) -> list[tuple[float, str]]:
        """Return the codes, and their colours."""
        count = len(self.codes)
        if not self.ordered and count <= len(DISTINCT):
            return list(zip(self.codes, DISTINCT, strict=False))
        # Steps of the golden ratio keep neighbouring codes far apart.
        shares = (
            np.linspace(0.9, 0.1, count)[::-1] if self.ordered else np.arange(count) * 0.618034 % 1
        )
        colours = colormaps["YlGnBu_r" if self.ordered else "turbo"](shares)
        return list(zip(self.codes, map(to_hex, colours), strict=True))


Colours = Ramp | Classes

CAVENESS = Ramp("caveness", 0.0, 1.0)
