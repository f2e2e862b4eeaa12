"""The commands and their options.

Each command imports what it needs when it runs, so that ``--help`` answers at once.
"""

import gc
import json
from pathlib import Path
from typing import Annotated

import typer

from geokarst import __version__
from geokarst._core.errors import InputError
from geokarst._core.files import RECORD
from geokarst.cli.environment import prepare_process
from geokarst.cli.events import Events, calling_program
from geokarst.cli.terminal import console, show_audit, show_comparison, show_summary, working

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Recipe = Annotated[Path, typer.Argument(metavar="RECIPE", help="The survey.toml file.")]
Out = Annotated[Path, typer.Option("--out", "-o", help="The folder for the results.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Show no progress.")]
NetCDF = Annotated[bool, typer.Option("--netcdf", help="Also save all the grids as survey.nc.")]
Threads = Annotated[
    int | None, typer.Option(min=1, help="Tiles to work on at once. Default: the cores, up to 8.")
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Work on a dask cluster that shares these files."),
]


def _version(asked: bool) -> None:
    if asked:
        console().print(f"geokarst {__version__}")
        raise typer.Exit


@app.callback()
def geokarst(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Show the version and exit.")
    ] = False,
    json_progress: Annotated[
        Path | None,
        typer.Option(
            metavar="STOP_FILE",
            help="For programs: give progress and errors as JSON, and stop once this file exists.",
        ),
    ] = None,
) -> None:
    """Find caves from surface geophysics.

    \b
    Try it:        geokarst demo
    Your own site: geokarst init FOLDER
                   geokarst check FOLDER/survey.toml
                   geokarst run FOLDER/survey.toml -o results
    """
    calling_program.set(Events(json_progress) if json_progress else None)


@app.command()
def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path("geokarst-demo"),
    overwrite: Overwrite = False,
    quiet: Quiet = False,
) -> None:
    """Write two synthetic sites, and run each into a results folder of its own.

    DIR has a known cave and several methods. DIR/gravity is a plot with no known cave.
    """
    with working(quiet=quiet):
        from geokarst import workflow

        record = workflow.demo(folder, overwrite=overwrite)
    show_summary(record, folder / "results")
    console().print()
    gravity = folder / "gravity" / "results"
    show_summary(json.loads((gravity / RECORD).read_bytes()), gravity)


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="The survey's files.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the recipe.")] = False,
    quiet: Quiet = False,
) -> None:
    """Draft FOLDER/survey.toml from the files there."""
    with working(quiet=quiet):
        from geokarst import workflow

        path, guesses = workflow.init(folder, overwrite=overwrite)
    for guess in guesses:
        console().print(f"Guessed: {guess}", style="yellow")
    console().print(f"Wrote {path}. Read it, then audit it with `geokarst check`.")


@app.command()
def check(recipe: Recipe, quiet: Quiet = False) -> None:
    """Audit the inputs, and report every problem. Writes nothing."""
    with working(quiet=quiet):
        from geokarst import workflow

        audit = workflow.check(recipe)
    show_audit(audit)
    with working(quiet=True):
        if audit.problems:
            raise InputError(*audit.problems)
    console().print("No problems found.")


@app.command()
def process(
    recipe: Recipe,
    out: Out,
    overwrite: Overwrite = False,
    netcdf: NetCDF = False,
    threads: Threads = None,
    scheduler: Scheduler = None,
    quiet: Quiet = False,
) -> None:
    """Write anomaly grids and maps. Needs no labels.

    Example: geokarst process survey.toml -o results
    """
    with working(quiet=quiet):
        from geokarst import workflow

        record = workflow.process(
            recipe, out, netcdf=netcdf, overwrite=overwrite, threads=threads, scheduler=scheduler
        )
    show_summary(record, out)


@app.command()
def run(
    recipe: Recipe,
    out: Out,
    overwrite: Overwrite = False,
    netcdf: NetCDF = False,
    threads: Threads = None,
    scheduler: Scheduler = None,
    quiet: Quiet = False,
) -> None:
    """Find voids, and write maps, targets and a report. Known cave is not needed.

    Example: geokarst run survey.toml -o results
    """
    with working(quiet=quiet):
        from geokarst import workflow

        record = workflow.run(
            recipe, out, netcdf=netcdf, overwrite=overwrite, threads=threads, scheduler=scheduler
        )
    show_summary(record, out)


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The model.json of a run.")],
    recipe: Recipe,
    out: Out,
    map_only: Annotated[
        bool, typer.Option("--map-only", help="Write just caveness and support.")
    ] = False,
    overwrite: Overwrite = False,
    netcdf: NetCDF = False,
    threads: Threads = None,
    scheduler: Scheduler = None,
    quiet: Quiet = False,
) -> None:
    """Apply a saved model to a survey.

    Example: geokarst predict results/model.json next/survey.toml -o next/results
    """
    with working(quiet=quiet):
        from geokarst import workflow

        record = workflow.predict(
            model,
            recipe,
            out,
            map_only=map_only,
            netcdf=netcdf,
            overwrite=overwrite,
            threads=threads,
            scheduler=scheduler,
        )
    show_summary(record, out)


@app.command()
def compare(
    recipe: Recipe,
    out: Out,
    seeds: Annotated[int, typer.Option(min=1, max=100, help="Trainings of each model.")] = 5,
    overwrite: Overwrite = False,
    threads: Threads = None,
    scheduler: Scheduler = None,
    quiet: Quiet = False,
) -> None:
    """Run the paper's experiment and the baselines on this survey.

    Example: geokarst compare survey.toml -o comparison
    """
    from geokarst.holdout.second_process import second_process

    with working(quiet=quiet), second_process(threads, scheduler):
        from geokarst import workflow

        record = workflow.compare(
            recipe, out, seeds=seeds, overwrite=overwrite, threads=threads, scheduler=scheduler
        )
    show_comparison(record, out)


@app.command()
def plot(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Grids or tables.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="A .png, .svg or .pdf file.")],
    value: Annotated[
        str | None, typer.Option("--value", "--band", help="The column or band. Default: all.")
    ] = None,
    x: Annotated[str | None, typer.Option("--x", help="A table's x column.")] = None,
    y: Annotated[str | None, typer.Option("--y", help="A table's y column.")] = None,
    crs: Annotated[str | None, typer.Option(help="For files that carry none.")] = None,
    cave: Annotated[Path | None, typer.Option(help="A cave outline to draw on top.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the picture.")] = False,
    quiet: Quiet = False,
) -> None:
    """Draw a quick map of any grid or station table.

    Example: geokarst plot sp_dry.grd gamma.csv -o raw.png
    """
    with working(quiet=quiet):
        from geokarst.workflow.quicklook import quicklook

        quicklook(files, out, value=value, x=x, y=y, crs=crs, cave=cave, overwrite=overwrite)
    console().print(f"Wrote {out}")


@app.command()
def qgis_plugin(
    file: Annotated[Path, typer.Argument(metavar="ZIP", help="The file to write.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Write the QGIS plugin.

    Example: geokarst qgis-plugin geokarst.zip
    """
    with working(quiet=True):
        from geokarst.cli.plugin import write_plugin

        write_plugin(file, overwrite=overwrite)
    console().print(f"Wrote {file}. In QGIS: Plugins > Manage and Install > Install from ZIP.")


def main() -> None:
    """Run the command line, in a process of its own."""
    prepare_process()
    try:
        app(prog_name="geokarst")
    finally:
        gc.freeze()  # or Python would search every object for cycles as it exits
