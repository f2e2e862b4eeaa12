"""Ground seen from above, in chainage and offset: a close-up, or a strip of a corridor."""

import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
import xarray as xr
from matplotlib.colors import to_rgba_array
from PIL import Image

from geokarst.export.drawings.canvas import (
    HALO,
    INK,
    Drawing,
    Panel,
    Span,
    add,
    numeral,
)
from geokarst.export.front_matter import data_address
from geokarst.export.palettes import Picture
from geokarst.export.route import Route
from geokarst.export.scene import Scene
from geokarst.plot.colours import HOLES, VEIL, Colours, Ramp
from geokarst.plot.overlays import (
    MOST_STATIONS,
    NAMED_HOLES,
    caption,
    lines_and_points,
    look_of,
)
from geokarst.plot.rounding import round_ticks
from geokarst.plot.text import SMALL, clear_offsets, fitted
from geokarst.plot.views import values_at
from geokarst.targets import Target
from geokarst.targets.table import THIN

NO_DATA = "#dcdcdc"
CROSS = "M-1.3-4h2.6v2.7h2.7v2.6h-2.7v2.7h-2.6v-2.7h-2.7v-2.6h2.7z"
DIAMOND = "M0-3.8l3.8 3.8l-3.8 3.8l-3.8-3.8z"
DASHES = {"solid": "none", "dashed": "4 2", "dotted": "1.2 1.6"}


class Plan(Panel):
    """A panel whose axes are the chainage and offset of a route."""

    def __init__(
        self, drawing: Drawing, box: Sequence[float], route: Route, along: Span, offsets: Span
    ) -> None:
        super().__init__(drawing, box, along, offsets)
        self.route = route

    def show(
        self,
        picture: Picture,
        scene: Scene,
        targets: Sequence[Target],
        subject: Target | None = None,
    ) -> None:
        """Draw a raster, with stations, known cave, boreholes and targets over it.

        The ``subject`` of a close-up needs no caption.
        """
        self._paint(picture, scene.evidence if picture.raster.stem == "caveness" else None)
        along, offset = self.route.locate(*scene.stations(picture.raster.layer))
        inside = self.holds(along, offset)
        if inside.sum() <= min(MOST_STATIONS, self.width * self.height / 30):
            self.dots(along[inside], offset[inside], "#333333", 1.3)
        if scene.cave is not None:
            self._outline(scene.cave, "black")
        for colour, pattern in dict.fromkeys(map(look_of, targets)):
            outlines = [one.outline for one in targets if look_of(one) == (colour, pattern)]
            self._outline(outlines, colour, stroke_dasharray=DASHES[pattern])
        self._mark(targets, scene.holes, subject)

    def trace(self, line: Route, span: Span) -> None:
        """Mark where a profile runs, from A to B."""
        along, offset = self.route.locate(*line.place(np.linspace(*span, 60)))
        self.line(along, offset, stroke_width=0.7, stroke_dasharray="6 2 1 2")
        inside = np.flatnonzero(self.holds(along, offset))
        for letter, end in zip("AB", (inside[:1], inside[-1:]), strict=True):
            for index in end:
                self.label(along[index], offset[index], letter, font_weight="bold")

    def arrow(self, x: float, y: float, letter: str) -> None:
        """Draw the north arrow at a place on the page."""
        turn = 90 - self.route.bearing(sum(self.across) / 2)
        where = f"translate({x:.1f} {y:.1f}) rotate({turn:.1f})"
        add(self.drawing.root, "path", d="M0-6l3.5 12l-3.5-3l-3.5 3z", transform=where)
        angle = math.radians(turn)
        self.drawing.text(x + 11 * math.sin(angle), y + 3 - 11 * math.cos(angle), letter, "middle")

    def _mark(
        self, targets: Sequence[Target], holes: Sequence[Any], subject: Target | None
    ) -> None:
        """Mark drill points and boreholes, with captions that keep clear of each other."""
        marked = [*targets, *holes]
        along, offset = self.route.locate([one.x for one in marked], [one.y for one in marked])
        inside = np.flatnonzero(self.holds(along, offset))
        captions = []
        for index in inside:
            one = marked[index]
            place = along[index], offset[index]
            if isinstance(one, Target):
                colour, _ = look_of(one)
                if one.worth_drilling:
                    self.mark(*place, CROSS, fill=colour, stroke="white", stroke_width=0.7)
                words = "" if one is subject else caption(one)
                captions.append((words, {"fill": colour, "font_weight": "bold"}))
            else:
                self.mark(*place, DIAMOND, fill=HOLES[one.result][1], stroke=INK, stroke_width=0.7)
                words = fitted(one.name, 1, SMALL) if inside.size <= NAMED_HOLES else ""
                captions.append((words, {"font_size": "7"}))
        right, down = self.points(along[inside], offset[inside])
        places = np.column_stack([right, self.height - down])
        size = np.array([self.width, self.height])
        offsets = clear_offsets(places, [words for words, _ in captions], size)
        spots = places + np.reshape(offsets, (-1, 2))
        for (x, y), (words, look) in zip(spots.tolist(), captions, strict=True):
            spot = {"x": x, "y": self.height - y + 3, "text_anchor": "middle"}
            add(self.inside, "text", words, **spot, **HALO, **look)

    def _paint(self, picture: Picture, evidence: xr.DataArray | None) -> None:
        """Give each point of the panel the colour of the cell under it."""
        columns, rows = round(self.width), round(self.height)
        along = np.linspace(*self.across, 2 * columns + 1)[1::2]
        offsets = np.linspace(*self.up, 2 * rows + 1)[-2::-2]
        x, y = self.route.place(along[None, :], offsets[:, None])
        is_coarse = along[1] - along[0] >= picture.coarseness
        values = values_at(picture.view if is_coarse else picture.grid, x, y)
        pixels = picture.colours.paint(values)
        pixels[np.isnan(values)] = 255 * to_rgba_array(NO_DATA)
        if evidence is not None:
            stipple = (slice(1, None, 3), slice(1, None, 3))
            is_thin = values_at(evidence, x[stipple], y[stipple]) < THIN
            pixels[stipple][is_thin] = 255 * to_rgba_array(VEIL)
        size = {"width": self.width, "height": self.height, "preserveAspectRatio": "none"}
        add(self.inside, "image", href=_address_of(pixels), **size)

    def _outline(self, shapes: object, colour: str, **look: Any) -> None:
        along, offsets = np.meshgrid(np.linspace(*self.across, 20), self.up)
        x, y = self.route.place(along, offsets)
        room = 0.05 * max(np.ptp(x), np.ptp(y))
        window = x.min() - room, y.min() - room, x.max() + room, y.max() + room
        lines, points = lines_and_points(shapely.clip_by_rect(shapes, *window))
        if lines.size:
            lines = shapely.simplify(lines, room / 50)
            corners, line = shapely.get_coordinates(lines, return_index=True)
            breaks = np.flatnonzero(np.diff(line)) + 1
            x, y = (np.insert(part, breaks, np.nan) for part in self.route.locate(*corners.T))
            self.line(x, y, "white", stroke_width=2.0, stroke_opacity=0.8)
            self.line(x, y, colour, **look)
        if points.size:
            self.dots(*self.route.locate(*points.T), colour, 3.6)


def colour_bar(drawing: Drawing, box: Sequence[float], colours: Colours, label: str) -> None:
    """Draw a level colour bar, with its label above."""
    left, top, width, height = map(float, box)
    drawing.text(left, top - 3, fitted(label, (width + 30) / 72, SMALL))
    if isinstance(colours, Ramp):
        span = colours.low, colours.high
        values = np.linspace(*span, 64)
        shares = {t: (t - span[0]) / (span[1] - span[0]) for t in round_ticks(span, 5)}
        ticks = {share: numeral(tick) for tick, share in shares.items()}
    else:
        values = np.array(colours.codes, float)
        shown = range(0, values.size, math.ceil(values.size * 25 / width))
        room = width / len(shown) / 72
        ticks = {(i + 0.5) / values.size: fitted(colours.labels[i], room, SMALL) for i in shown}
    place = {"x": left, "y": top, "width": width, "height": height, "preserveAspectRatio": "none"}
    add(drawing.root, "image", href=_address_of(colours.paint(values[None])), **place)
    add(drawing.root, "rect", **place, fill="none", stroke=INK, stroke_width=0.4)
    for share, words in ticks.items():
        drawing.text(left + share * width, top + height + 9, words, "middle")


def _address_of(pixels: np.ndarray) -> str:
    """Return opaque pixels as a PNG picture that the page can hold."""
    buffer = io.BytesIO()
    Image.fromarray(pixels[..., :3]).save(buffer, "PNG", compress_level=1)
    return data_address("image/png", buffer.getvalue())
