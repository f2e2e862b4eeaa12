"""The drawings on a target's page: close-up maps, its profile and a cross-section."""

from dataclasses import dataclass

import numpy as np

from geokarst.export.drawings.canvas import PAGE, Drawing, Span
from geokarst.export.drawings.plans import Plan, colour_bar
from geokarst.export.drawings.sections import (
    draw_readings,
    draw_section,
    exaggeration,
    holes_near,
    passages_near,
    section_height,
)
from geokarst.export.route import Route
from geokarst.export.scene import Scene
from geokarst.export.wording import figure
from geokarst.plot.text import with_units
from geokarst.plot.views import values_at
from geokarst.targets import Target

MAP_SIDE = 160
MARGIN = 48


@dataclass(frozen=True)
class Profile:
    """One layer along a line, whose chainage 0 is abreast of the drill point.

    Attributes
    ----------
    readings
        Chainages, values and errors.
    curve
        The chainages and values of the fitted source, if there is one.
    caption
        What the dots, bars and curve are.
    """

    layer: str
    units: str
    line: Route
    span: Span
    readings: tuple[np.ndarray, np.ndarray, np.ndarray]
    curve: tuple[np.ndarray, np.ndarray] | None
    caption: str


def profile_of(target: Target, scene: Scene) -> Profile:
    """Return the profile of the layer that gives a target its depth, or else says the most."""
    fits = getattr(target, "fits", {})
    named = [
        name for name in (target.depth_from, *target.layers_for) if name in scene.site.settings
    ]
    fitted = [name for name in named if name in fits]
    layer = (fitted or named or scene.surveyed_layers)[0]
    reach = _reach(target, scene)
    if layer not in fits or fits[layer].x.size < 3:
        return _along_cells(target, scene, layer, reach)
    fit = fits[layer]
    line, near = _line_of_stations(target, scene, fit.x, fit.y)
    along, offset = line.locate(fit.x, fit.y)
    near &= np.abs(along) <= max(1.5 * reach, np.sort(np.abs(along[near]))[:7].max())
    along, offset = along[near], offset[near]
    room = 0.04 * np.ptp(along) or reach
    span = min(along.min(), 0) - room, max(along.max(), 0) + room
    smooth = np.linspace(*span, 160)
    off_line = np.abs(offset).max()
    caption = (
        f"Dots are {fit.read_from} at the stations "
        + (f"within {figure(off_line)} m of" if off_line >= 0.1 else "on")
        + " line A–B, less the trend and what soil, relief and other sources explain. Bars are "
        "one standard error, and the curve is the fitted source."
    )
    readings = along, fit.measured[near], fit.error[near]
    curve = smooth, fit.response(*line.place(smooth))
    return Profile(fit.read_from, fit.units, line, span, readings, curve, caption)


def draw_close_ups(target: Target, scene: Scene, profile: Profile) -> Drawing:
    """Draw caveness and the profile's layer around a target, north-up."""
    drawing = Drawing(MAP_SIDE + 68, f"Close-up maps of target {target.rank}")
    eastwards = Route.through(target.x, target.y, 90, scene.metres)
    reach = _reach(target, scene)
    across = PAGE / 2 - MARGIN - 22
    offsets = -reach, reach
    along = -reach * across / MAP_SIDE, reach * across / MAP_SIDE
    pictures = scene.pictures["caveness"], scene.picture_of(profile.layer, unfiltered=True)
    axes = ("East", "North") if scene.grid.crs else ("x", "y")
    for left, picture in zip((MARGIN, MARGIN + PAGE / 2), pictures, strict=True):
        plan = Plan(drawing, (left, 38, across, MAP_SIDE), eastwards, along, offsets)
        plan.show(picture, scene, [t for t in scene.targets if t.grade != "weak"], target)
        plan.trace(profile.line, profile.span)
        plan.frame("", f"{axes[0]} from the drill point (m)", f"{axes[1]} (m)")
        plan.arrow(left + across + 11, 56, scene.north)
        label = with_units(picture.raster.title, picture.raster.units)
        colour_bar(drawing, (left, 14, across, 7), picture.colours, label)
    return drawing


def draw_profile_and_section(target: Target, scene: Scene, profile: Profile) -> Drawing:
    """Draw the profile, over a cross-section if there is a depth or a borehole to show."""
    holes = holes_near(scene.holes, profile.line, profile.span, _reach(target, scene) / 3)
    has_section = target.depth_m is not None or bool(holes)
    width = PAGE - MARGIN - 22
    height = section_height(width, profile.span, [target], holes)
    drawing = Drawing(156 + height if has_section else 140, f"Profile across target {target.rank}")
    distance = f"Metres from the drill point, from A to B on bearing {profile.line.bearing():.0f}°"
    panel = draw_readings(
        drawing, (MARGIN, 14, width, 96), profile.span, profile.readings, profile.curve
    )
    panel.frame(f"Profile of {profile.layer}", None if has_section else distance, profile.units)
    if has_section:
        box = MARGIN, 128, width, height
        passages = passages_near(scene, profile.line, profile.span)
        panel = draw_section(drawing, box, profile.line, profile.span, [target], holes, passages)
        panel.frame(f"Cross-section ({exaggeration(panel)})", distance, "Depth (m)")
    return drawing


def _reach(target: Target, scene: Scene) -> float:
    """Return the metres around the drill point that hold the anomaly and some plain ground."""
    west, south, east, north = target.outline.bounds
    size = np.nan_to_num(max(east - west, north - south) * scene.metres)
    cell = max(scene.grid.spacing)
    # A long passage would shrink its own anomaly to a thread.
    most = 4 * target.depth_m if target.depth_m else 60 * cell
    return float(max(3 * (target.depth_m or 0), min(0.7 * size, most), 4 * cell))


def _line_of_stations(
    target: Target, scene: Scene, x: np.ndarray, y: np.ndarray
) -> tuple[Route, np.ndarray]:
    """Return the line past a target that the most stations lie close to, and which those are.

    It runs through the nearest station, and within 45° of square to a passage.
    """
    distances = np.hypot(x - target.x, y - target.y)
    nearest = distances.argmin()
    east, north = (x - x[nearest]) * scene.metres, (y - y[nearest]) * scene.metres
    if scene.line:
        bearing = scene.line.bearing_at(target.x, target.y)
        near = np.ones(x.size, bool)
    else:
        neighbours = np.argsort(np.hypot(east, north))[1:9]
        towards = np.degrees(np.arctan2(east[neighbours], north[neighbours])) % 180
        bearings = np.concatenate([[90, 0], towards, np.arange(5, 180, 5)])
        if target.azimuth is not None:
            bearings = bearings[np.abs((bearings - target.azimuth) % 180 - 90) <= 45]
        angles = np.radians(bearings)[:, None]
        offsets = np.abs(east * np.cos(angles) - north * np.sin(angles))
        # Along a passage the stations form a strip, and only its width can be crossed.
        _, across = Route.through(target.x, target.y, target.azimuth or 0, 1).locate(x, y)
        around = np.count_nonzero(distances <= np.abs(across).max())
        wanted = min(int(np.clip(0.9 * np.sqrt(around), 7, 40)), x.size)
        bands = np.sort(offsets, axis=1)[:, wanted - 1].round(3)
        best = bands.argmin()
        bearing = float(bearings[best])
        near = offsets[best] <= 1.2 * bands[best] + 0.01
    line = Route.through(x[nearest], y[nearest], bearing, scene.metres)
    (abreast,), _ = line.locate(target.x, target.y)
    start = line.place(abreast)
    return Route.through(float(start[0]), float(start[1]), bearing, scene.metres), near


def _along_cells(target: Target, scene: Scene, layer: str, reach: float) -> Profile:
    """Return a layer's cells across a target to which no source was fitted."""
    route = scene.route
    grid = scene.grid
    bearing = route.bearing_at(target.x, target.y) if route else 90.0
    line = Route.through(target.x, target.y, bearing, scene.metres)
    step = max(grid.spacing[0], reach / 60)
    along = step * np.arange(-np.ceil(reach / step), np.ceil(reach / step) + 1)
    picture = scene.picture_of(layer, unfiltered=True)
    values = values_at(picture.grid, *line.place(along))
    errors = np.full(along.size, np.nan)
    caption = f"Dots are the cells of {layer} on line A–B. No source was fitted to them."
    if layer in scene.half_widths:
        errors = values_at(scene.half_widths[layer], *line.place(along))
        caption += " Bars are the readings’ tolerance."
    span = along[0] - step / 2, along[-1] + step / 2
    return Profile(layer, picture.raster.units, line, span, (along, values, errors), None, caption)
