"""From a recipe to a Site: read, place, reduce, merge, grid and assemble, auditing each step."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache

import xarray as xr

from geokarst._core.crs import name_crs, on_earth, parse_crs
from geokarst._core.errors import InputError
from geokarst._core.grid import Grid
from geokarst._core.heights import heights_in_metres
from geokarst._core.readings import Readings, with_facts
from geokarst.survey import placing
from geokarst.survey.assembly import assemble
from geokarst.survey.audit import Audit, LayerAudit, describe_grid
from geokarst.survey.datasets import record_sources
from geokarst.survey.exclusion import blanked, reduced_without
from geokarst.survey.gridding import warp
from geokarst.survey.gridding.alignment import common_grid, grown, natural
from geokarst.survey.inputs import Inputs
from geokarst.survey.measured import Measured, from_raster, from_readings
from geokarst.survey.opening import LayerFiles, Opened, Shapes, open_layer
from geokarst.survey.readers import formats
from geokarst.survey.readers.formats.raster import Raster
from geokarst.survey.readers.paths import with_sidecars
from geokarst.survey.readers.tabular.tables import read_table
from geokarst.survey.recipe import Recipe
from geokarst.survey.settings import Settings, deciding, derivations_of, method_of, sources_of
from geokarst.survey.site import Origin, Site, Trained


def open_survey(recipe: str | os.PathLike[str]) -> xr.Dataset:
    """Return a recipe's raw and derived layers on one north-up grid, NaN where not measured.

    Large layers wait in temporary files, and are read as they are used.

    Parameters
    ----------
    recipe
        A ``survey.toml``, or its folder.

    Returns
    -------
    xarray.Dataset
        One variable for each layer, with its trend and noise still in it.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "sp.grd").write_text("DSAA 2 2  0 10  0 10  1 4  1 2 3 4")
    ...     _ = Path(folder, "survey.toml").write_text('layers.sp.path = "sp.grd"')
    ...     open_survey(folder)["sp"].to_numpy().tolist()
    [[3.0, 4.0], [1.0, 2.0]]
    """
    return open_site(recipe, labels=False).survey


def open_site(
    recipe: str | os.PathLike[str], *, labels: bool = True, model: Trained | None = None
) -> Site:
    """Return a recipe's survey with its settings, readings, labels and audit.

    Parameters
    ----------
    recipe
        A ``survey.toml``, or its folder.
    labels
        Read the recipe's labels, if it has any.
    model
        Prepare the layers as this model's were, whatever the recipe says about processing.

    Returns
    -------
    Site
        Its ``survey`` is the Dataset that :func:`open_survey` returns.

    Raises
    ------
    InputError
        With every problem that could be found.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "sp.grd").write_text("DSAA 2 2  0 10  0 10  1 4  1 2 3 4")
    ...     _ = Path(folder, "survey.toml").write_text('layers.sp.path = "sp.grd"')
    ...     site = open_site(folder)
    >>> list(site.settings), site.grid.spacing
    (['sp'], (10.0, 10.0))
    """
    import rioxarray  # noqa: F401  (gives the grids their .rio; the commands do without)

    site = load_site(Recipe(recipe), labels=labels, model=model)
    record_sources(site)
    return replace(site, may_be_edited=True)


def load_site(
    recipe: Recipe, *, labels: bool = True, model: Trained | None = None, audit: Audit | None = None
) -> Site:
    """Do the work of :func:`open_site`. ``audit`` holds what was found, even after an error."""
    audit = audit or Audit()
    stated = recipe.settings()
    loader = _Loader(recipe, model.settings_for(stated) if model else stated, audit)
    loader.open_files()
    loader.place()
    loader.measure()
    grid = loader.choose_grid(model.cell_size if model else None)
    origins = loader.read(grid)
    known = loader.inputs.known(grid, loader.elevation) if labels else {}
    site = assemble(origins, stated, grid, audit, model)
    return replace(site, ground=recipe.contents.ground, **known)


class _Loader:
    """The steps of :func:`load_site`. Each does what it can with what the last one left."""

    def __init__(self, recipe: Recipe, settings: Settings, audit: Audit) -> None:
        self.recipe = recipe
        self.sections = recipe.contents.layers
        self.settings = {name: layer.completed(name) for name, layer in settings.items()}
        self.audit = audit
        self.inputs = Inputs(recipe, audit)
        self.opened: dict[str, Opened] = {}
        self.measured: dict[str, Measured] = {}

    def attempt(self, name: str) -> AbstractContextManager[None]:
        return self.audit.attempt(f"Layer {name!r} ({self.audit.layers[name].file})")

    def open_files(self) -> None:
        tables = cache(read_table)
        for name, layer in self.settings.items():
            row = self.audit.layers[name] = LayerAudit(name)
            if layer.derivation:
                continue
            section = self.sections[name]
            assert section.path is not None
            row.file = section.path if isinstance(section.path, str) else ", ".join(section.path)
            with self.attempt(name):
                paths = self.recipe.matching(section.path)
                positions = self.inputs.locate(section.positions) if section.positions else None
                opened = open_layer(LayerFiles(name, paths, positions, section, layer, tables))
                self.audit.files += paths
                if isinstance(opened, Raster) and formats.is_grid(paths[0]):
                    # Asking GDAL for the sidecars of every tile would open them all again.
                    self.audit.files += formats.companions(paths[0])
                elif callable(opened):
                    self.audit.files += with_sidecars(paths[0])
                if section.crs and not section.pegs and not callable(opened):
                    opened = placing.labelled(opened, parse_crs(section.crs))
                self.opened[name] = opened

    def place(self) -> None:
        files = {name: opened for name, opened in self.opened.items() if not callable(opened)}
        self.inputs.layers_crs = next(filter(on_earth, map(placing.crs_of, files.values())), None)
        for name in files:
            with self.attempt(name):
                del self.opened[name]
                self.opened[name] = self.placed(name, files)

    def placed(self, name: str, files: Mapping[str, Raster | Readings]) -> Raster | Readings:
        opened = files[name]
        row = self.audit.layers[name]
        if not isinstance(opened, Raster) and opened["x"].isna().all():
            raise InputError(
                'its stations have no places. Add positions = "FILE", a table of station, x, y '
                "and height."
            )
        own = placing.crs_of(opened)
        pegs = None if on_earth(own) else self.inputs.pegs(name)
        if pegs and (self.sections[name].pegs or pegs.apply_to(placing.extent(opened))):
            row.crs = f"{name_crs(pegs.crs)} (by pegs)"
            return placing.pegged(opened, pegs)
        crs = placing.settle_crs(opened, files, self.inputs.crs)
        row.crs = name_crs(crs)
        if crs and not own:
            row.crs += " (recipe)" if self.inputs.crs else " (assumed)"
        return placing.labelled(opened, crs)

    def measure(self) -> None:
        # Heights come first, since gravity is corrected for the terrain.
        for name in sorted(self.opened, key=lambda name: self.settings[name].kind != "elevation"):
            opened = self.opened[name]
            row = self.audit.layers[name]
            classes = self.settings[name].is_classes
            with self.attempt(name):
                if isinstance(opened, Raster):
                    self.measured[name] = from_raster(opened, row, kind=self.settings[name].kind)
                elif not callable(opened):
                    readings = self.reduced(name, opened)
                    self.measured[name] = from_readings(readings, row, classes=classes)
                    self.audit.note_on(name, self.measured[name].notes)

    def reduced(self, name: str, readings: Readings) -> Readings:
        from geokarst.survey.reduction import reduce_layer

        section = self.sections[name]
        if stated := section.method or readings.attrs.get("method"):
            self.settings[name] = self.settings[name].but(method=stated)
        method = method_of(name, self.settings)

        def reduce(readings: Readings) -> Readings:
            if self.settings[name].is_classes:
                return readings
            return reduce_layer(
                readings,
                name=name,
                method=method,
                steps=section.reduce,
                base=section.base,
                utc_offset=section.utc_offset,
                level=section.level,
                density=self.recipe.contents.ground.density,
                elevation=self.elevation,
            )

        readings = with_facts(readings, units=section.units or readings.attrs.get("units"))
        excluded = self.inputs.excluded(name)
        return reduced_without(readings, excluded, reduce) if excluded else reduce(readings)

    def elevation(self, around: Grid | None = None) -> xr.DataArray | None:
        """Return the recipe's first elevation layer in metres, on its own cells.

        Cells in degrees or Web Mercator are projected, since their sizes are not the ground's.
        """
        for name in self.sections:
            if name in self.measured and method_of(name, self.settings) == "topography":
                heights = self.measured[name].read(around or self.measured[name].grid).layer
                if units := self.sections[name].units:
                    heights = heights.assign_attrs(units=units)
                heights = heights_in_metres(heights.rename(name))
                return warp.resample(heights, natural(Grid.of(heights)))
        return None

    def choose_grid(self, spacing: tuple[float, float] | None) -> Grid:
        section = self.recipe.contents.grid
        fields = deciding(self.settings, self.measured)
        used = sources_of(self.settings)
        with self.audit.attempt():
            if self.measured:
                grid = common_grid(
                    {name: layer.grid for name, layer in self.measured.items()},
                    # A layer that the model never sees must not change its cells.
                    [name for name in fields if name in used] or fields,
                    like=section.like if section.like in self.measured else None,
                    spacing=spacing or section.spacing,
                )
                self.audit.grid = describe_grid(grid)
                return grid
        self.audit.raise_problems()
        raise InputError("Vector layers have no cells of their own. Add a grid or a station table.")

    def read(self, grid: Grid) -> dict[str, Origin]:
        masks = self.inputs.study_area(grid)
        origins = {}
        for name, opened in self.opened.items():
            with self.attempt(name):
                if layer := self.measured.get(name):
                    margin = _margin(name, self.settings, layer.spacing) + 3 * max(layer.spacing)
                    origin = layer.read(grown(grid, margin))
                elif callable(opened):
                    origin = self.drawn(name, opened, grid)
                else:
                    continue
                origins[name] = replace(origin, masks=masks)
                if excluded := self.inputs.excluded(name):
                    origins[name] = blanked(origins[name], excluded)
        return origins

    def drawn(self, name: str, shapes: Shapes, grid: Grid) -> Origin:
        layer = shapes(grid, default_crs=self.inputs.crs, pegs=self.inputs.pegs(name))
        row = self.audit.layers[name]
        row.format = layer.attrs.pop("format")
        row.crs = layer.attrs.pop("source_crs")
        self.audit.note_on(name, layer.attrs.pop("notes", ()))
        return Origin(layer, row)


def _margin(name: str, settings: Settings, spacing: tuple[float, float]) -> float:
    """Return how far around the site the layers derived from ``name`` look, in metres."""
    return max(
        (
            rule.margin(spacing) + _margin(child, settings, spacing)
            for child, rule in derivations_of(settings).items()
            if name in rule.sources
        ),
        default=0.0,
    )
