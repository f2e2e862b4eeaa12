"""What each command does, callable from Python.

Their ``options`` go to :func:`geokarst.workflow.job.job`. Steps are logged to the ``geokarst``
logger, and told to :func:`geokarst.watching`.
"""

import os
from pathlib import Path
from typing import Any

from geokarst import classification, processing
from geokarst._core import progress
from geokarst._core.errors import InputError
from geokarst._core.tiling.scratch import keep
from geokarst.classification import Classifier
from geokarst.export.front_matter import read_front_matter
from geokarst.export.outcome import Outcome
from geokarst.export.rasters import Raster, rasters_written
from geokarst.export.record import Command, describe
from geokarst.survey.loading import load_site
from geokarst.survey.recipe import Recipe
from geokarst.training import TrainingSet
from geokarst.workflow.job import Job, job

AnyPath = str | os.PathLike[str]


def process(
    recipe: AnyPath, out: AnyPath, *, netcdf: bool = False, **options: Any
) -> dict[str, Any]:
    """Write each layer's anomaly and residual grids, with styles, a QGIS project and maps.

    Parameters
    ----------
    recipe
        A ``survey.toml``, or its folder.
    out
        The results folder.
    netcdf
        Also write ``survey.nc``.
    options
        ``overwrite``, ``threads`` and ``scheduler``, as on the command line.

    Returns
    -------
    dict
        The contents of ``run.json``.
    """
    parsed = Recipe(recipe)
    with job(out, **options) as work:
        outcome = _processed(work, parsed, lazy=True)
        # The signals are written and then drawn, but nothing reads their half-widths twice.
        signals = outcome.anomalies.signals
        signals.update({name: keep(layer) for name, layer in signals.items()})
        return _finish(work, "process", parsed, outcome, netcdf=netcdf)


def run(recipe: AnyPath, out: AnyPath, *, netcdf: bool = False, **options: Any) -> dict[str, Any]:
    """Find a survey's voids, by the scan and by what its labels teach, and write all results.

    Parameters
    ----------
    recipe
        A ``survey.toml``, or its folder.
    out
        The results folder.
    netcdf
        Also write ``survey.nc``.
    options
        ``overwrite``, ``threads`` and ``scheduler``, as on the command line.

    Returns
    -------
    dict
        The contents of ``run.json``.
    """
    parsed = Recipe(recipe)
    model = parsed.contents.model
    with job(out, **options) as work:
        outcome = _processed(work, parsed)
        _start_writing(work, outcome, "run")
        outcome.findings = classification.find_voids(
            outcome.anomalies, kind=model.kind, seed=model.seed
        )
        outcome.findings.classifier.save(work.draft.folder / "model.json")
        return _finish(work, "run", parsed, outcome, netcdf=netcdf)


def predict(
    model: AnyPath,
    recipe: AnyPath,
    out: AnyPath,
    *,
    map_only: bool = False,
    netcdf: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Apply a saved model to a survey.

    Parameters
    ----------
    model
        The ``model.json`` that :func:`run` wrote.
    recipe
        A ``survey.toml``, or its folder.
    out
        The results folder.
    map_only
        Write just caveness and support.
    netcdf
        Also write ``survey.nc``.
    options
        ``overwrite``, ``threads`` and ``scheduler``, as on the command line.

    Returns
    -------
    dict
        The contents of ``run.json``.
    """
    classifier = Classifier.load(model)
    parsed = Recipe(recipe)
    with job(out, **options) as work:
        work.draft.protect([Path(model)])
        outcome = _processed(work, parsed, classifier, labels=not map_only, lazy=map_only)
        outcome.anomalies.site.audit.files.append(Path(model).absolute())
        outcome.findings = classification.apply_model(
            classifier, outcome.anomalies, map_only=map_only
        )
        return _finish(work, "predict", parsed, outcome, netcdf=netcdf, map_only=map_only)


def compare(recipe: AnyPath, out: AnyPath, *, seeds: int = 5, **options: Any) -> dict[str, Any]:
    """Set the paper's neurons, the network, the scan and baselines side by side on one survey.

    Parameters
    ----------
    recipe
        A ``survey.toml`` that has labels, or its folder.
    out
        The results folder.
    seeds
        How many seeds to train with, counting up from the recipe's.
    options
        ``overwrite``, ``threads`` and ``scheduler``, as on the command line.

    Returns
    -------
    dict
        The contents of ``run.json``.
    """
    from geokarst.export.comparison import write_comparison

    parsed = Recipe(recipe)
    seed = parsed.contents.model.seed
    if parsed.contents.labels is None:
        raise InputError(
            f'{parsed.path.name}: a comparison needs known cave. Add [labels] with cave = "FILE".'
        )
    with job(out, **options) as work:
        outcome = _processed(work, parsed)
        training = TrainingSet.draw(outcome.anomalies, seed=seed)
        progress.begin("Comparing the models")
        record = work.draft.record
        record |= describe("compare", parsed, outcome).as_json()
        record |= write_comparison(training, work.draft.folder, range(seed, seed + seeds), record)
        return record


def demo(folder: AnyPath = "geokarst-demo", **options: Any) -> dict[str, Any]:
    """Write and run the paper's kind of site in ``folder``, and a plot with no known cave under it.

    Parameters
    ----------
    folder
        For the first site's files. The second's go in ``gravity`` inside it.
    options
        Those of :func:`run`.

    Returns
    -------
    dict
        The first site's record. Each site's results are in its own ``results`` folder.
    """
    from geokarst.example import write_example, write_gravity_example

    paper_recipe = write_example(folder)
    gravity_recipe = write_gravity_example(Path(folder, "gravity"))
    record = run(paper_recipe, Path(folder, "results"), **options)
    run(gravity_recipe, Path(folder, "gravity", "results"), **options)
    return record


def _processed(
    work: Job,
    recipe: Recipe,
    model: Classifier | None = None,
    *,
    labels: bool = True,
    lazy: bool = False,
) -> Outcome:
    progress.begin("Reading the survey")
    front_matter = read_front_matter(recipe)
    site = load_site(recipe, labels=labels, model=model)
    site.audit.files += front_matter.files
    work.draft.protect(site.audit.files)
    progress.begin("Removing trend and noise")
    return Outcome(recipe.title, processing.process(site, lazy=lazy), front_matter)


def _start_writing(work: Job, outcome: Outcome, command: str) -> list[Raster]:
    """Start on the rasters that the outcome holds so far, and return all of them."""
    rasters = rasters_written(outcome, command)
    for raster in rasters:
        if raster.path not in work.writing:
            work.write(raster.path, raster.grid(outcome))
    return rasters


def _finish(
    work: Job,
    command: Command,
    recipe: Recipe,
    outcome: Outcome,
    *,
    netcdf: bool,
    map_only: bool = False,
) -> dict[str, Any]:
    rasters = _start_writing(work, outcome, "map" if map_only else command)
    record = describe(command, recipe, outcome)
    record.rasters = {
        raster.path: {"title": raster.title, "holds": raster.note, "units": raster.units}
        for raster in rasters
    }
    if netcdf:
        from geokarst.export.netcdf import write_netcdf

        progress.begin("Writing survey.nc")
        write_netcdf(outcome.anomalies, work.draft.folder / "survey.nc", maps=outcome.maps)
    if map_only:
        record.targets = None
    else:
        progress.begin("Drawing the maps")
        from geokarst.export.deliverable import deliver

        deliver(outcome, work.draft.folder, record)
    work.draft.record |= record.as_json()
    return work.draft.record
