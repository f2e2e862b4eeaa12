"""Ground seen from the side: readings along a line, and what lies under it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from geokarst.export.drawings.canvas import FAINT, INK, Drawing, Panel, Span, add, padded
from geokarst.export.route import Route
from geokarst.export.scene import Scene
from geokarst.export.wording import depth_of, figure, hole_depth
from geokarst.plot.colours import ACCENT, HOLES
from geokarst.plot.overlays import caption, look_of
from geokarst.plot.text import SMALL, fitted
from geokarst.targets import Target

MOST_DOTS = 400
GROUND = "#f4efe6"
NO_PASSAGES = np.empty((0, 2))


def draw_readings(
    drawing: Drawing,
    box: Sequence[float],
    span: Span,
    readings: tuple[np.ndarray, np.ndarray, np.ndarray],
    curve: tuple[np.ndarray, np.ndarray] | None = None,
) -> Panel:
    """Draw readings, given as chainages, values and errors, and the curve fitted to them."""
    order = np.argsort(readings[0])
    along, values, errors = (np.asarray(part, float)[order] for part in readings)
    heights = [values, values - errors, values + errors, *(curve[1:] if curve else ())]
    panel = Panel(drawing, box, span, padded(*heights))
    panel.line(span, (0, 0), FAINT, stroke_width=0.4)
    if along.size > MOST_DOTS:
        shown = slice(None, None, 1 + along.size // (10 * MOST_DOTS))
        panel.line(along[shown], values[shown], stroke_width=0.6)
    else:
        panel.bars(along, values - errors, values + errors, stroke_width=0.6)
        panel.dots(along, values, size=3.0 if along.size < 100 else 1.8)
    if curve:
        panel.line(*curve, ACCENT, stroke_width=1.4)
    return panel


def holes_near(holes: Sequence[Any], line: Route, span: Span, reach: float) -> list[Any]:
    """Return the boreholes within ``reach`` metres of a stretch of a line."""
    along, offset = line.locate([hole.x for hole in holes], [hole.y for hole in holes])
    near = (along >= span[0]) & (along <= span[1]) & (np.abs(offset) <= reach)
    return [hole for hole, is_near in zip(holes, near, strict=True) if is_near]


def passages_near(scene: Scene, line: Route, span: Span) -> np.ndarray:
    """Return rows of the chainage and depth of surveyed passages within a cell of a line."""
    depths = scene.site.cave.depths if scene.site.cave else None
    if depths is None:
        return NO_PASSAGES
    along, offset = line.locate(depths["x"], depths["y"])
    near = (along >= span[0]) & (along <= span[1]) & (np.abs(offset) <= max(scene.grid.spacing))
    return np.column_stack([along, depths["depth_m"]])[near & (depths["depth_m"] > 0)]


def section_height(
    width: float, span: Span, targets: Sequence[Target], holes: Sequence[Any]
) -> float:
    """Return the points that a section needs to be true to scale, as far as a page allows."""
    return float(np.clip(width * _deepest(targets, holes) / np.ptp(span), 80, 150))


def _deepest(targets: Sequence[Target], holes: Sequence[Any]) -> float:
    """Return the depth that a section must reach, with room for a caption at the bottom."""
    depths = [target.drill_to_m or target.depth_max_m or target.depth_m or 0 for target in targets]
    depths += [depth for hole in holes for depth in (hole.depth, hole.void_top, hole.void_base)]
    return 1.2 * float(np.nanmax([1.0, *depths]))


def draw_section(
    drawing: Drawing,
    box: Sequence[float],
    line: Route,
    span: Span,
    targets: Sequence[Target],
    holes: Sequence[Any],
    passages: np.ndarray = NO_PASSAGES,
) -> Panel:
    """Draw the targets that have a depth, boreholes and surveyed passages, projected on a line."""
    targets = [target for target in targets if target.depth_m is not None]
    deepest = _deepest(targets, holes)
    if passages.size:
        # The uppermost is the one that could give the anomaly.
        chainage, uppermost = passages[passages[:, 1].argmin()]
        deepest = max(deepest, 1.2 * uppermost)
    at_true_scale = np.ptp(span) * box[3] / box[2]
    floor = at_true_scale if deepest <= at_true_scale <= 1.5 * deepest else deepest
    panel = Panel(drawing, box, span, (floor, 0))
    add(panel.inside, "rect", width=panel.width, height=panel.height, fill=GROUND)
    for target in targets:
        _draw_body(panel, float(line.locate(target.x, target.y)[0][0]), target, len(targets) == 1)
    if passages.size:
        panel.dots(passages[:, 0], passages[:, 1], size=2.2)
        panel.label(chainage, uppermost, "surveyed passage", -22, font_size=7)
    for number, hole in enumerate(holes):
        (along,), (offset,) = line.locate(hole.x, hole.y)
        bottom = np.fmax.reduce([hole.depth, hole.void_top, hole.void_base])
        if np.isnan(bottom):
            panel.bars(along, 0, deepest / 2, stroke_dasharray="1 2")
        else:
            panel.bars(along, 0, bottom, stroke_width=1.3)
        base = np.fmax(hole.void_base, hole.void_top + deepest / 50)
        panel.bars(along, hole.void_top, base, HOLES["void"][1], stroke_width=5.0)
        off = f", {figure(abs(offset))} m off the line" if abs(offset) >= 0.5 else ""
        words = f"{fitted(hole.name, 1, SMALL)}: {hole.result or 'no result'}{off}"
        panel.label(along, 0, words, rise=-10 - 9 * (number % 3), font_size=7)
    return panel


def exaggeration(panel: Panel) -> str:
    """Return how a section's depths are drawn against its distances, in words."""
    ratio = (panel.height / abs(panel.up[0] - panel.up[1])) / (panel.width / np.ptp(panel.across))
    return "true scale" if 0.95 < ratio < 1.05 else f"vertical scale ×{ratio:.2g}"


def _draw_body(panel: Panel, along: float, target: Target, alone: bool) -> None:
    """Draw the equivalent sphere or cylinder, the interval of its depth, and the hole to drill."""
    colour, _ = look_of(target)
    depth = target.depth_m or 0.0
    radius = 0.0 if target.roof_m is None else depth - target.roof_m
    angles = np.linspace(0, 2 * np.pi, 49)
    ring = along + radius * np.cos(angles), depth + radius * np.sin(angles)
    panel.line(*ring, colour, fill="white")
    if target.drill_to_m is not None and target.worth_drilling:
        panel.bars(along, 0, target.drill_to_m, INK, stroke_width=0.7, stroke_dasharray="4 2")
        panel.mark(along, target.drill_to_m, "M-3-4h6l-3 4z")
        if alone:
            panel.label(along, target.drill_to_m, f"drill to {hole_depth(target)}", -7)
    if target.depth_min_m is not None and target.depth_max_m is not None:
        panel.bars(along, target.depth_min_m, target.depth_max_m, colour, stroke_width=1.8)
        for end in target.depth_min_m, target.depth_max_m:
            panel.mark(along, end, "M-3.5 0h7", stroke=colour, stroke_width=1.2)
    panel.dots(along, depth, colour, 4.5)
    words = f"centre {depth_of(target)}" if alone else caption(target)
    panel.label(along, depth, words, -3, radius, fill=colour, font_weight="bold")
