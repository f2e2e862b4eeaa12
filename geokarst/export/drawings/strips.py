"""A corridor as strip sheets with chainage, and a single line as a profile."""

import math
from itertools import pairwise

from geokarst.export.drawings.canvas import PAGE, Drawing, Panel, Span
from geokarst.export.drawings.plans import Plan, colour_bar
from geokarst.export.drawings.sections import (
    draw_readings,
    draw_section,
    exaggeration,
    holes_near,
    section_height,
)
from geokarst.export.palettes import Picture
from geokarst.export.route import Route
from geokarst.export.scene import Scene
from geokarst.plot.colours import ACCENT
from geokarst.plot.overlays import caption, drawn, look_of
from geokarst.plot.rounding import round_up
from geokarst.plot.text import with_units

LEFT = 48
WIDTH = PAGE - LEFT - 32
MOST_SHEETS = 40
SHEET_WIDTHS = 8
"""A sheet is at least this many times as long as the corridor is wide."""


def sheets_of(route: Route) -> list[Span]:
    """Return the chainages that each sheet covers. All are equally long, in round metres.

    Examples
    --------
    >>> import numpy as np
    >>> sheets_of(Route(np.array([(0, 0), (1000, 0)]), width=40))
    [(0.0, 500.0), (500.0, 1000.0)]
    """
    least = max(SHEET_WIDTHS * route.width, route.length / MOST_SHEETS)
    length = round_up(least)
    count = math.ceil(route.length / length - 0.015)
    if count <= 1:
        return [(0.0, route.length)]
    return list(pairwise(length * sheet for sheet in range(count + 1)))


def draw_strips(picture: Picture, scene: Scene, route: Route, *, whole: bool) -> list[Drawing]:
    """Draw a raster along a corridor, straightened.

    Parameters
    ----------
    whole
        On one strip, stretched across, instead of on sheets at true scale.
    """
    half = 0.65 * route.width + max(scene.grid.spacing) / 2
    spans = [(0.0, route.length)] if whole else sheets_of(route)
    targets = drawn(scene.targets, most=None) if picture.raster.stem == "caveness" else []
    drawings = []
    for number, (start, end) in enumerate(spans, 1):
        # Sheets overlap a little, so that a target on a join shows on both.
        overlap = 0.015 * (end - start)
        true_height = WIDTH * 2 * half / (end - start + 2 * overlap)
        height = max(true_height, 44)
        top = 42 if number == 1 else 16
        title = (
            ""
            if whole
            else f"Sheet {number} of {len(spans)}: chainage {start:,.0f} to {end:,.0f} m"
        )
        drawing = Drawing(top + height + 28, f"{picture.raster.title}. {title}")
        along = start - overlap, end + overlap
        plan = Plan(drawing, (LEFT, top, WIDTH, height), route, along, (-half, half))
        plan.show(picture, scene, targets)
        ratio = height / true_height
        stretch = f"; offsets are stretched ×{ratio:.2g}" if ratio > 1.05 else ""
        plan.frame(title or picture.raster.title, f"Chainage (m){stretch}", "Left (m)")
        plan.arrow(PAGE - 16, top + height / 2, scene.north)
        if number == 1:
            label = with_units(picture.raster.title, picture.raster.units)
            colour_bar(drawing, (LEFT + WIDTH - 190, 14, 190, 7), picture.colours, label)
        drawings.append(drawing)
    return drawings


def draw_line(scene: Scene, route: Route) -> Drawing:
    """Draw a single line: its main layer, caveness, and a section of the targets and holes."""
    targets = [target for target in drawn(scene.targets) if target.grade != "weak"]
    span = _span(route)
    holes = holes_near(scene.holes, route, span, max(5.0, route.length / 20))
    has_section = bool(holes) or any(target.depth_m is not None for target in targets)
    height = section_height(WIDTH, span, targets, holes)
    drawing = Drawing(208 + height if has_section else 190, "Profile of the line, with the targets")
    named = (name for target in targets for name in (target.depth_from, *target.layers_for))
    layer = next((name for name in named if name in scene.site.settings), scene.surveyed_layers[0])
    panel = _readings(drawing, scene.picture_of(layer, unfiltered=True), scene, route)
    panel.frame(f"{layer}, less its trend", None, scene.site.settings[layer].units)

    panel = Panel(drawing, (LEFT, 112, WIDTH, 50), span, (0, 1.05))
    along, caveness, _ = scene.along_line(scene.pictures["caveness"])
    panel.line(along, caveness, ACCENT)
    for target in targets:
        (chainage,), _ = route.locate(target.x, target.y)
        colour, _ = look_of(target)
        panel.dots(chainage, target.peak, colour, 4.5)
        panel.label(chainage, target.peak, caption(target), -3, fill=colour, font_weight="bold")
    panel.frame("Caveness", None if has_section else "Chainage (m)", "")
    if has_section:
        panel = draw_section(drawing, (LEFT, 180, WIDTH, height), route, span, targets, holes)
        panel.frame(f"Cross-section ({exaggeration(panel)})", "Chainage (m)", "Depth (m)")
    return drawing


def draw_layer(picture: Picture, scene: Scene, route: Route) -> Drawing:
    """Draw one raster along a single line."""
    drawing = Drawing(122, f"Profile of {picture.raster.title}")
    panel = _readings(drawing, picture, scene, route)
    panel.frame(picture.raster.title, "Chainage (m)", picture.raster.units)
    return drawing


def _span(route: Route) -> Span:
    return -0.02 * route.length, 1.02 * route.length


def _readings(drawing: Drawing, picture: Picture, scene: Scene, route: Route) -> Panel:
    return draw_readings(drawing, (LEFT, 14, WIDTH, 80), _span(route), scene.along_line(picture))
