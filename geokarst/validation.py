"""How far to trust what the labels teach: scores on held-out ground, and a test against luck."""

from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import Field

from geokarst._core.schema import Schema
from geokarst._core.tiling.workspace import locally, parallel_map
from geokarst.holdout import metrics
from geokarst.holdout.parts import Kind, Parts
from geokarst.holdout.trainer import Trainer
from geokarst.training import TrainingSet
from geokarst.training.lattice import FEWEST_PLACES

if TYPE_CHECKING:
    from geokarst.holdout.chance import Luck

FEWEST_FOLDS = 3
TOP_SHARES = (5, 10, 20)
RISK = 0.03
"""The p-value that skill must beat. Real ground is less regular than the test assumes."""
LEAST_AUC = 0.55

Verdict = Literal["skill", "no skill", "too few labels", "too clustered", "untested"]


class Validation(Schema):
    """The result of spatial validation. Figures are empty where it could not be done.

    Attributes
    ----------
    summary
        The verdict and its grounds, in plain words.
    places
        How many separate places the labels mark as cave, up to 100.
    p_value, layer_p_values
        How often luck would make the known cave stand out as it does: in all the layers, which
        decides the verdict, and in each one alone.
    auc, auc_spread, fold_aucs
        The mean and standard deviation over the folds, and each fold's.
    part_aucs, network_share
        Where the scan and the network are joined: the AUC of each, and the network's share.
    buffer
        Metres kept between training and held-out cells, along x and y.
    chance_auc, shifted_aucs
        The best of the map's AUCs with the labels shifted to 19 other positions, and each of
        those; one below 0.5 is given as 1 minus itself. They do not decide the verdict.
    found_in_top
        The share of held-out cave in the best 5, 10 and 20% of the held-out area.
    found_by_area, found_by_false_alarms
        The share of held-out cave found at 0, 1, ... 100% of the area; and for each fold, of the
        other cells (its ROC curve).
    importance
        For each layer, the AUC that each fold loses when the layer is shuffled in it.
    """

    verdict: Verdict
    summary: str
    places: int | None = None
    p_value: float | None = None
    layer_p_values: dict[str, float] = Field(default_factory=dict)
    auc: float | None = None
    auc_spread: float | None = None
    fold_aucs: list[float] = Field(default_factory=list)
    part_aucs: dict[str, float] = Field(default_factory=dict)
    network_share: float | None = Field(default=None, ge=0, le=1)
    buffer: tuple[float, float] | None = None
    chance_auc: float | None = None
    shifted_aucs: list[float] = Field(default_factory=list)
    found_in_top: dict[str, float] = Field(default_factory=dict)
    found_by_area: list[float] = Field(default_factory=list)
    found_by_false_alarms: list[list[float]] = Field(default_factory=list)
    importance: dict[str, list[float]] = Field(default_factory=dict)


def validate(training: TrainingSet, *, kind: Kind = "auto", seed: int = 0) -> Validation:
    """Judge a kind of model on buffered spatial folds, and test the known cave against luck.

    Each fold's model learns from that fold's training cells alone. Skill is claimed if the known
    cave stands out in the layers by more than luck would have it, and the models find it on
    ground that they did not see.

    Parameters
    ----------
    kind
        "auto", "scan", "network", "fuzzy", "heterogeneous" or "classical".

    Returns
    -------
    The verdict and its figures. docs/method.md describes the tests.

    Examples
    --------
    >>> import geokarst as gk
    >>> site = gk.synthetic.make_site(0)
    >>> one_chamber = site.labels.where(abs(site.labels.y - 2_540_160) < 15)
    >>> training = gk.TrainingSet.draw(gk.processing.process(site.survey), one_chamber)
    >>> validate(training, kind="network").verdict
    'too few labels'
    """
    parts = Parts.choose(training.anomalies.site, kind, labelled=True)
    return judge(Trainer(training, parts, seed))


def judge(trainer: Trainer) -> Validation:
    """Return the validation of the model that a trainer makes."""
    # SciPy is slow to import, and `predict` reads a Validation without making one.
    from geokarst.holdout.chance import luck_of
    from geokarst.holdout.folds import buffer_for, spatial_folds
    from geokarst.holdout.shifts import shifted_aucs
    from geokarst.holdout.trials import losses, network_shares, try_folds

    training = trainer.training
    parts = trainer.parts
    anomalies = training.anomalies
    spacing = anomalies.grid.spacing
    places = len(training.lattice.cave_places)
    rows, columns = buffer_for(anomalies.reach)
    buffer = round(columns * spacing[0], 3), round(rows * spacing[1], 3)
    if places < FEWEST_PLACES:
        return Validation(
            verdict="too few labels",
            summary=f"Not validated: the labels are too few to tell. It takes {FEWEST_PLACES} "
            "separate holes, entrances or stretches of passage that are cave, and they mark "
            f"{places}. {_consequence(parts)}",
            places=places,
        )
    folds = spatial_folds(training.cells, spacing, anomalies.reach)
    if len(folds) < FEWEST_FOLDS:
        return Validation(
            verdict="too clustered",
            summary="Not validated: the labels lie too close together to hold some out behind a "
            f"buffer of {max(buffer):g} m. {_consequence(parts)}",
            places=places,
            buffer=buffer,
        )

    trials = try_folds(trainer, folds)
    share, shares = network_shares(trials)
    held_out = list(zip(trials, shares, strict=True))
    aucs = [trial.auc(own) for trial, own in held_out]
    mean = float(np.mean(aucs))
    spread = float(np.std(aucs, ddof=1))
    found = metrics.curve(np.concatenate([trial.areas(own) for trial, own in held_out]))
    with locally():
        lost = parallel_map(lambda pair: losses(trainer, *pair), held_out)
    part_aucs = {}
    if parts.scan and parts.neurons:
        part_aucs["scan"] = float(np.mean([trial.auc(0) for trial in trials]))
        part_aucs["network"] = float(np.mean([trial.auc(1) for trial in trials]))

    def score(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        table = anomalies.table_at(rows, columns)
        return trainer.score(trials[0].learnt, rows, columns, table).caveness(share)

    shifted = shifted_aucs(training, score, trainer.seed)
    luck = luck_of(training, parts.scan)
    has_skill = luck.p_value <= RISK and mean >= LEAST_AUC
    return Validation(
        verdict="skill" if has_skill else "no skill",
        summary=_summary(has_skill, luck, f"{mean:.2f} ± {spread:.2f}", found[10], parts),
        places=places,
        p_value=luck.p_value,
        layer_p_values=luck.by_layer,
        auc=mean,
        auc_spread=spread,
        fold_aucs=aucs,
        part_aucs=part_aucs,
        network_share=share,
        buffer=buffer,
        chance_auc=max(shifted, default=None),
        shifted_aucs=shifted,
        found_in_top={f"{percent}%": found[percent] for percent in TOP_SHARES},
        found_by_area=found,
        found_by_false_alarms=[metrics.curve(trial.false_alarms(own)) for trial, own in held_out],
        importance={name: [loss[name] for loss in lost] for name in training.table},
    )


UNLABELLED = Validation(
    verdict="untested",
    summary="The map and grades are the scan's, and are not checked against known cave: "
    "there are no labels.",
)


def _summary(has_skill: bool, luck: "Luck", auc: str, found: float, parts: Parts) -> str:
    often = f"{luck.p_value:.1%} of" if luck.p_value >= 0.001 else "under 0.1% of"
    by_luck = f"Luck would make the known cave stand out as it does on {often} sites"
    if has_skill:
        return (
            f"The map does better than chance. {by_luck}. On held-out ground its AUC is {auc}, "
            f"and the best 10% of the area holds {found:.0%} of the cave."
        )
    return (
        f"What the labels teach is not shown to do better than chance. {by_luck}, and on held-out "
        f"ground the AUC is {auc}; skill takes {RISK:.0%} or less, and {LEAST_AUC} or more. "
        f"{_consequence(parts, tested=True)}"
    )


def _consequence(parts: Parts, *, tested: bool = False) -> str:
    if parts.scan:
        why = "The known cave confirms nothing, so the" if tested else "The"
        return f"{why} map and grades are the scan's alone, not checked against known cave."
    return "The map is drawn pale, and no target is worth drilling."
