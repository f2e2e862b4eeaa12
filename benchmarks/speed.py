"""Time geokarst beside its peers, and print the tables of docs/speed.md.

    python benchmarks/speed.py SCRATCH_FOLDER [--only PART,PART] [--repeats N]

It needs the "benchmark" extra, GMT, an idle Linux machine and 20 GB in the scratch folder.
"""

import argparse
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import script
from cases import CUTOFF, write_case
from timing import GEOKARST, call, command, heading, medians, precompile, row

SCRIPT = [sys.executable, script.__file__]
SCANNED = [
    'method = "gravity"\nunits = "uGal"',
    'method = "self_potential"',
    'method = "vlf"\nbearing = 90',
    'method = "gamma"',
    'method = "conductivity"',
]


def versus(job, ours, peer_name, peer):
    ratio = peer.seconds / ours.seconds
    row(job, f"{ours.seconds:.3g} s", peer_name, f"{peer.seconds:.3g} s", f"{ratio:.1f}×")


def commands(scratch, repeats):
    recipe = write_case(scratch / "large")
    survey = recipe.parent
    theirs = scratch / "theirs"

    def ours(name, *arguments):
        return partial(command, *GEOKARST, name, *arguments, "-o", scratch / name, "--overwrite")

    def peer(name, *arguments):
        return partial(command, *SCRIPT, name, survey, theirs, *arguments)

    # A Gaussian's width in GMT is six standard deviations; -Np keeps the gaps.
    width = 6 * script.SIGMA * script.CELL
    each = (
        f"gmt grdtrend $f -N3 -Dresidual.nc && gmt grdfilter residual.nc -D0 -Fg{width} -Np "
        "-G$(basename $f .tif).nc"
    )
    gmt = partial(
        command, "bash", "-ec", f'for f in "{survey}"/layer*.tif; do {each}; done', cwd=theirs
    )
    process, by_script, by_gmt = medians(repeats, ours("process", recipe), peer("process"), gmt)
    versus("`process`", process, "the script", by_script)
    versus("`process`", process, "GMT", by_gmt)
    run, by_script = medians(repeats, ours("run", recipe), peer("run"))
    versus("`run`", run, "the script", by_script)
    forest = theirs / "forest.pickle"
    predict, by_script, by_wrapper = medians(
        repeats,
        ours("predict", scratch / "run/model.json", recipe, "--map-only"),
        peer("predict", forest),
        peer("predict-sklearn-raster", forest),
    )
    versus("`predict --map-only`", predict, "the script", by_script)
    versus("`predict --map-only`", predict, "sklearn-raster", by_wrapper)


def calls(scratch, repeats):
    import pandas as pd
    import rasterio
    import verde

    import geokarst as gk

    survey = write_case(scratch / "large").parent
    grid = gk.read_grid(survey / "layer0.tif")
    values = grid.to_numpy()

    def compare(job, ours, peer_name, peer, clock=time.perf_counter):
        ours()  # loads the compiled kernels
        costs = medians(repeats, partial(call, ours, clock), partial(call, peer, clock))
        versus(job, costs[0], peer_name, costs[1])

    def by_verde():
        rows, columns = np.nonzero(np.isfinite(values))
        places = (
            (grid.x - grid.x.mean()).to_numpy()[columns],
            (grid.y - grid.y.mean()).to_numpy()[rows],
        )
        residual = values.copy()
        residual[rows, columns] -= verde.Trend(1).fit(places, values[rows, columns]).predict(places)

    compare("`detrend`", lambda: gk.signal.detrend(grid), "Verde", by_verde)
    lowpass = partial(gk.signal.lowpass, grid, CUTOFF)
    compare("`lowpass`", lowpass, "SciPy", partial(script.lowpass, values))

    layers = [gk.read_grid(path) for path in sorted(survey.glob("layer*.tif"))]
    stack = np.stack([gk.signal.lowpass(gk.signal.detrend(v), CUTOFF) for v in layers], axis=-1)
    with rasterio.open(survey / "layer0.tif") as source:
        table, is_cave = script.training_rows(stack, survey, source)
    cells = stack[:250].reshape(-1, len(layers))
    cells = pd.DataFrame(cells[np.isfinite(cells).any(axis=1)])
    network = gk.FuzzyNetwork(random_state=0).fit(pd.DataFrame(table), is_cave)
    forest = script.make_forest().set_params(n_jobs=1).fit(pd.DataFrame(table), is_cave)
    compare(
        f"`FuzzyNetwork.predict_proba`, CPU for {len(cells):,} cells",
        partial(network.predict_proba, cells),
        "the forest",
        partial(forest.predict_proba, cells),
        time.process_time,
    )


def genetic(_, repeats):
    import pygad

    from geokarst.neurons import Column, train
    from geokarst.neurons.genetic import CROSSOVER, GENERATIONS, MUTATION, POPULATION

    is_cave = np.arange(63) < 31
    values = 20 + 3 * np.random.default_rng(0).normal(size=(63, 5)) + 2 * is_cave[:, None]
    widths = 0.05 * values
    low = values.min(axis=0)
    ranges = np.ptp(values, axis=0)
    table = {str(k): Column(values[:, k], half_width=widths[:, k]) for k in range(5)}
    knee = (-0.5 + np.sqrt(0.25 + 4 * 0.1)) / 2

    def fitness(_, bits, __):
        """The fuzzy neuron's, on the same 240 bits, for the whole population in one call."""
        genes = (np.reshape(bits, (-1, 3, 1, 5, 16)) @ 0.5 ** np.arange(1, 17)).swapaxes(0, 1)
        gap = values - (low + genes[0] * ranges)
        spread = np.where(gap < 0, 1 - genes[1], 1 - genes[2]) * ranges + widths
        excess = np.maximum(0, 1 - abs(gap) / spread).mean(axis=-1) - 0.5
        return -((0.5 + (knee + 0.5) * excess / (abs(excess) + knee) - is_cave) ** 2).mean(axis=1)

    def by_pygad():
        pygad.GA(
            num_generations=GENERATIONS,
            sol_per_pop=POPULATION,
            num_parents_mating=POPULATION,
            num_genes=240,
            gene_type=int,
            init_range_low=0,
            init_range_high=2,
            fitness_func=fitness,
            fitness_batch_size=POPULATION,
            parent_selection_type="tournament",
            crossover_probability=CROSSOVER,
            mutation_type=lambda bits, _: bits ^ (flips.random(bits.shape) < MUTATION),
            random_seed=0,
            suppress_warnings=True,
        ).run()

    flips = np.random.default_rng(0)
    ours = partial(train, table, is_cave, kind="fuzzy")
    ours()
    costs = medians(repeats, partial(call, ours), partial(call, by_pygad))
    versus("Genetic training, 63 points", costs[0], "PyGAD", costs[1])


def small(scratch, repeats):
    command(*GEOKARST, "demo", scratch / "demo", "--overwrite")
    recipe = scratch / "demo/survey.toml"
    out = scratch / "demo/results"
    run, imports, help_ = medians(
        repeats,
        partial(command, *GEOKARST, "run", recipe, "-o", out, "--overwrite"),
        partial(command, sys.executable, "-c", "import rioxarray, sklearn, matplotlib.pyplot"),
        partial(command, *GEOKARST, "--help"),
    )
    heading("Small jobs", "Time", "Against")
    share = f"{run.seconds / imports.seconds:.1f} times the {imports.seconds:.2f} s"
    row("`run` on the example site", f"{run.seconds:.2f} s", f"{share} of the imports")
    row("`--help`", f"{help_.seconds:.2f} s", "")


def memory(scratch, _):
    heading("`run` on five layers of", "Time", "Peak memory")
    for name, shape in [("large", (4000, 4000)), ("county", (12_650, 12_650))]:
        recipe = write_case(scratch / name, shape)
        cost = command(*GEOKARST, "run", recipe, "-o", scratch / "run", "--overwrite")
        cells = f"{np.prod(shape) / 1e6:.0f} million cells"
        row(cells, f"{cost.seconds:.1f} s", f"{cost.mebibytes:.0f} MiB")


def scanned(scratch, repeats):
    plain = write_case(scratch / "large")
    text = plain.read_text()
    for number, method in enumerate(SCANNED):
        text = text.replace(f"[layers.layer{number}]", f"[layers.layer{number}]\n{method}")
    plain.with_name("scanned.toml").write_text(text)
    run = partial(command, *GEOKARST, "run", "-o", scratch / "run", "--overwrite")
    costs = medians(repeats, partial(run, plain), partial(run, plain.with_name("scanned.toml")))
    heading("`run` on the large case", "Time", "Peak memory")
    for name, cost in zip(("no layer scanned", "all five scanned"), costs, strict=True):
        row(name, f"{cost.seconds:.1f} s", f"{cost.mebibytes:.0f} MiB")


def cluster(scratch, repeats):
    from distributed import LocalCluster

    recipe = write_case(scratch / "large")
    run = partial(command, *GEOKARST, "run", recipe, "-o", scratch / "run", "--overwrite")

    def on_fresh_workers():
        options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
        with LocalCluster(n_workers=2, **options) as workers:
            return run("--scheduler", workers.scheduler_address)

    threads, workers = medians(repeats, run, on_fresh_workers)
    heading("`run` on the large case", "Time", "Against threads")
    row("with threads", f"{threads.seconds:.1f} s", "")
    ratio = workers.seconds / threads.seconds
    row("with two fresh workers on this machine", f"{workers.seconds:.1f} s", f"{ratio:.2f}×")


def main():
    parts = {
        part.__name__: part for part in (commands, calls, genetic, small, memory, scanned, cluster)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--only", default=",".join(parts))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    scratch = options.scratch.absolute()
    precompile()
    command(*GEOKARST, "demo", scratch / "demo", "--overwrite")  # compiles the kernels
    heading("Job", "geokarst", "Peer", "Its time", "Ratio")
    for name in options.only.split(","):
        parts[name](scratch, options.repeats)


if __name__ == "__main__":
    main()
