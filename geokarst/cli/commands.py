"""The commands and their options.

Each step of :mod:`geokarst.workflow` loads when it is first used, so ``--help`` answers at once.
"""

import json
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from geokarst import __version__, workflow
from geokarst._core.errors import InputError
from geokarst._core.files import RECORD
from geokarst.cli.environment import ending_quickly, prepare_process
from geokarst.cli.events import Events, calling_program
from geokarst.cli.terminal import console, show_audit, show_comparison, show_summary, working

Command = Callable[..., None]

OWN_PROCESS = "own process"
"""The context's object when the command is a program of its own."""
PATH = click.Path(path_type=Path)
RECIPE = click.argument("recipe", type=PATH)
QUIET = click.option("--quiet", "-q", is_flag=True, help="Show no progress.")
NETCDF = click.option("--netcdf", is_flag=True, help="Also save all the grids as survey.nc.")


def _overwrite(what: str) -> Callable[[Command], Command]:
    return click.option("--overwrite", is_flag=True, help=f"Replace {what}.")


def _writes_results(command: Command) -> Command:
    """Give a command the options of a results folder and of its workers."""
    options = [
        click.option("--out", "-o", type=PATH, required=True, help="The folder for the results."),
        _overwrite("earlier results"),
        click.option(
            "--threads",
            type=click.IntRange(min=1),
            metavar="N",
            help="Tiles to work on at once. Default: the cores, up to 8.",
        ),
        click.option(
            "--scheduler", metavar="ADDRESS", help="Work on a dask cluster that shares these files."
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _second_process(
    get_ready: Callable[[], object], threads: int | None, scheduler: str | None = None
) -> AbstractContextManager[None]:
    """Return a context with a second process, unless this one is another program's."""
    if click.get_current_context().obj != OWN_PROCESS:
        return nullcontext()
    from geokarst._core.tiling.second_process import second_process

    return second_process(partial(_set_up, get_ready), threads, scheduler)


def _set_up(get_ready: Callable[[], object]) -> None:
    prepare_process()
    get_ready()


class _InOrderOfUse(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group("geokarst", cls=_InOrderOfUse)
@click.version_option(__version__, message="geokarst %(version)s")
@click.option(
    "--json-progress",
    type=PATH,
    metavar="STOP_FILE",
    help="For programs: give progress and errors as JSON, and stop once this file exists.",
)
def app(json_progress: Path | None) -> None:
    """Find caves from surface geophysics.

    \b
    Try it:        geokarst demo
    Your own site: geokarst init FOLDER
                   geokarst check FOLDER/survey.toml
                   geokarst run FOLDER/survey.toml -o results
    """
    calling_program.set(Events(json_progress) if json_progress else None)


@app.command()
@click.argument("folder", type=PATH, metavar="[DIR]", default="geokarst-demo")
@_overwrite("earlier results")
@QUIET
def demo(folder: Path, overwrite: bool, quiet: bool) -> None:
    """Write two synthetic sites, and run each into a results folder of its own.

    DIR has a known cave and several methods. DIR/gravity is a plot with no known cave.
    """
    with working(quiet=quiet):
        record = workflow.demo(folder, overwrite=overwrite)
    show_summary(record, folder / "results")
    console().print()
    gravity = folder / "gravity" / "results"
    show_summary(json.loads((gravity / RECORD).read_bytes()), gravity)


@app.command()
@click.argument("folder", type=PATH)
@_overwrite("the recipe")
@QUIET
def init(folder: Path, overwrite: bool, quiet: bool) -> None:
    """Draft FOLDER/survey.toml from the files there."""
    with working(quiet=quiet):
        path, guesses = workflow.init(folder, overwrite=overwrite)
    for guess in guesses:
        console().print(f"Guessed: {guess}", style="yellow")
    console().print(f"Wrote {path}. Read it, then audit it with `geokarst check`.")


@app.command()
@RECIPE
@QUIET
def check(recipe: Path, quiet: bool) -> None:
    """Audit the inputs, and report every problem. Writes nothing.

    Example: geokarst check survey.toml
    """
    with working(quiet=quiet):
        audit = workflow.check(recipe)
    show_audit(audit)
    with working(quiet=True):
        if audit.problems:
            raise InputError(*audit.problems)
    console().print("No problems found.")


@app.command()
@RECIPE
@_writes_results
@NETCDF
@QUIET
def process(quiet: bool, **options: Any) -> None:
    """Write anomaly grids and maps. Needs no labels.

    Example: geokarst process survey.toml -o results
    """
    with working(quiet=quiet):
        record = workflow.process(**options)
    show_summary(record, options["out"])


@app.command()
@RECIPE
@_writes_results
@NETCDF
@QUIET
def run(quiet: bool, **options: Any) -> None:
    """Find voids, and write maps, targets and a report. Known cave is not needed.

    Example: geokarst run survey.toml -o results
    """
    get_ready_to_draw = partial(import_module, "geokarst.export.figures")
    with working(quiet=quiet), _second_process(get_ready_to_draw, options["threads"]):
        record = workflow.run(**options)
    show_summary(record, options["out"])


@app.command()
@click.argument("model", type=PATH)
@RECIPE
@_writes_results
@click.option("--map-only", is_flag=True, help="Write just caveness and support.")
@NETCDF
@QUIET
def predict(quiet: bool, **options: Any) -> None:
    """Apply a saved model to a survey.

    Example: geokarst predict results/model.json next/survey.toml -o next/results
    """
    with working(quiet=quiet):
        record = workflow.predict(**options)
    show_summary(record, options["out"])


@app.command()
@RECIPE
@_writes_results
@click.option(
    "--seeds",
    type=click.IntRange(1, 100),
    metavar="N",
    default=5,
    show_default=True,
    help="Trainings of each model.",
)
@QUIET
def compare(quiet: bool, **options: Any) -> None:
    """Run the paper's experiment and the baselines on this survey.

    Example: geokarst compare survey.toml -o comparison
    """
    from geokarst.holdout.second_process import get_ready_to_train

    training = _second_process(get_ready_to_train, options["threads"], options["scheduler"])
    with working(quiet=quiet), training:
        record = workflow.compare(**options)
    show_comparison(record, options["out"])


@app.command()
@click.argument("files", type=PATH, metavar="FILE...", nargs=-1, required=True)
@click.option("--out", "-o", type=PATH, required=True, help="A .png, .svg or .pdf file.")
@click.option("--value", "--band", help="The column or band. Default: all.")
@click.option("--x", help="A table's x column.")
@click.option("--y", help="A table's y column.")
@click.option("--crs", help="For files that carry none.")
@click.option("--cave", type=PATH, help="A cave outline to draw on top.")
@_overwrite("the picture")
@QUIET
def plot(quiet: bool, **options: Any) -> None:
    """Draw a quick map of any grid or station table.

    Example: geokarst plot sp_dry.grd gamma.csv -o raw.png
    """
    with working(quiet=quiet):
        from geokarst.workflow.quicklook import quicklook

        quicklook(**options)
    console().print(f"Wrote {options['out']}")


@app.command("qgis-plugin")
@click.argument("file", type=PATH, metavar="ZIP")
@_overwrite("the file")
def qgis_plugin(file: Path, overwrite: bool) -> None:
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
    with ending_quickly():
        app(prog_name="geokarst", obj=OWN_PROCESS)
