"""The results of ``geokarst compare``: a table, and the models' maps side by side."""

import csv
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from geokarst import comparison, plot
from geokarst.comparison import NORTH_SOUTH, SPATIAL, Result
from geokarst.holdout.paper import FEWEST_CAVE_POINTS, SIDE_POINTS
from geokarst.holdout.parts import Parts
from geokarst.plot import sheets
from geokarst.training import TrainingSet

ROWS = 2


def write_comparison(
    training: TrainingSet, folder: Path, seeds: Sequence[int], record: Mapping[str, Any]
) -> dict[str, Any]:
    """Write ``comparison.csv`` and the maps into ``folder``, and return entries for run.json."""
    folds = comparison.splits(training)
    parts = comparison.parts_of(training)
    taught_for: dict[str, np.ndarray | None] = {"maps.png": None}
    if NORTH_SOUTH in folds:
        taught_for["maps_north_south.png"] = folds[NORTH_SOUTH][0].taught
    # All is begun at once, so that a second process can train while this one scans and draws.
    finish_maps = {
        name: comparison.begin_maps(training, taught, seed=seeds[0], parts=parts)
        for name, taught in taught_for.items()
        if seeds
    }
    finish_comparing = comparison.begin_comparing(training, seeds, folds=folds, parts=parts)
    with sheets.house_style():
        for name, taught in taught_for.items():
            sheets.save(_sheet(finish_maps[name](), training, taught), folder / name)
    results = finish_comparing()
    rows = [_figures(result) for result in results]
    with (folder / "comparison.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    notes = ["MSE and accuracy weigh both classes equally; ± is over the seeds, not the ground."]
    if parts.scan:
        notes.append("The scan is cautious by design, so judge it by its AUC alone.")
    notes += parts.notes
    if NORTH_SOUTH in folds:
        is_cave = training.cells.is_cave[folds[NORTH_SOUTH][0].taught]
        notes.append(
            f"The north/south split trains on {is_cave.sum()} cave cells and {(~is_cave).sum()} "
            "others, and tests on all the rest. Like the paper's, it has no buffer."
        )
    else:
        notes.append(
            f"No north/south split: it needs {FEWEST_CAVE_POINTS} cave cells and over "
            f"{SIDE_POINTS} others in the north, and more cave to the south."
        )
    notes.append(
        "Only `geokarst run` tests whether a score is better than luck."
        if SPATIAL in folds
        else "No spatial folds: the labels are too few or too close together."
    )
    return {
        "seeds": list(seeds),
        "comparison": rows,
        "table": [result.as_text() for result in results],
        "notes": [*record["notes"], *notes],
    }


def side_by_side(
    training: TrainingSet,
    taught: np.ndarray | None = None,
    *,
    seed: int = 0,
    parts: Parts | None = None,
) -> Figure:
    """Return each model's map, trained on all the labels or on the cells at ``taught``."""
    return _sheet(comparison.maps(training, taught, seed=seed, parts=parts), training, taught)


def _sheet(maps: xr.Dataset, training: TrainingSet, taught: np.ndarray | None) -> Figure:
    grid = training.anomalies.grid
    cave = training.anomalies.site.cave
    panel = sheets.map_panel([grid], 2.5, 2.8)
    figure, panels = sheets.sheet(
        len(maps),
        math.ceil(len(maps) / ROWS),
        (max(panel[0], 2), panel[1]),
        (0.45, 0.55, 0.8, 0.45),
        above=0.3,
    )
    for ax, (name, caveness) in zip(panels, maps.items(), strict=True):
        outline = cave and cave.geometries
        plot.caveness_map(caveness, ax=ax, cave=outline, title=str(name), colorbar=ax is panels[-1])
        if ax is not panels[0]:
            # Every panel shows the same ground, and ticks are most of the time that one takes.
            ax.xaxis.set_visible(False)
            ax.yaxis.set_visible(False)
        if taught is not None:
            cells = training.cells[taught]
            ax.scatter(grid.x[cells.columns], grid.y[cells.rows], 7, "white", lw=0.5, ec="black")
    heading = (
        "Trained on all the labels, so a match with the known cave proves nothing."
        if taught is None
        else "Trained on the dots alone."
    )
    if comparison.SCAN in maps:
        heading += " The scan's scores are stretched to fill the scale."
    figure.suptitle(heading, y=1 - 0.1 / figure.get_figheight(), fontsize=11)
    return figure


def _figures(result: Result) -> dict[str, Any]:
    row: dict[str, Any] = {"split": result.split, "model": result.model}
    for name in ("mse", "accuracy", "auc"):
        values = getattr(result, name)
        row[name] = round(float(values.mean()), 4)
        row[f"{name}_sd"] = round(float(values.std(ddof=1)), 4) if values.size > 1 else None
    return row
