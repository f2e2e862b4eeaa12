"""Time every command and the public functions on awkward inputs, to find the worst gap.

    python benchmarks/width.py SCRATCH_FOLDER [--only example,cases,commands,functions]
                               [--repeats N] [--against FOLDER]

It times the geokarst that Python finds, so PYTHONPATH chooses another copy. The part "example"
also times the copy in the folder ``--against``, turn and turn about.
"""

import argparse
import shutil
from functools import partial
from pathlib import Path

import numpy as np
from cases import CELL, CUTOFF, NORTH, TILED, WEST, write_case
from timing import GEOKARST, call, command, heading, medians, precompile, row

SHAPE = (2000, 2000)
CASES = {
    "plain": {},
    "compressed": {"profile": TILED | {"compress": "DEFLATE", "predictor": 3}},
    "compressed in strips": {"profile": {"compress": "LZW"}},
    "one layer in another CRS": {"last_crs": "EPSG:32633"},
    "long and thin (50 × 80,000)": {"shape": (50, 80_000)},
    "95% gaps": {"measured": 0.05},
    "30 layers": {"layers": 30},
    "200-cell cutoff": {"cutoff": 200 * CELL},
    "a million labelled points": {"points": 1_000_000},
    "terrain derived from one layer": {
        "recipe": "".join(
            f'[layers.{name}]\nderive = "{name}"\nfrom = "layer0"\nradius = 100\n'
            for name in ("slope", "curvature", "relative_height", "roughness")
        )
    },
}


def timed(name, *arguments, out):
    cost = command(*GEOKARST, name, *arguments, *(["-o", out, "--overwrite"] if out else []))
    return f"{cost.seconds:.1f} s, {cost.mebibytes:.0f} MiB"


def copy_inputs(site, folder):
    """Return a folder with a site's files and no recipe, for `init`."""
    folder.mkdir(exist_ok=True)
    for path in site.glob("*.*"):
        if path.suffix != ".toml" and not (folder / path.name).exists():
            (folder / path.name).hardlink_to(path)
    return folder


def example_commands(program, site):
    """Return a timer for each command, on the example site that this program writes."""
    shutil.rmtree(site, ignore_errors=True)
    command(*program, "demo", site)
    recipe = site / "survey.toml"
    out = "-o", site / "out", "--overwrite"
    picture = "-o", site / "map.png", "--overwrite"
    lines = {
        "`--help`": ["--help"],
        "`init`": ["init", copy_inputs(site, site / "draft"), "--overwrite"],
        "`check`": ["check", recipe],
        "`plot` of a grid": ["plot", site / "sp_dry.grd", *picture],
        "`plot` of a table": ["plot", site / "gamma.csv", *picture],
        "`process`": ["process", recipe, *out],
        "`run`": ["run", recipe, *out],
        "`predict`": ["predict", site / "results/model.json", recipe, *out],
        "`compare`": ["compare", recipe, *out],
    }
    return {name: partial(command, *program, *line) for name, line in lines.items()}


def example(scratch, repeats, against):
    copies = [example_commands(GEOKARST, scratch / "example")]
    if against:
        program = ["env", f"PYTHONPATH={against.absolute()}", *GEOKARST]
        copies.append(example_commands(program, scratch / "other_example"))
    heading(f"Example site, median of {repeats}", "Time", *([against, "Share"] if against else []))
    for name in copies[0]:
        ours, *others = medians(repeats, *(timers[name] for timers in copies))
        cells = [f"{cost.seconds:.2f} s, {cost.mebibytes:.0f} MiB" for cost in (ours, *others)]
        row(name, *cells, *(f"{ours.seconds / other.seconds:.2f}" for other in others))


def cases(scratch):
    heading(
        "Five layers of 4 million cells", "`check`", "`process`", "`run`", "`predict --map-only`"
    )
    for number, (name, options) in enumerate(CASES.items()):
        recipe = write_case(scratch / f"case{number}", **{"shape": SHAPE, **options})
        row(
            name,
            timed("check", recipe, out=None),
            timed("process", recipe, out=scratch / "out"),
            timed("run", recipe, out=scratch / "run"),
            timed("predict", scratch / "run/model.json", recipe, "--map-only", out=scratch / "out"),
        )


def commands(scratch):
    heading("Command", "Example site", "Five layers of 4 million cells")
    sites = [scratch / "demo", write_case(scratch / "case0", SHAPE).parent]
    grids = [sites[0] / "gamma.csv", sites[1] / "layer0.tif"]
    drafts = [copy_inputs(site, scratch / f"draft{number}") for number, site in enumerate(sites)]
    row("`init`", *(timed("init", draft, "--overwrite", out=None) for draft in drafts))
    row("`plot`", *(timed("plot", grid, out=scratch / "map.png") for grid in grids))
    for name in ("process", "compare", "run"):
        row(f"`{name}`", *(timed(name, site, out=site / name) for site in sites))
    row("`predict`", *(timed("predict", s / "run/model.json", s, out=s / "predict") for s in sites))


def write_stations(path, count, layout):
    random = np.random.default_rng(0)
    side = round(count**0.5)
    x, y = random.uniform(0, side * CELL, (2, count))
    if layout == "on a lattice":
        x, y = CELL * np.array(np.divmod(np.arange(count), side))
    elif layout == "on oblique lines":
        line, along = np.divmod(np.arange(count), 3 * side)
        u, v = 3 * CELL * line + random.normal(0, 0.3, count), CELL / 3 * along
        x, y = 0.8 * u + 0.6 * v, 0.8 * v - 0.6 * u
    columns = np.c_[WEST + x, NORTH - y, np.sin(x / 90) * np.cos(y / 70)]
    np.savetxt(path, columns, "%.2f", ",", header="x,y,sp", comments="")
    return path


def functions(scratch):
    import geokarst as gk

    def jobs(side):
        recipe = write_case(scratch / f"side{side}", (side, side), points=side)
        survey = gk.open_survey(recipe).load()
        grid = survey["layer0"]
        derive = gk.derive
        labels = gk.read_labels(recipe.parent / "caves.csv", survey)
        model = gk.classification.train(survey, labels)
        return {
            "read_grid": partial(gk.read_grid, recipe.parent / "layer0.tif"),
            "open_survey": partial(gk.open_survey, recipe),
            "detrend, cubic and robust": partial(gk.signal.detrend, grid, degree=3, robust=True),
            "decompose": partial(gk.signal.decompose, grid, cutoff=CUTOFF),
            "lowpass, in dask chunks": lambda: gk.signal.lowpass(grid.chunk(500), CUTOFF).compute(),
            "triangular": partial(gk.fuzzify.triangular, grid),
            "fraser": partial(derive.fraser, grid, bearing=60),
            "karous_hjelt": partial(derive.karous_hjelt, grid, bearing=60, depth=20),
            "topographic_correction": partial(
                derive.topographic_correction, grid, survey["layer1"]
            ),
            "slope": partial(derive.slope, grid),
            "curvature": partial(derive.curvature, grid),
            "relative_height, 40 cells": partial(derive.relative_height, grid, radius=40 * CELL),
            "roughness": partial(derive.roughness, grid),
            "depression_depth": partial(derive.depression_depth, grid),
            "train": partial(gk.classification.train, survey, labels),
            "predict": partial(gk.classification.predict, model, survey),
            "write_geotiff": partial(
                gk.geotiff.write_geotiff, grid, scratch / "a.tif", overwrite=True
            ),
        }

    def table(headings, small, large):
        heading(*headings)
        for name, job in small.items():
            job()  # loads the libraries and compiled kernels
            row(name, *(f"{call(sized[name]).seconds:.3f} s" for sized in (small, large)))

    table(("Function", "10,000 cells", "4 million cells"), jobs(100), jobs(2000))
    layouts = ("on a lattice", "on oblique lines", "scattered")
    small, large = (
        {
            layout: partial(gk.read_stations, write_stations(scratch / f"{n}-{i}.csv", n, layout))
            for i, layout in enumerate(layouts)
        }
        for n in (10_000, 1_000_000)
    )
    table(("read_stations", "10,000 stations", "A million"), small, large)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--only", default="example,cases,commands,functions")
    parser.add_argument("--repeats", type=int, default=5, help='for the part "example"')
    parser.add_argument("--against", type=Path, help="a folder that holds another geokarst")
    options = parser.parse_args()
    scratch = options.scratch.absolute()
    parts = {
        "example": partial(example, repeats=options.repeats, against=options.against),
        "cases": cases,
        "commands": commands,
        "functions": functions,
    }
    precompile()
    shutil.rmtree(scratch / "demo", ignore_errors=True)  # another copy may have written it
    command(*GEOKARST, "demo", scratch / "demo")  # compiles the kernels
    for name in options.only.split(","):
        parts[name](scratch)


if __name__ == "__main__":
    main()
