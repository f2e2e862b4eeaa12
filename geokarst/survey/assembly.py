"""From layers on their own cells to a Site: the step that recipes and Datasets share."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress

import numpy as np
import xarray as xr

from geokarst._core.errors import InputError, about
from geokarst._core.grid import CLASS_KINDS, Grid, Window
from geokarst._core.readings import Readings, in_crs, values_at
from geokarst._core.tiling import tiles
from geokarst._core.tiling.scratch import CELLS_IN_MEMORY, keep
from geokarst._core.tiling.summary import summarise
from geokarst.derive.rules import Derivation, order
from geokarst.survey.anomaly import prepare
from geokarst.survey.audit import Audit, LayerAudit, describe_grid
from geokarst.survey.conversion import in_units_of
from geokarst.survey.gridding import warp
from geokarst.survey.gridding.alignment import common_grid, grown, natural
from geokarst.survey.settings import (
    LayerSettings,
    Settings,
    ancestry,
    deciding,
    derivations_of,
    method_of,
)
from geokarst.survey.site import ORIGIN, Origin, Site, Trained


def assemble(
    origins: Mapping[str, Origin],
    stated: Settings,
    grid: Grid,
    audit: Audit,
    model: Trained | None = None,
) -> Site:
    """Compute the derived layers at their sources' own spacing, then put all on ``grid``.

    Parameters
    ----------
    origins
        The measured layers. A derived layer that is among them is taken as it is.
    audit
        Gains a row for each layer. Any problem in it is raised, once all have been looked for.
    model
        Prepare the layers as this model's were, and refuse those that do not suit it.
    """
    if model:
        origins, stated = in_units_of(model.layers, origins, stated, audit)
    wanted = model.settings_for(stated) if model else stated
    if audit.problems:
        wanted = {name: wanted[name] for name in origins}
    layers = _Layers({name: origins[name] for name in wanted if name in origins}, wanted, audit)
    with audit.attempt():
        layers.derive()
    audit.grid = describe_grid(grid)
    survey = {}
    for name, origin in sorted(layers.origins.items()):
        audit.layers[name] = replace(origin.audit, layer=name)
        with audit.attempt(f"Layer {name!r}"):
            survey[name] = aligned(origin.layer, origin, grid)
            _describe(name, survey[name], layers.settings, audit)
    for name, share in _coverage(survey, layers.settings).items():
        audit.layers[name].coverage = share
    audit.raise_problems()
    site = Site(xr.Dataset(survey), {name: layers.settings[name] for name in survey}, audit=audit)
    for name, origin in layers.origins.items():
        site.survey[name].encoding[ORIGIN] = origin
        if origin.half_widths is not None:
            site.carried[name] = _not_negative(aligned(origin.half_widths, origin, grid))
        if origin.errors is not None:
            site.errors[name] = _not_negative(aligned(origin.errors, origin, grid))
        if origin.readings is not None and origin.reductions is not None:
            site.readings[name] = _on_surveyed_ground(
                in_crs(origin.readings, grid.crs), origin, grid
            )
            site.reductions[name] = in_crs(origin.reductions, grid.crs)
    if model:
        with audit.attempt():
            _check_against_model(model, site, origins, stated)
        audit.raise_problems()
    return site


def aligned(layer: xr.DataArray, origin: Origin, grid: Grid) -> xr.DataArray:
    """Return a layer or its half-widths on ``grid``, blank where its masks say so."""
    layer = _resampled(layer, grid, classes=layer.attrs.get("kind") in CLASS_KINDS)
    for mask in origin.masks:
        inside = warp.resample(mask, grid, classes=True)
        layer = tiles.apply(lambda block, kept: np.where(kept == 1, block, np.nan), layer, inside)
    return layer


class _Layers:
    """The layers on their own cells, to which the derived ones are added."""

    def __init__(self, origins: dict[str, Origin], stated: Settings, audit: Audit) -> None:
        self.stated = stated
        self.audit = audit
        self.rules = derivations_of(stated)
        self.origins: dict[str, Origin] = {}
        self.settings: dict[str, LayerSettings] = {}
        for name, origin in origins.items():
            with audit.attempt(f"Layer {name!r}"):
                self.add(name, origin)

    def add(self, name: str, origin: Origin) -> None:
        settings = self.stated[name].completed(name, origin.layer)
        layer, settings = _recoded(origin.layer, settings)
        attrs = {"source_spacing": natural(Grid.of(layer)).spacing, **layer.attrs}
        attrs |= {"kind": settings.kind} | ({"units": settings.units} if settings.units else {})
        self.origins[name] = replace(origin, layer=layer.rename(name).assign_attrs(attrs))
        self.settings[name] = settings

    def derive(self) -> None:
        if self.audit.problems:
            return
        for name in ancestry(self.stated, self.rules) - set(self.rules):
            if self.settings[name].is_classes:
                raise InputError(
                    f"Layer {name!r} holds classes, so nothing can be derived from it."
                )
        for name in order(self.rules, self.settings):
            rule = self.rules[name]
            with about(f"Layer {name!r}"):
                if name not in self.origins:
                    self.add(name, self.computed(name, rule))
                if not rule.is_terrain:
                    result = self.origins[name].layer
                    cells = Grid.of(result)
                    widths = [self.half_widths(source, cells) for source in rule.sources]
                    sources = [warp.resample(self.origins[s].layer, cells) for s in rule.sources]
                    carried = rule.carry(result, widths, sources)
                    self.origins[name] = replace(self.origins[name], half_widths=carried)

    def computed(self, name: str, rule: Derivation) -> Origin:
        first, *others = map(self.source, rule.sources)
        cells = Grid.of(first)
        layer = keep(rule.compute([first, *(_resampled(other, cells) for other in others)]))
        layer = layer.assign_attrs(
            source_spacing=first.attrs["source_spacing"],
            derivation=rule.model_dump_json(by_alias=True, exclude_none=True),
            derived_on=cells.spacing,
        )
        for inherited in ("kind", "method"):
            layer.attrs.pop(inherited, None)
        masks = {id(mask): mask for source in rule.sources for mask in self.origins[source].masks}
        row = LayerAudit(name, format=f"{rule.derive} of {', '.join(rule.sources)}")
        return Origin(layer, row, masks=tuple(masks.values()))

    def source(self, name: str) -> xr.DataArray:
        """Return a source in metres on the ground, on the cells that a model derived it on.

        A slope taken over 1 m is not the slope taken over 10 m.
        """
        layer = self.origins[name].layer
        if name in self.rules:
            return layer
        own = Grid.of(layer)
        cells = common_grid({name: own}, [name], spacing=self.settings[name].cell_size)
        if not cells.matches(own):
            layer = _resampled(layer, cells)
            self.origins[name] = replace(self.origins[name], layer=layer)
        self.settings[name] = self.settings[name].but(cell_size=cells.spacing)
        return layer

    def half_widths(self, name: str, cells: Grid) -> xr.DataArray:
        layer = self.origins[name].layer
        carried = self.origins[name].half_widths
        with about(f"its source {name!r}"):
            source = prepare(layer, self.settings[name], carried)
        self.settings[name] = self.settings[name].but(tolerance=source.settings.tolerance)
        self.audit.note_on(name, source.notes)
        if source.half_widths is None:
            return warp.resample(tiles.apply(lambda block: 0 * block, layer), cells)
        return _not_negative(warp.resample(source.half_widths, cells))


def _recoded(layer: xr.DataArray, settings: LayerSettings) -> tuple[xr.DataArray, LayerSettings]:
    """Give named classes the codes that the settings have for them. New names take new codes."""
    own = tuple(layer.attrs.get("class_names", ()))
    if own and settings.kind == "ordinal":
        raise InputError(
            'its classes are names, which have no order. Number them, or set kind = "nominal".'
        )
    known = settings.class_names or ()
    if own == known:
        return layer, settings
    if not (own and known):
        raise InputError(
            "its classes are names in one survey and numbers in the other. Write them alike."
        )
    code_of = {name.casefold(): code for code, name in enumerate(known)}
    names = (*known, *(name for name in own if name.casefold() not in code_of))
    code_of = {name.casefold(): code for code, name in enumerate(names)}
    codes = np.array([*(code_of[name.casefold()] for name in own), np.nan])
    layer = tiles.apply(lambda block: codes[np.nan_to_num(block, nan=-1).astype(int)], layer)
    return layer.assign_attrs(class_names=names), settings.but(class_names=names)


def _describe(name: str, layer: xr.DataArray, settings: Settings, audit: Audit) -> None:
    found = summarise(layer)
    row = audit.layers[name]
    row.units = settings[name].units
    if not found.count:
        raise InputError("it has no values on the survey's grid. Check it, or remove it.")
    row.range = found.minimum, found.maximum
    row.kind = settings[name].kind
    if row.kind == "nominal":
        codes = tiles.scan(lambda _, block: np.unique(block[np.isfinite(block)]), layer)
        row.classes = np.unique(np.concatenate(codes)).size
    row.method = method_of(name, settings) or ""
    if settings[name].derivation and (undefined := layer.attrs.get("undefined")):
        audit.note(f"Layer {name!r}: cells left blank, where it is not defined: {undefined:,}.")
    if settings[name].derivation and "coefficient" in layer.attrs:
        audit.note(
            f"Layer {name!r}: corrected by {layer.attrs['coefficient']:.3g} "
            f"{row.units or 'units'} for each metre of height."
        )


def _coverage(survey: Mapping[str, xr.DataArray], settings: Settings) -> dict[str, float]:
    """Return each layer's share of the surveyed cells, which may be a corridor across the grid."""
    fields = deciding(settings, (name for name in survey if not settings[name].derivation))
    is_field = [name in fields for name in survey]

    def count(_: Window, *blocks: np.ndarray) -> list[int]:
        measured = [np.isfinite(block) for block in blocks]
        surveyed = np.logical_or.reduce(list(compress(measured, is_field)))
        return [int(np.count_nonzero(cells & surveyed)) for cells in (surveyed, *measured)]

    if not fields:
        return {}
    total, *counts = np.sum(tiles.scan(count, *survey.values()), axis=0).tolist()
    return {name: cells / max(total, 1) for name, cells in zip(survey, counts, strict=True)}


def _check_against_model(
    model: Trained, site: Site, origins: Mapping[str, Origin], stated: Settings
) -> None:
    """Refuse a survey that does not suit the model, and note what is taken on trust."""
    measured = [name for name, layer in site.settings.items() if not layer.derivation]
    units = {name: stated[name].completed(name, origins[name].layer).units for name in measured}
    rows = site.audit.layers
    site.audit.note(*model.check_units(units))
    spacings = {name: spacing for name in measured if (spacing := rows[name].spacing)}
    site.audit.note(*model.check_spacing(spacings))
    without_units = [name for name in measured if not units[name]]
    model.check_scale({name: span for name in without_units if (span := rows[name].range)})
    for name, rule in derivations_of(site.settings).items():
        if rule.bearing is not None and not rule.counterpart(name, derivations_of(stated)):
            site.audit.note(
                f"Layer {name!r}: its lines are taken to run at {rule.bearing:g}°, as in training. "
                "If they do not, derive it in this recipe with their bearing."
            )


def _on_surveyed_ground(stations: Readings, origin: Origin, grid: Grid) -> Readings:
    """Leave out the stations beyond the grid, or on ground that a mask blanks."""
    # A station on the very edge of a coarser grid still belongs to it.
    west, south, east, north = grown(grid, min(grid.spacing)).bounds
    kept = stations["x"].between(west, east) & stations["y"].between(south, north)
    for mask in origin.masks:
        kept &= values_at(warp.resample(mask, grid, classes=True), stations) == 1
    return stations[kept].reset_index(drop=True)


def _not_negative(half_widths: xr.DataArray) -> xr.DataArray:
    """Resampling extends slopes into the outer half cell, which can take a width below zero."""
    return tiles.apply(lambda block: np.maximum(block, 0), half_widths)


def _resampled(layer: xr.DataArray, grid: Grid, *, classes: bool = False) -> xr.DataArray:
    """Return ``layer`` on ``grid``, resampled once rather than at each read."""
    resampled = warp.resample(layer, grid, classes=classes)
    cheap = grid.offset_in(Grid.of(layer)) is not None and grid.size > CELLS_IN_MEMORY
    return resampled if cheap else keep(resampled)
