"""Choose the cells that a model learns from and is judged on."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import xarray as xr

from geokarst._core.errors import InputError
from geokarst._core.grid import Grid, Window, describe_bounds, north_up
from geokarst._core.numerics.convolution import within_reach
from geokarst._core.tiling import tiles
from geokarst._core.tiling.scratch import keep_all
from geokarst._core.tiling.summary import sample
from geokarst.neurons import Table
from geokarst.neurons.table import has_value
from geokarst.processing import Anomalies
from geokarst.survey.gridding import warp
from geokarst.survey.settings import ancestry, inputs_of, sources_of
from geokarst.training.cells import Cells, Role, subset
from geokarst.training.copies import refuse_copies
from geokarst.training.lattice import Lattice
from geokarst.training.regional import curved_layers, without_regionals

MOST_LABELLED = 5000
"""Cells drawn from each labelled class. More would cost time and barely move the model."""
BACKGROUND = 3000
FEWEST_SOUND = 3
ENOUGH_SOUND = 500
"""Cells of sound ground that are contrast enough for a cave of any size."""
NO_CAVE_SURVEYED = (
    "No labelled cave lies on surveyed ground, so there is nothing to learn from. "
    "Check the labels against the layers' gaps and the mask."
)


@dataclass(frozen=True)
class TrainingSet:
    """The sampled cells of a labelled survey, and their inputs.

    Attributes
    ----------
    anomalies
        As the neurons read them, which is without the ``regionals``.
    roles
        Each cell's role, were it scored.
    scored
        1 where a cell is scored.
    lattice
        The labels and the ground around them, on cells that fit in memory.
    readings
        The raw inputs, and the layers that they are derived from, on that lattice.
    regionals
        The degree of the curved regional field in each layer that has one.
    """

    anomalies: Anomalies
    cells: Cells
    table: Table
    roles: xr.Variable
    scored: xr.Variable
    lattice: Lattice
    readings: dict[str, np.ndarray]
    regionals: dict[str, int]

    @classmethod
    def draw(cls, anomalies: Anomalies, labels: xr.DataArray | None = None, seed: int = 0) -> Self:
        """Sample a processed survey.

        Parameters
        ----------
        labels
            1 for cave, 0 for no cave, NaN for unlabelled; by default the site's own.
        """
        marks = _on_grid(anomalies, labels).variable
        reach = anomalies.reach

        def classify(window: Window) -> tuple[np.ndarray, np.ndarray]:
            block = tiles.read(marks, window, reach)
            inner = block[
                reach[0] : block.shape[0] - reach[0], reach[1] : block.shape[1] - reach[1]
            ]
            if ((inner != 0) & (inner != 1) & ~np.isnan(inner)).any():
                raise InputError("labels must be 1 for cave, 0 for no cave, or NaN for unlabelled.")
            roles = within_reach(block == 1, reach).astype(np.uint8)
            roles[inner == 0] = Role.NO_CAVE
            roles[inner == 1] = Role.CAVE
            return roles, anomalies.coverage(window)[0]

        roles, scored = keep_all(classify, marks.shape, [np.uint8, np.uint8])
        cells = _sample(roles, scored, seed)
        lattice = Lattice.around(cells, roles, scored, anomalies.grid.spacing)
        settings = anomalies.settings
        survey = anomalies.site.survey
        names = sorted(ancestry(settings, inputs_of(settings)))
        readings = dict(zip(names, lattice.read([survey[name] for name in names]), strict=True))
        refuse_copies({name: readings[name] for name in sources_of(settings)}, lattice)
        if not _is_contrast_enough(cells, lattice):
            cells = replace(cells, roles=_sound_as_background(cells.roles))
            lattice = replace(lattice, roles=_sound_as_background(lattice.roles))
        regionals = curved_layers(settings, readings)
        anomalies = without_regionals(anomalies, regionals)
        table = anomalies.table_at(cells.rows, cells.columns)
        # A cell can be surveyed and still lack every input, as where a logarithm is not defined.
        kept = has_value(table)
        cells = cells[kept]
        table = subset(table, kept)
        if not cells.is_cave.any():
            raise InputError(NO_CAVE_SURVEYED)
        measured = (column.values[np.isfinite(column.values)] for column in table.values())
        if not any(values.size and np.ptp(values) for values in measured):
            raise InputError(
                "No layer varies once its trend is removed, so there is nothing to learn from. "
                "Check that the recipe reads the right columns or bands."
            )
        return cls(anomalies, cells, table, roles, scored, lattice, readings, regionals)


def _is_contrast_enough(cells: Cells, lattice: Lattice) -> bool:
    """Return whether the ground labelled as sound can stand in for all that is not cave.

    A few sound holes beside a mapped cave cannot: the model would learn their accidents. Beside
    void holes they can, and must: holes are drilled on anomalies, so all of them stand out.
    """
    from scipy.ndimage import label

    sound = int(np.count_nonzero(cells.roles == Role.NO_CAVE))
    if sound == 0 or sound >= min(int(cells.is_cave.sum()), ENOUGH_SOUND):
        return True
    features = label(lattice.is_cave & lattice.scored, np.ones((3, 3)))[1]
    are_holes = len(lattice.cave_places) < 2 * features
    return are_holes and len(lattice.places(Role.NO_CAVE)) >= max(FEWEST_SOUND, features / 8)


def _sound_as_background(roles: np.ndarray) -> np.ndarray:
    return np.where(roles == Role.NO_CAVE, np.uint8(Role.BACKGROUND), roles)


def _on_grid(anomalies: Anomalies, labels: xr.DataArray | None) -> xr.DataArray:
    labels = anomalies.site.labels if labels is None else labels
    if labels is None:
        raise InputError('There are no labels. Add [labels] with cave = "FILE" to the recipe.')
    if not isinstance(labels, xr.DataArray):
        raise InputError(
            "Labels must be a DataArray, so that their place is known. Wrap an array as in "
            "survey[LAYER].copy(data=labels), or use read_labels."
        )
    grid = anomalies.grid
    own = Grid.of(labels)
    if own.crs and grid.crs and not warp.is_true_to_scale(own):
        # The survey was projected from these cells, so its labels follow it.
        return warp.resample(labels, grid, classes=True)
    if not grid.matches(replace(own, crs=own.crs or grid.crs)):
        raise InputError(
            f"The labels ({own.shape} cells, {describe_bounds(own.bounds)}) are not on the "
            f"survey's grid ({grid.shape}, {describe_bounds(grid.bounds)}). "
            "Give them the survey's CRS, or use read_labels."
        )
    return north_up(labels)


def _sample(roles: xr.Variable, scored: xr.Variable, seed: int) -> Cells:
    def of_scored(window: Window) -> np.ndarray:
        return (tiles.read(roles, window) + 1) * tiles.read(scored, window) - 1

    ground = tiles.deferred(of_scored, roles.shape, np.float32)
    by_tile = tiles.scan(
        lambda _, block: [np.count_nonzero(block == role) for role in Role], ground
    )
    counts = np.sum(by_tile, axis=0)
    caves = counts[Role.CAVE]
    rest = counts[: Role.CAVE].sum()
    if caves == 0:
        raise InputError(NO_CAVE_SURVEYED)
    if rest == 0:
        raise InputError(
            "Every surveyed cell is labelled as cave, so there is nothing to tell it from. "
            "Check the outline and its buffer, or survey beyond the cave."
        )

    def draw(count: int, lowest: Role, highest: Role, offset: int, area: int) -> list[np.ndarray]:
        def wanted(block: np.ndarray) -> np.ndarray:
            return (block >= lowest) & (block <= highest)

        rows, columns, codes = sample(ground, count, where=wanted, seed=seed + offset)
        if lowest == Role.BACKGROUND:
            # These stand for the map's area; those labelled no_cave are drawn apart, as evidence.
            codes = _sound_as_background(codes)
        return [rows, columns, codes.astype(np.uint8), np.full(rows.size, area / rows.size)]

    parts = [
        draw(MOST_LABELLED, Role.CAVE, Role.CAVE, offset=0, area=caves),
        draw(BACKGROUND, Role.BACKGROUND, Role.NO_CAVE, offset=1, area=rest),
    ]
    if counts[Role.NO_CAVE]:
        parts.append(draw(MOST_LABELLED, Role.NO_CAVE, Role.NO_CAVE, offset=2, area=0))
    return Cells(*map(np.concatenate, zip(*parts, strict=True)))
