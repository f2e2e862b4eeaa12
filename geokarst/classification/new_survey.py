"""Prepare another survey for a stored model, or refuse one that it would map wrongly."""

import numpy as np
import xarray as xr

from geokarst._core.errors import InputError
from geokarst._core.tiling.summary import sample
from geokarst.classification.classifier import Classifier
from geokarst.neurons import Model
from geokarst.processing import Anomalies, process
from geokarst.survey.datasets import as_site
from geokarst.survey.gridding.alignment import same_spacing
from geokarst.survey.site import Site

SAMPLE = 2000


def processed_for(classifier: Classifier, survey: xr.Dataset | Site | Anomalies) -> Anomalies:
    """Return a survey processed as the model's was."""
    if not isinstance(survey, Anomalies):
        survey = process(as_site(survey, model=classifier), lazy=True)
    classifier.check_units({name: layer.units for name, layer in survey.settings.items()})
    same_cells = same_spacing(survey.grid.spacing, classifier.cell_size)
    for name, trained in classifier.layers.items():
        used = survey.settings.get(name)
        if used and trained.derivation:
            trained = trained.but(derivation=trained.derivation.at_site_of(used.derivation))
        steps = ["kind", "trend", "regional", "robust", "derivation", "use"]
        if trained.tolerance:
            steps += ["cutoff", "kernel", "tolerance"]
        same_steps = used and all(getattr(used, step) == getattr(trained, step) for step in steps)
        if not (same_cells and same_steps):
            raise InputError(
                f"Layer {name!r} was not processed as the model's was. Pass the raw Dataset, or "
                "open the site with open_site(recipe, model=classifier)."
            )
    if classifier.model is not None and classifier.network_share:
        _refuse_other_levels(classifier.model, survey)
    return survey


def _refuse_other_levels(model: Model, anomalies: Anomalies) -> None:
    """Refuse the layers whose level reaches the neurons, and is far from that in training."""
    problems = []
    for variable in model.variables:
        settings = anomalies.settings[variable.name]
        span = variable.maximum - variable.minimum
        if variable.classes or settings.trend is not None or settings.derivation or not span:
            continue
        level = float(np.median(sample(anomalies.residuals[variable.name], SAMPLE)[2]))
        # Another hillside can lie above all of the first. A field's level is only its base station.
        slack = 0 if settings.kind == "field" else span
        if not variable.minimum - slack <= level <= variable.maximum + slack:
            problems.append(
                f"Layer {variable.name!r} lies at about {level:.4g}, and the model was trained on "
                f"{variable.minimum:.4g} to {variable.maximum:.4g} with no trend removed. Bring "
                "it to the same zero, or train again with a trend."
            )
    if model.reads_half_widths:
        rows, columns, _ = sample(anomalies.site.survey[model.variables[0].name], SAMPLE)
        problems += [
            f"Layer {name!r} lies at a level far from that in training, where this model of "
            "format 1 would take its tolerance for cave. Bring it to the same zero, or train "
            "again: models now leave the zero out."
            for name in model.swamped(anomalies.table_at(rows, columns))
            if (rule := anomalies.settings[name].tolerance) is None or rule.of == "reading"
        ]
    if problems:
        raise InputError(*problems)
