"""From a Dataset that the user built or edited to a Site."""

import zlib
from dataclasses import replace

import numpy as np
import xarray as xr

from geokarst._core.crs import looks_like_degrees, name_crs
from geokarst._core.errors import InputError, about, suggest
from geokarst._core.grid import Grid, Window, describe_bounds, north_up
from geokarst._core.readings import Readings, in_crs
from geokarst._core.schema import parse
from geokarst._core.tiling import tiles
from geokarst._core.tiling.scratch import keep
from geokarst.derive.rules import Derivation, order
from geokarst.survey.assembly import aligned, assemble
from geokarst.survey.audit import Audit, LayerAudit
from geokarst.survey.conversion import readings_in
from geokarst.survey.gridding.alignment import common_grid, natural, same_spacing
from geokarst.survey.readers.dummies import blank, find_dummies
from geokarst.survey.settings import LayerSettings, Settings, derivations_of, inputs_of
from geokarst.survey.site import KNOWN, ORIGIN, Origin, Site, Trained

Survey = xr.Dataset | xr.DataArray | Site


def as_site(
    survey: Survey, settings: Settings | None = None, *, model: Trained | None = None
) -> Site:
    """Return a survey as a Site whose derived layers follow from its layers as they now are.

    Parameters
    ----------
    settings
        For the layers of a Dataset that should not take the defaults.
    model
        Prepare the layers as this model's were.
    """
    if isinstance(survey, xr.DataArray):
        survey = survey.to_dataset(name=survey.name or "layer")
    if isinstance(survey, xr.Dataset):
        return _from_dataset(survey, settings or {}, Audit(), model)
    if not isinstance(survey, Site):
        raise InputError(
            f"A survey is a Dataset or a Site, not a {type(survey).__name__}. For a recipe, "
            "pass geokarst.open_site(recipe)."
        )
    if settings:
        raise InputError(
            "A Site has its recipe's settings. Change them there, or pass site.survey."
        )
    if not (survey.may_be_edited or model):
        return survey
    outlines = (outline for outline in (survey.cave, survey.no_cave) if outline)
    if any(not Grid.of(outline.cells).matches(survey.grid) for outline in outlines):
        raise InputError(
            "The Site's survey is no longer on the cells of its known cave. Pass the cropped "
            "Dataset with its labels, or set mask under [grid] in the recipe."
        )
    stated = {name: layer for name, layer in survey.settings.items() if name in survey.survey}
    for name, layer in stated.items():
        _refuse_disagreement(name, layer, survey.survey[name])
    audit = replace(survey.audit, layers={}, notes=list(survey.audit.notes), problems=[])
    site = replace(_from_dataset(survey.survey, stated, audit, model), ground=survey.ground)
    if not site.grid.matches(survey.grid):
        return site
    for name in survey.readings:
        # Only a table that the user added has no reductions beside it.
        if name not in survey.reductions or _has_edited_readings(name, survey, site):
            raise InputError(
                f"Layer {name!r}: site.readings was edited, but its grid cannot follow. Edit the "
                "layer's file, leave readings out with `where` or `exclude`, or edit site.survey."
            )
    known = {key: getattr(survey, key) for key in KNOWN}
    return replace(site, **known)


def _refuse_disagreement(name: str, settings: LayerSettings, layer: xr.DataArray) -> None:
    """A Site's tolerances and derived layers were settled for the units and kind that it had."""
    for key in {"units", "kind"} & settings.model_fields_set:
        stated = getattr(settings, key)
        if stated and layer.attrs.get(key, stated) != stated:
            raise InputError(
                f"Layer {name!r}: its attributes say {key} = {layer.attrs[key]!r}, but the Site's "
                f"settings say {stated!r}. Change the recipe, or pass site.survey."
            )


def _has_edited_readings(name: str, given: Site, site: Site) -> bool:
    """Return whether the user changed, removed or added rows. A cropped site leaves some out."""
    if name not in site.readings:
        return False
    held = readings_in(given.readings[name], given.settings[name].units, site.settings[name].units)
    measured = in_crs(site.survey[name].encoding[ORIGIN].readings, site.grid.crs)
    place = ["x", "y"]
    has_more = held.duplicated(place).any() or _lacks(measured, held[place])
    return has_more or _lacks(held, site.readings[name][[*place, "value"]])


def _lacks(table: Readings, rows: Readings) -> bool:
    found = rows.merge(table[rows.columns], how="left", indicator=True)
    return bool((found["_merge"] != "both").any())


def _from_dataset(survey: xr.Dataset, given: Settings, audit: Audit, model: Trained | None) -> Site:
    import rioxarray  # noqa: F401  (gives the grids their .rio; the commands do without)

    own = Grid.of(survey)
    if not own.crs and looks_like_degrees(own.bounds, max(own.dx, own.dy)):
        raise InputError(
            f"The Dataset has no CRS, and its coordinates ({describe_bounds(own.bounds)}) look "
            "like degrees, not metres. Set it, as in survey.rio.write_crs(4326)."
        )
    layers = {str(name): v for name, v in survey.data_vars.items() if {"x", "y"} <= set(v.dims)}
    if not layers:
        raise InputError("the Dataset has no layer with dimensions 'y' and 'x'.")
    stated = _stated(layers, given)
    if model:
        # A reduction that the model takes as measured is one, whatever the Dataset records.
        stated |= {
            name: stated[name].but(derivation=None)
            for name, layer in model.layers.items()
            if name in layers and not layer.derivation
        }
    wanted = model.settings_for(stated) if model else stated
    origins = {}
    unedited = set()
    for name in sorted(set(layers) & set(wanted)):
        with about(f"Layer {name!r}"):
            origins[name] = _origin(name, layers[name], own, wanted[name], audit)
        if origins[name] is layers[name].encoding.get(ORIGIN):
            unedited.add(name)
    rules = derivations_of(wanted)
    for name in order(rules, wanted):
        first = rules[name].sources[0]
        if not (
            name in origins and _is_current(name, rules[name], layers, origins, unedited, wanted)
        ):
            origins.pop(name, None)
        elif first not in rules and not wanted[first].cell_size:
            stated[first] = stated[first].but(cell_size=tuple(layers[name].attrs["derived_on"]))
    grid = common_grid({"survey": own}, ["survey"], spacing=model.cell_size if model else None)
    site = assemble(origins, stated, grid, audit, model)
    record_sources(site)
    if grid.matches(own):
        like = north_up(next(iter(layers.values())))
        site.survey.coords.update({axis: like[axis].variable for axis in "xy"})
    return site


def _stated(layers: dict[str, xr.DataArray], given: Settings) -> dict[str, LayerSettings]:
    """Return each layer's settings: those given, and how the Dataset says that it was derived."""
    stated = dict.fromkeys(layers, LayerSettings())
    for name, settings in given.items():
        with about(f"Layer {name!r}"):
            stated[name] = parse(LayerSettings, settings)
        if name not in layers and not stated[name].derivation:
            raise InputError(f"The survey has no layer {name!r}. {suggest(name, layers)}")
    for name, layer in layers.items():
        rule = recorded_rule(layer)
        has_sources = rule and set(rule.sources) <= set(layers) - {name}
        if has_sources and "derivation" not in stated[name].model_fields_set:
            stated[name] = stated[name].but(derivation=rule)
    if not inputs_of(stated):
        raise InputError("Every layer has use=False. Leave at least one for the model.")
    return stated


def recorded_rule(layer: xr.DataArray) -> Derivation | None:
    """Return how a layer was derived, if geokarst did it."""
    try:
        return Derivation.model_validate_json(layer.attrs.get("derivation", ""))
    except ValueError:
        return None


def record_sources(site: Site) -> None:
    """Write on each derived layer what its sources hold, so that a later edit of them shows."""
    rules = derivations_of(site.settings)
    sources = {source for rule in rules.values() for source in rule.sources}
    fingerprints = {source: _fingerprint(site.survey[source]) for source in sources}
    for name, rule in rules.items():
        site.survey[name].attrs["derived_from"] = "; ".join(fingerprints[s] for s in rule.sources)


def _fingerprint(layer: xr.DataArray) -> str:
    """Return a text that changes when a layer's values or units do, and that files can hold."""

    def checksum(_: Window, block: np.ndarray) -> int:
        # NaN has many bit patterns.
        return zlib.crc32(np.where(np.isnan(block), np.inf, block).astype(float).tobytes())

    return f"{zlib.crc32(str(tiles.scan(checksum, layer)).encode())} {layer.attrs.get('units', '')}"


def _is_current(
    name: str,
    rule: Derivation,
    layers: dict[str, xr.DataArray],
    origins: dict[str, Origin],
    unedited: set[str],
    settings: Settings,
) -> bool:
    """Return whether a derived layer was made by this rule, from its sources as they now are."""
    attrs = layers[name].attrs
    if recorded_rule(layers[name]) != rule or not set(rule.sources) <= set(origins):
        return False
    for source in rule.sources:
        if settings[source].units not in ("", layers[source].attrs.get("units")):
            return False
    cells = tuple(attrs.get("derived_on", ()))
    return same_spacing(settings[rule.sources[0]].cell_size or cells, cells) and (
        set(rule.sources) <= unedited
        or attrs.get("derived_from")
        == "; ".join(_fingerprint(north_up(layers[source])) for source in rule.sources)
    )


def _origin(
    name: str, layer: xr.DataArray, grid: Grid, settings: LayerSettings, audit: Audit
) -> Origin:
    """Return where a layer came from if it is as geokarst gave it, or else the layer itself."""
    if layer.dtype.kind not in "biuf":
        raise InputError(f"it holds {layer.dtype}, not numbers. Give classes as numeric codes.")
    origin = layer.encoding.get(ORIGIN)
    layer = north_up(layer)
    layer = grid.wrap(layer.variable, attrs=layer.attrs)
    # Dask would otherwise compute each chunk again for every pass.
    layer = keep(layer) if layer.chunks else layer
    if origin and _is_unedited(layer, origin, grid):
        return origin
    row = LayerAudit(name, crs=name_crs(grid.crs), spacing=natural(grid).spacing)
    if dummies := find_dummies(layer.variable, kind=settings.completed(name, layer).kind):
        layer = tiles.apply(lambda block: blank(block, dummies), layer)
        row.count_dummies(dummies)
        audit.note(f"Layer {name!r}: dummy values masked: {sum(dummies.values()):,}.")
    return Origin(layer, row)


def _is_unedited(layer: xr.DataArray, origin: Origin, grid: Grid) -> bool:
    facts = ("units", "kind", "method")
    if bool(grid.crs) != bool(Grid.of(origin.layer).crs) or any(
        layer.attrs.get(key) != origin.layer.attrs.get(key) for key in facts
    ):
        return False
    expected = aligned(origin.layer, origin, grid)
    return all(
        tiles.scan(lambda _, a, b: np.allclose(a, b, 1e-9, 0, equal_nan=True), layer, expected)
    )
