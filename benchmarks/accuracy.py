"""Print how often geokarst finds caves, and how often it claims skill that it lacks.

Usage: python benchmarks/accuracy.py [DATA] [--only PART ...] [--sites N] [--first SEED]

Only the part "recipes" reads DATA, which surveys/README.md describes. Nothing is tuned: every
model runs with its defaults. The method was developed on seeds under 100.
"""

import argparse
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import shapely
import skill_sites
import xarray as xr
from network import CONTENDERS, NETWORK, SITES, SURVEYS
from scipy.ndimage import gaussian_filter
from scipy.stats import spearmanr
from threadpoolctl import threadpool_limits

from geokarst import classification, comparison
from geokarst.classification.joint_maps import map_site
from geokarst.classification.target_list import list_targets
from geokarst.example import write_example
from geokarst.holdout import metrics
from geokarst.holdout.folds import Fold
from geokarst.holdout.paper import paper_split
from geokarst.processing import process
from geokarst.survey.loading import open_site
from geokarst.survey.site import Site
from geokarst.synthetic import GRID, make_site
from geokarst.training import TrainingSet
from geokarst.validation import validate

PAPER_SITES = range(20)
HIT = 10.0
"""Metres from a cave within which a target counts as finding it."""


def show(title: str, headings: Sequence[str], rows: Mapping[str, Iterable[float | str]]) -> None:
    print(f"\n{title}\n\n| | {' | '.join(headings)} |\n|---|{'---|' * len(headings)}")
    for name, figures in rows.items():
        cells = (figure if isinstance(figure, str) else f"{figure:.3f}" for figure in figures)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def seeds_of(options: argparse.Namespace) -> range:
    return range(options.first, options.first + options.sites)


@cache
def synthetic_site(seed: int) -> Site:
    """Return a synthetic site, by way of its raw files and recipe."""
    with TemporaryDirectory() as folder:
        return open_site(write_example(folder, seed=seed))


def synthetic_training(seed: int) -> TrainingSet:
    return TrainingSet.draw(process(synthetic_site(seed)), seed=seed)


def finding(options: argparse.Namespace) -> None:
    """Look for the unmapped cave of each synthetic site, with each part and with their join."""
    figures, skill, unlabelled = {}, {}, []
    x, y = np.meshgrid(GRID.x, GRID.y)
    for seed in seeds_of(options):
        truth, anomalies = make_site(seed), process(synthetic_site(seed))
        found = {
            kind: classification.find_voids(anomalies, kind=kind) for kind in ("network", "auto")
        }
        results = {kind: (own.maps, own.targets) for kind, own in found.items()}
        # What `run` does without labels, on the noise that has been learnt already.
        prepared = found["auto"].scan.prepared
        alone = classification.train(replace(anomalies, site=replace(anomalies.site, labels=None)))
        mapped = map_site(alone, anomalies, prepared=prepared)
        results["scan"] = mapped.maps, list_targets(alone, anomalies, mapped)
        best = max(results["scan"][1], key=lambda target: target.peak)
        caves = truth.gallery | truth.unmapped
        unlabelled.append(caves.distance(shapely.Point(best.x, best.y)) <= HIT)
        for kind, (maps, targets) in results.items():
            caveness = maps["caveness"].to_numpy()
            judged = np.isfinite(caveness) & ~shapely.contains_xy(truth.gallery, x, y)
            new = [target for target in targets if target.status == "new"]
            hits = np.array(
                [truth.unmapped.distance(shapely.Point(t.x, t.y)) <= HIT for t in new], bool
            )
            offered = np.array([target.worth_drilling for target in new], bool)
            auc = metrics.auc(caveness[judged], shapely.contains_xy(truth.unmapped, x, y)[judged])
            row = (
                auc,
                hits[:1].any(),
                hits[:3].any(),
                (hits & offered).any(),
                (offered & ~hits).sum(),
            )
            figures.setdefault(kind, []).append(row)
        for kind, own in found.items():
            skill.setdefault(kind, []).append(
                (own.classifier.has_skill, own.classifier.validation.auc)
            )
    headings = ["AUC", "First new target", "One of three", "Offered", "Others offered"]
    rows = {kind: np.mean(own, axis=0) for kind, own in figures.items()}
    show(f"The unmapped cave of {options.sites} synthetic sites", headings, rows)
    rows = {kind: np.mean(own, axis=0) for kind, own in skill.items()}
    show("Their known gallery", ["Skill shown", "Held-out AUC"], rows)
    print(f"\nWithout labels, the first target is on a cave at {np.mean(unlabelled):.0%} of them.")


def scanned_noise(random: np.random.Generator) -> tuple[xr.Dataset, xr.DataArray]:
    """Return noise in five layers that the scan reads, under a synthetic site's gallery."""
    rows, columns = GRID.shape
    wide = random.normal(size=(5, rows + 40, columns + 40))
    ground = gaussian_filter(wide, (0, 20 / GRID.dy, 20 / GRID.dx))[:, 20:-20, 20:-20]
    layers = ground / ground.std() + 0.3 * random.normal(size=ground.shape)
    names = "sp_dry", "sp_rainy", "gamma", "vlf_fraser", "topography"
    survey = xr.Dataset({name: GRID.wrap(v) for name, v in zip(names, layers, strict=True)})
    return survey, make_site(int(random.integers(1000))).labels


def luck(options: argparse.Namespace) -> None:
    """Count the claims of skill on empty sites of many kinds, and on sites with a signal."""
    kinds = {
        "Empty sites": (*skill_sites.EMPTY, scanned_noise),
        "A signal": skill_sites.WITH_SIGNAL,
    }
    for title, makers in kinds.items():
        rows = {}
        for make in makers:
            sites = (make(np.random.default_rng(seed)) for seed in seeds_of(options))
            found = [
                validate(TrainingSet.draw(process(survey), labels)) for survey, labels in sites
            ]
            claims = sum(validation.verdict == "skill" for validation in found)
            aucs = [validation.auc for validation in found if validation.auc is not None]
            rows[make.__name__.replace("_", " ")] = f"{claims} of {len(found)}", np.mean(aucs)
        show(title, ["Skill claimed", "Mean AUC"], rows)


def recipes(options: argparse.Namespace) -> None:
    """Validate the four real recipes as `run` does."""
    rows = {}
    for name in SITES:
        with TemporaryDirectory() as folder:
            for file in [*(options.data / name).iterdir(), SURVEYS / name / "survey.toml"]:
                if file.is_file():
                    shutil.copyfile(file, Path(folder, file.name))
            found = validate(TrainingSet.draw(process(open_site(folder))))
        rows[name.title()] = found.auc, found.auc_spread, f"{found.p_value:.2g}", found.verdict
    show("The real recipes", ["AUC", "Spread of folds", "p", "Verdict"], rows)


def paper(_: argparse.Namespace) -> None:
    """Repeat the paper's experiment on synthetic sites."""
    models, figures, sizes = {**comparison.MODELS, **CONTENDERS}, [], []
    for seed in PAPER_SITES:
        training = synthetic_training(seed)
        fold = paper_split(training.cells)
        results = comparison.compare(training, [seed], models=models, folds={"": [fold]})
        figures.append([(result.mse[0], result.accuracy[0], result.auc[0]) for result in results])
        sizes.append(fold.taught.size)
    aucs = np.array(figures)[:, :, 2]
    leads = aucs[:, [list(models).index(NETWORK)]] - aucs
    errors = leads.std(axis=0, ddof=1) / len(leads) ** 0.5
    columns = np.column_stack([np.mean(figures, axis=0), leads.mean(axis=0), errors])
    title = f"20 synthetic sites, the paper's split: {min(sizes)} to {max(sizes)} training points"
    headings = ["MSE", "Accuracy", "AUC", "Network's lead in AUC", "Its standard error"]
    show(title, headings, dict(zip(models, columns, strict=True)))


def south(_: argparse.Namespace) -> None:
    """Train the network on the northern half of each synthetic site, and score the southern."""
    aucs = []
    for seed in PAPER_SITES:
        training = synthetic_training(seed)
        north = training.cells.rows < GRID.shape[0] // 2
        fold = Fold(np.flatnonzero(north & training.cells.taught), np.flatnonzero(~north))
        model = {NETWORK: CONTENDERS[NETWORK]}
        aucs += [comparison.compare(training, [seed], models=model, folds={"": [fold]})[0].auc[0]]
    print(
        f"\nThe north finds the south: AUC {np.mean(aucs):.3f} ({min(aucs):.2f} to {max(aucs):.2f})"
    )


def zero(_: argparse.Namespace) -> None:
    """Move the self-potential base station by 100 mV."""
    site = synthetic_site(0)
    moved = {n: site.survey[n].copy(data=site.survey[n] + 100) for n in ("sp_dry", "sp_rainy")}
    shifted, rows = replace(site, survey=site.survey.assign(moved)), {}
    for kind in ("network", "auto"):
        first, second = (classification.train(one, kind=kind) for one in (site, shifted))
        original, *others = (
            classification.predict(model, one)["caveness"].to_numpy().ravel()
            for model, one in [(first, site), (second, shifted), (first, shifted)]
        )
        rows[kind] = [spearmanr(original, other, nan_policy="omit")[0] for other in others]
    show("Rank correlation of the map after adding 100 mV", ["Trained anew", "Same model"], rows)


PARTS = {part.__name__: part for part in (finding, luck, recipes, paper, south, zero)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="?", help="the folder of real data")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--sites", type=int, default=100, help="of each kind, for finding and luck")
    parser.add_argument("--first", type=int, default=1000, help="the first one's seed")
    arguments = parser.parse_args()
    if "recipes" in arguments.only and not (arguments.data or Path("?")).is_dir():
        parser.error("name the folder of real data, or choose other parts with --only")
    with threadpool_limits(1):
        for part in arguments.only:
            PARTS[part](arguments)
