"""The figures that are not maps: drift, validation, and what the model makes of each layer."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from geokarst import plot
from geokarst._core.files import file_names
from geokarst.plot import sheets

if TYPE_CHECKING:
    from geokarst._core.readings import Readings
    from geokarst.classification.explanation import Response
    from geokarst.export.outcome import Outcome
    from geokarst.survey.settings import LayerSettings
    from geokarst.validation import Validation

RESPONSES = 6
"""Panels on one sheet, so that sheets pack well on printed pages."""


def charts_of(outcome: "Outcome") -> dict[str, Callable[[], Figure]]:
    """Return what makes each chart, by its stem. Each can be sent to another process."""
    site = outcome.anomalies.site
    charts: dict[str, Callable[[], Figure]] = {
        f"drift_{stem}": partial(_drift, site.reductions[name])
        for name, stem in file_names(site.settings).items()
        if "drift_correction" in site.reductions.get(name, ())
    }
    findings = outcome.findings
    if findings is None or findings.training is None:
        return charts
    validation = findings.classifier.validation
    if validation and validation.auc is not None:
        charts["validation"] = partial(_validation, validation)
    if validation and validation.importance:
        charts["importance"] = partial(_importance, validation)
    responses = list(findings.responses.items())
    for page, start in enumerate(range(0, len(responses), RESPONSES), 1):
        stem = "responses" if page == 1 else f"responses_{page}"
        charts[stem] = partial(
            _responses, dict(responses[start : start + RESPONSES]), site.settings
        )
    return charts


def _drift(readings: "Readings") -> Figure:
    figure, (ax,) = sheets.sheet(1, 1, (5.2, 1.6), (0.75, 0.5, 1.0, 0.2))
    plot.drift(readings, ax=ax)
    return figure


def _validation(validation: "Validation") -> Figure:
    figure, (roc, success, chance) = sheets.sheet(3, 3, (1.95, 1.95))
    plot.roc_curves(validation, ax=roc)
    plot.success_curve(validation, ax=success)
    plot.chance_histogram(validation, ax=chance)
    return figure


def _importance(validation: "Validation") -> Figure:
    size = 5.8, 0.2 + min(0.22 * len(validation.importance), 8)
    figure, (ax,) = sheets.sheet(1, 1, size, (1.9, 0.5, 0.25, 0.35))
    plot.layer_importance(validation, ax=ax)
    return figure


def _responses(
    responses: Mapping[str, "Response"], settings: Mapping[str, "LayerSettings"]
) -> Figure:
    figure, axes = sheets.sheet(len(responses), 3, (1.95, 1.15))
    for (name, response), ax in zip(responses.items(), axes, strict=True):
        layer = settings[name]
        plot.layer_response(
            response, ax=ax, title=name, units=layer.units, class_names=layer.class_names
        )
    return figure
