"""A drawing measured in points, and panels on it that are measured in the data's units."""

from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from markupsafe import Markup

from geokarst.plot.rounding import round_ticks
from geokarst.plot.text import SMALL, fitted

PAGE = 510
"""The width of an A4 page within its margins."""
INK = "#1c2229"
FAINT = "#8a939c"
HALO = {"stroke": "white", "stroke_width": 2.4, "paint_order": "stroke", "stroke_linejoin": "round"}

Span = tuple[float, float]


def add(parent: Element, tag: str, words: str | None = None, /, **look: Any) -> Element:
    """Add an SVG element. Underscores in the names of its attributes stand for hyphens."""
    attributes = {
        name.replace("_", "-"): f"{value:.2f}" if isinstance(value, float) else str(value)
        for name, value in look.items()
    }
    element = SubElement(parent, tag, attributes)
    element.text = words
    return element


def numeral(value: float) -> str:
    """Return a tick's label, without the last digits of floating-point arithmetic."""
    return f"{round(value, 9) + 0:.10g}".replace("-", "−")


def padded(*values: np.ndarray) -> Span:
    """Return a span that holds all the values with a little room."""
    every = np.concatenate([np.ravel(part) for part in values])
    every = every[np.isfinite(every)]
    low, high = (float(every.min()), float(every.max())) if every.size else (0.0, 1.0)
    room = 0.08 * (high - low) or 1.0
    return low - room, high + room


class Drawing:
    """A page-wide picture, with y running down from its top left corner."""

    def __init__(self, height: float, description: str) -> None:
        box = f"0 0 {PAGE} {height:.0f}"
        look = {"font-size": str(SMALL), "fill": INK, "role": "img", "aria-label": description}
        self.root = Element("svg", {"viewBox": box, **look})

    def text(self, x: float, y: float, words: str, anchor: str = "start", **look: Any) -> None:
        add(self.root, "text", words, x=x, y=y, text_anchor=anchor, **look)

    def upright(self, x: float, y: float, words: str, room: float) -> None:
        """Write a label that reads upwards, centred on a point."""
        turn = f"rotate(-90 {x:.1f} {y:.1f})"
        self.text(x, y, fitted(words, room / 72, SMALL), "middle", transform=turn)

    def rule(self, *corners: float, stroke: str = INK, **look: Any) -> None:
        """Draw a line through points given as x, y, x, y and so on."""
        points = " ".join(f"{value:.1f}" for value in corners)
        look = {"stroke_width": 0.6, "fill": "none"} | look
        add(self.root, "polyline", points=points, stroke=stroke, **look)

    def __html__(self) -> Markup:
        return Markup(tostring(self.root, encoding="unicode"))


class Panel:
    """A box on a drawing, outside which nothing is drawn.

    Parameters
    ----------
    box
        Its left, top, width and height, in points.
    across, up
        The data's values at its left and right, and at its bottom and top.
    """

    def __init__(self, drawing: Drawing, box: Sequence[float], across: Span, up: Span) -> None:
        self.drawing = drawing
        self.left, self.top, self.width, self.height = map(float, box)
        self.across = across
        self.up = up
        place = {"x": self.left, "y": self.top, "width": self.width, "height": self.height}
        self.inside = add(drawing.root, "svg", **place)

    def points(self, x: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return where data lie, in points from the panel's top left corner."""
        (west, east), (south, north) = self.across, self.up
        return (
            (np.asarray(x, float) - west) / (east - west) * self.width,
            (north - np.asarray(y, float)) / (north - south) * self.height,
        )

    def holds(self, x: Any, y: Any) -> np.ndarray:
        right, down = self.points(x, y)
        return (right >= 0) & (right <= self.width) & (down >= 0) & (down <= self.height)

    def line(self, x: Any, y: Any, stroke: str = INK, **look: Any) -> None:
        """Draw a line, which is broken at each NaN."""
        right, down = self.points(x, y)
        known = np.isfinite(right + down)
        starts = ~np.append(False, known[:-1])
        steps = zip(starts[known], right[known].tolist(), down[known].tolist(), strict=True)
        path = "".join(f"{'M' if start else 'L'}{a:.1f} {b:.1f}" for start, a, b in steps)
        look = {"fill": "none", "stroke_width": 1.0, "stroke_linejoin": "round"} | look
        add(self.inside, "path", d=path, stroke=stroke, **look)

    def dots(self, x: Any, y: Any, colour: str = INK, size: float = 3.0) -> None:
        """Draw dots, as strokes of no length with round ends."""
        self.bars(x, y, y, colour, stroke_width=size, stroke_linecap="round")

    def bars(self, x: Any, low: Any, high: Any, colour: str = INK, **look: Any) -> None:
        """Draw an upright stroke at each x."""
        x, low, high = np.broadcast_arrays(*map(np.atleast_1d, (x, low, high)))
        gaps = np.full(x.shape, np.nan)
        self.line(np.ravel([x, x, gaps], "F"), np.ravel([low, high, gaps], "F"), colour, **look)

    def mark(self, x: float, y: float, path: str, **look: Any) -> None:
        """Draw a symbol, given as an SVG path in points around its centre."""
        right, down = self.points(x, y)
        add(self.inside, "path", d=path, transform=f"translate({right:.1f} {down:.1f})", **look)

    def label(
        self, x: float, y: float, words: str, rise: float = 4.0, clear: float = 0.0, **look: Any
    ) -> None:
        """Write beside a point, on the side where there is room, and ``clear`` of it along x."""
        right, down = map(float, self.points(x, y))
        gap = 6 + clear * self.width / (self.across[1] - self.across[0])
        fits = right + gap + 0.6 * SMALL * len(words) < self.width
        place = {
            "x": right + (gap if fits else -gap),
            "y": min(max(down - rise, 9.0), self.height - 3),
        }
        anchor = "start" if fits else "end"
        add(self.inside, "text", words, text_anchor=anchor, **place, **HALO, **look)

    def frame(self, title: str = "", across: str | None = "", up: str | None = "") -> None:
        """Draw the border and title, and ticks along each axis whose label is not None."""
        page = self.drawing
        left = self.left
        top = self.top
        right = left + self.width
        bottom = top + self.height
        page.rule(left, top, right, top, right, bottom, left, bottom, left, top)
        page.text(left, top - 4, fitted(title, self.width / 72, SMALL + 0.5), font_weight="bold")
        if across is not None:
            for tick in round_ticks(self.across, max(4, int(self.width / 40))):
                x = left + float(self.points(tick, 0)[0])
                page.rule(x, bottom, x, bottom + 3)
                page.text(x, bottom + 11, numeral(tick), "middle")
            page.text(left + self.width / 2, bottom + 22, across, "middle")
        if up is not None:
            ticks = round_ticks(self.up, int(np.clip(self.height / 18, 3, 6)))
            for tick in ticks:
                y = top + float(self.points(0, tick)[1])
                page.rule(left - 3, y, left, y)
                page.text(left - 5, y + 2.8, numeral(tick), "end")
            digits = max((len(numeral(tick)) for tick in ticks), default=1)
            x = max(7.0, left - 10 - 0.6 * SMALL * digits)
            page.upright(x, top + self.height / 2, up, self.height + 30)
