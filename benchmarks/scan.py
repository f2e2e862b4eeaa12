"""Print how well the scan finds, sizes and grades voids on synthetic sites, and how fast.

Usage: python benchmarks/scan.py [--only PART ...] [--seeds N] [--first SEED]

The scan was developed on seeds below 1000. Times are CPU seconds on one thread.
"""

import argparse
import gc
import math
import resource
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import product

import gravity_peers as peers
import numpy as np
import pandas as pd
import xarray as xr
from scipy.ndimage import gaussian_filter
from threadpoolctl import threadpool_limits

from geokarst._core.grid import Grid
from geokarst.scan import Source, search
from geokarst.survey.datasets import as_site
from geokarst.survey.site import Site
from geokarst.synthetic import make_site
from geokarst.synthetic.gravity import GravityPlot, Void, make_plot

ALONE, BOTH = ("gravity",), ("gravity", "conductivity")
ROCKHEADS = ("pocketed", "rolling")
plot_of = cache(make_plot)


def show(title: str, headings: Sequence[str], rows: Mapping[str, Iterable[str]]) -> None:
    print(f"\n{title}\n\n| | {' | '.join(headings)} |\n|---|{'---|' * len(headings)}")
    for name, figures in rows.items():
        print(f"| {name} | {' | '.join(figures)} |", flush=True)


def share(outcomes: Iterable[bool]) -> str:
    return f"{np.mean(list(outcomes)):.0%}"


def timed(work: Callable, *arguments) -> tuple:
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def hits(x: float, y: float, void: Void) -> bool:
    return math.hypot(x - void.x, y - void.y) <= max(5, void.radius)


def graded(sources: Sequence[Source], void: Void, grades: Sequence[str] = ("clear",)) -> bool:
    return any(one.grade in grades and hits(one.x, one.y, void) for one in sources)


def sources_in(plot: GravityPlot, layers: Sequence[str]) -> list[Source]:
    return search(plot.survey[list(layers)]).sources


def any_of(sources: Sequence[Source], *grades: str) -> bool:
    return any(one.grade in grades for one in sources)


def accuracy(plots: Sequence[GravityPlot], estimates: Sequence[tuple]) -> list[str]:
    """Return the share of hits, the median errors of depth and volume among them, and the time."""
    errors = [
        (abs(depth / plot.voids[0].depth - 1), abs(volume / plot.voids[0].volume - 1))
        for plot, ((x, y, depth, volume), _) in zip(plots, estimates, strict=True)
        if hits(x, y, plot.voids[0])
    ]
    medians = pd.DataFrame(errors, columns=["depth", "volume"]).median()
    seconds = np.median([seconds for _, seconds in estimates])
    figures = ["" if np.isnan(median) else f"{median:.0%}" for median in medians]
    return [f"{len(errors) / len(plots):.0%}", *figures, f"{seconds:.2f} s"]


def plots(options: argparse.Namespace) -> None:
    headings = ["First target on the void", "Depth error", "Volume error", "Time"]
    headings += ["Depth in its interval", "Void is clear", "Empty plots: clear", "or possible"]
    for rockhead in ROCKHEADS:
        full = [plot_of(seed, rockhead=rockhead) for seed in options.range]
        lowest = [timed(peers.lowest_point, plot) for plot in full]
        ideal = [timed(peers.ideal, plot) for plot in full]
        rows = {
            "Lowest point of the filtered residual": accuracy(full, lowest) + [""] * 4,
            "The best possible from gravity alone": accuracy(full, ideal) + [""] * 4,
        }
        for name, layers in [("Scan", ALONE), ("Scan, with conductivity", BOTH)]:
            found = [timed(sources_in, plot, layers) for plot in full]
            firsts = [(sources[0], seconds) for sources, seconds in found]
            estimates = [
                ((s.x, s.y, s.depth_m or np.nan, s.volume_m3 or np.nan), t) for s, t in firsts
            ]
            empty = [
                sources_in(plot_of(s, rockhead=rockhead, voids=0), layers) for s in options.range
            ]
            pairs = [(s, plot.voids[0]) for (s, _), plot in zip(firsts, full, strict=True)]
            sized = [(s, void) for s, void in pairs if s.depth_m and hits(s.x, s.y, void)]
            rows[name] = [
                *accuracy(full, estimates),
                share(s.depth_min_m <= void.depth <= s.depth_max_m for s, void in sized),
                share(graded(s, p.voids[0]) for (s, _), p in zip(found, full, strict=True)),
                share(any_of(sources, "clear") for sources in empty),
                share(any_of(sources, "clear", "possible") for sources in empty),
            ]
        show(f"{len(full)} plots over {rockhead} rockhead", headings, rows)


def others(options: argparse.Namespace) -> None:
    for rockhead in ROCKHEADS:
        full = [plot_of(seed, rockhead=rockhead) for seed in options.range]
        trials = [
            [timed(peers.euler, p, *setting) for p in full] for setting in peers.EULER_SETTINGS
        ]
        depths = np.array([plot.voids[0].depth for plot in full])
        best = min(trials, key=lambda t: np.median(np.abs([e[2] for e, _ in t] / depths - 1)))
        rows = {"Euler, told where the void is; best of 12 settings": accuracy(full, best)}
        if few := full[: options.inversions]:
            rows[f"SimPEG, {len(few)} plots"] = accuracy(
                few, [timed(peers.inversion, p) for p in few]
            )
        show(f"Peers over {rockhead} rockhead", ["On the void", "Depth", "Volume", "Time"], rows)


def hard_cases(options: argparse.Namespace) -> None:
    def rate(judge: Callable, layers: Sequence[str] = BOTH, **kind) -> list[str]:
        return [
            share(
                judge(sources_in(plot, layers), plot.voids)
                for plot in (make_plot(seed, rockhead=rockhead, **kind) for seed in options.range)
            )
            for rockhead in ROCKHEADS
        ]

    def alarm(sources: Sequence[Source], _: Sequence[Void]) -> bool:
        return any_of(sources, "clear")

    def three(sources: Sequence[Source], voids: Sequence[Void]) -> bool:
        return sum(graded(sources, void) for void in voids) >= 3

    rows = {
        "Empty profile of 30 stations: a clear target": rate(alarm, ALONE, voids=0, shape=(1, 30)),
        "Empty plot with a 2 m soil mound: a clear target": rate(
            alarm, (*ALONE, "topography"), voids=0, mound=2.0
        ),
        "Five voids: at least three are clear": rate(three, voids=5),
    }
    for fill in ("water", "clay"):
        rows[f"Filled with {fill}: clear"] = rate(lambda s, v: graded(s, v[0]), fill=fill)
    show(f"{len(options.range)} seeds", [name.title() for name in ROCKHEADS], rows)


def planted(options: argparse.Namespace) -> None:
    def is_clear(seed: int, rockhead: str, layers: Sequence[str]) -> bool:
        survey = plot_of(seed, rockhead=rockhead, voids=0).survey[list(layers)]
        limit, random = search(survey).detection_limit, np.random.default_rng(seed)
        x, y = (random.uniform(survey[axis].min(), survey[axis].max()) for axis in "xy")
        radius = limit.interp(x=x, y=y).item()
        void = Void(x, y, limit.attrs["depth_m"], (radius,) * 3)
        anomaly = void.gravity(*np.meshgrid(survey["x"], survey["y"]))
        gravity = survey["gravity"].copy(data=survey["gravity"] + anomaly)
        return graded(search(survey.assign(gravity=gravity)).sources, void)

    rows = {
        name: [share(is_clear(seed, r, layers) for seed in options.range) for r in ROCKHEADS]
        for name, layers in [("Gravity", ALONE), ("With conductivity", BOTH)]
    }
    show("A sphere of the detection limit, planted anywhere, is clear", ROCKHEADS, rows)


def five_layers(seed: int) -> Site:
    return as_site(make_site(seed).survey, {"vlf": {"bearing": 90}})


def galleries(options: argparse.Namespace) -> None:
    import shapely

    first, unmapped, times = [], [], []
    for seed in options.range:
        site = make_site(seed)
        found, seconds = timed(search, five_layers(seed))
        points = [shapely.Point(one.x, one.y) for one in found.sources]
        away = [
            p
            for p, s in zip(points, found.sources, strict=True)
            if not s.outline.intersects(site.gallery)
        ]
        first.append(min(points[0].distance(cave) for cave in (site.gallery, site.unmapped)) <= 10)
        unmapped.append(bool(away) and away[0].distance(site.unmapped) <= 10)
        times.append(seconds)
    headings = ["First target on a cave", "First off the gallery on the other cave", "Time"]
    row = [share(first), share(unmapped), f"{np.median(times):.2f} s"]
    show("Five layers of 630 stations", headings, {"No labels": row})


def scattered(count: int, seed: int, rockhead: str) -> Site:
    """Return empty ground, read at a random half of the stations of a square plot."""
    side = math.ceil(math.sqrt(2 * count))
    gravity = make_plot(seed, voids=0, shape=(side, side), rockhead=rockhead).survey["gravity"]
    table = gravity.to_series().rename("value").reset_index().sample(count, random_state=seed)
    return replace(as_site(gravity), readings={"gravity": table.assign(error=np.nan)})


def large(options: argparse.Namespace) -> None:
    rows = {}
    for count in (1000, 10_000, 100_000):
        alarms, times = [], []
        for seed, rockhead in product(options.range[: options.large], ROCKHEADS):
            found, seconds = timed(search, scattered(count, seed, rockhead))
            alarms.append(any_of(found.sources, "clear"))
            times.append(seconds)
            del found
            gc.collect()
        rows[f"{count:,} scattered stations"] = [
            f"{sum(alarms)} of {len(alarms)}",
            f"{np.median(times):.1f} s",
            _peak(),
        ]
    show("Empty ground", ["With a clear target", "Time", "Peak memory"], rows)


def dense(options: argparse.Namespace) -> None:
    rows = {}
    for side in (250, 1000, 4000):
        grid, random = Grid(0, side, 1, 1, (side, side)), np.random.default_rng(options.first)
        values = 40 * gaussian_filter(random.standard_normal(grid.shape, np.float32), 3)
        values += 4 * random.standard_normal(grid.shape, np.float32)
        void = Void(101.3, side - 88.6, 12, (5, 5, 5))
        values[:250, :250] += void.gravity(*np.meshgrid(grid.x[:250], grid.y[:250]))
        survey = xr.Dataset({"gravity": grid.wrap(values, attrs={"units": "µGal"})})
        found, seconds = timed(search, survey)
        rows[f"{side**2:,} cells"] = [str(graded(found.sources, void)), f"{seconds:.1f} s", _peak()]
    show("A dense grid", ["The void is clear", "Time", "Peak memory"], rows)


def _peak() -> str:
    """Return the most that this process has held so far: run a part alone for its own."""
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB"


PARTS = {p.__name__: p for p in (dense, large, plots, others, hard_cases, planted, galleries)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--first", type=int, default=1000, help="the first seed")
    parser.add_argument("--inversions", type=int, default=10, help="plots for SimPEG")
    parser.add_argument("--large", type=int, default=5, help="seeds for each large survey")
    arguments = parser.parse_args()
    arguments.range = range(arguments.first, arguments.first + arguments.seeds)
    with threadpool_limits(1):
        for part in arguments.only:
            PARTS[part](arguments)
