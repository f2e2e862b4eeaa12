"""From a processed survey to all that a run reports: model, verdict, maps and targets."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import xarray as xr

from geokarst._core import progress
from geokarst._core.errors import InputError
from geokarst.classification.checking import notes_on, parts_and_cells
from geokarst.classification.classifier import Classifier
from geokarst.classification.explanation import Response, responses
from geokarst.classification.joint_maps import Mapped, map_site
from geokarst.classification.neuron_maps import REMEDY, UNLIKE, unlike_training
from geokarst.classification.new_survey import processed_for
from geokarst.classification.target_list import list_targets
from geokarst.holdout.parts import Kind, Parts
from geokarst.holdout.trainer import Trainer
from geokarst.processing import Anomalies
from geokarst.survey.site import Site
from geokarst.targets import Target
from geokarst.targets.drilling import Drilling, review
from geokarst.training import TrainingSet
from geokarst.validation import judge

if TYPE_CHECKING:
    from geokarst.scan import Scan


@dataclass(frozen=True)
class Findings:
    """What a model made of a survey.

    Attributes
    ----------
    classifier
        With its ``validation`` on the site where it was made.
    maps
        Caveness, support, uncertainty and evidence; with gravity, the detection limit too.
    targets
        Graded and ranked.
    scan
        The scan's result, if any layer was scanned.
    drilling
        The targets set against the site's boreholes and surveyed passages.
    training, responses
        Only if neurons were trained on this survey.
    outside
        Only if they were trained on another: each input's share of cells beyond their ranges.
    notes
        What the user should know about the choices that were made.
    """

    classifier: Classifier
    maps: xr.Dataset
    targets: list[Target] = field(default_factory=list)
    scan: "Scan | None" = None
    drilling: Drilling | None = None
    training: TrainingSet | None = None
    responses: dict[str, Response] = field(default_factory=dict)
    outside: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def find_voids(anomalies: Anomalies, *, kind: Kind = "auto", seed: int = 0) -> Findings:
    """Make a model of a survey, test it where there are labels, and find the targets.

    This is all that ``geokarst run`` computes.

    Parameters
    ----------
    anomalies
        From :func:`geokarst.processing.process`, with or without labels in its site.
    kind
        As for :func:`train`.

    Returns
    -------
    The model with its verdict, the maps and the graded targets.

    Examples
    --------
    >>> import geokarst as gk
    >>> found = find_voids(gk.processing.process(gk.synthetic.make_plot(0).survey))
    >>> found.classifier.validation.verdict, found.targets[0].depth_from
    ('untested', 'gravity')
    """
    parts, training = parts_and_cells(anomalies, kind, seed)
    if training is None:
        classifier = Classifier.untaught(anomalies, parts)
    else:
        progress.begin("Validating on held-out ground")
        trainer = Trainer(training, parts, seed)
        classifier = Classifier.taught(trainer, judge(trainer))
    progress.begin("Scanning for voids" if parts.scan else "Scoring every cell")
    mapped = map_site(classifier, anomalies, prepared=parts.scan)

    def without_some_holes(site: Site) -> list[Target]:
        return _retaught(classifier, replace(anomalies, site=site), parts, seed)

    is_taught = classifier.has_skill and classifier.model is not None
    return replace(
        _listed(classifier, anomalies, mapped, without_some_holes if is_taught else None),
        training=training,
        responses=responses(classifier.model, training) if classifier.model and training else {},
        notes=notes_on(parts, training) + _changed_signs(mapped),
    )


def apply_model(
    classifier: Classifier, anomalies: Anomalies, *, map_only: bool = False
) -> Findings:
    """Apply a stored model to a survey. This is all that ``geokarst predict`` computes.

    Parameters
    ----------
    anomalies
        Processed from ``open_site(recipe, model=classifier)``.
    map_only
        Give caveness and support, and no targets.

    Returns
    -------
    The maps and the graded targets, with notes on how the survey differs from the model's.
    """
    progress.begin("Scoring every cell")
    mapped = map_site(classifier, processed_for(classifier, anomalies), uncertainty=not map_only)
    unlike = unlike_training(classifier, mapped.maps) if mapped.of_neurons else []
    notes = [f"{UNLIKE.format(name)} The neurons take it as missing. {REMEDY}" for name in unlike]
    return replace(
        Findings(classifier, mapped.maps) if map_only else _listed(classifier, anomalies, mapped),
        outside=mapped.maps["outside"].to_series().to_dict() if mapped.of_neurons else {},
        notes=notes + (mapped.scans.taught.notes if mapped.scans else []) + _changed_signs(mapped),
    )


def _listed(
    classifier: Classifier,
    anomalies: Anomalies,
    mapped: Mapped,
    retaught: Callable[[Site], list[Target]] | None = None,
) -> Findings:
    drilling = review(list_targets(classifier, anomalies, mapped), anomalies.site, retaught)
    scan = None
    if scans := mapped.scans:
        sources: list[Any] = [target for target in drilling.targets if target.source is not None]
        sources.sort(key=lambda source: source.source)
        scan = replace(scans.untaught, sources=sources, weights=scans.taught.weights)
    return Findings(classifier, mapped.maps, drilling.targets, scan, drilling)


def _retaught(
    classifier: Classifier, anomalies: Anomalies, parts: Parts, seed: int
) -> list[Target]:
    """Return the targets that fewer labels would give, under the same verdict."""
    validation = classifier.validation
    assert validation is not None
    try:
        training = TrainingSet.draw(anomalies, seed=seed)
    except InputError:
        # No cave is left on surveyed ground.
        if parts.scan is None:
            return []
        classifier = Classifier.untaught(anomalies, parts)
    else:
        classifier = Classifier.taught(Trainer(training, parts, seed), validation)
    return list_targets(classifier, anomalies, map_site(classifier, anomalies, prepared=parts.scan))


def _changed_signs(mapped: Mapped) -> list[str]:
    """Return a note on each sign that the labels changed."""
    if mapped.scans is None:
        return []
    return [
        f"Layer {name!r} reads {'low' if weight < 0 else 'high'} above the known cave, so the scan "
        "looks for that. Set its cave_is to choose."
        for name, weight in mapped.scans.taught.weights.items()
        if weight and weight * mapped.scans.untaught.weights[name] <= 0
    ]
