"""Train on a survey, and give every cell its caveness.

Caveness is a score from 0 to 1, not a probability. Low caveness never means safe ground.
"""

import os
from pathlib import Path

import xarray as xr

from geokarst._core.errors import InputError
from geokarst.classification.classifier import Classifier
from geokarst.classification.joint_maps import map_site
from geokarst.classification.new_survey import processed_for
from geokarst.geotiff import write_geotiff
from geokarst.holdout.parts import Kind, Parts
from geokarst.processing import Anomalies, process
from geokarst.survey.settings import Settings
from geokarst.survey.site import Site
from geokarst.training import TrainingSet


def train(
    survey: xr.Dataset | Site | Anomalies,
    labels: xr.DataArray | None = None,
    *,
    settings: Settings | None = None,
    kind: Kind = "auto",
    seed: int = 0,
) -> Classifier:
    """Process a raw survey, and make and validate the model that ``geokarst run`` would.

    Parameters
    ----------
    labels
        On the survey's grid: 1 for cave, 0 for no cave, NaN for unlabelled. With few or no 0s,
        the contrast is a seeded sample of ground beyond the filter's reach from cave. A Site
        brings its own. Without any, the model is the scan alone.
    settings
        For the layers of a Dataset that should not take the defaults.
    kind
        "auto" joins the scan and the network, where the survey allows each. Or "scan",
        "network", or one of the paper's single neurons: "fuzzy", "heterogeneous", "classical".

    Returns
    -------
    The model. Read its ``validation``: without skill, what the labels taught is set aside.

    Examples
    --------
    >>> from geokarst.synthetic import make_site
    >>> site = make_site(0)
    >>> model = train(site.survey, site.labels)
    >>> model.validation.verdict, model.scan["sp_dry"] < 0
    ('skill', True)
    """
    if isinstance(survey, Anomalies) and settings:
        raise InputError("These layers are already processed. Give the settings to `process`.")
    anomalies = survey if isinstance(survey, Anomalies) else process(survey, settings)
    if labels is None and anomalies.site.labels is None:
        return Classifier.untaught(anomalies, Parts.choose(anomalies.site, kind, labelled=False))
    return Classifier.fit(TrainingSet.draw(anomalies, labels, seed), kind=kind, seed=seed)


def predict(
    classifier: Classifier, survey: xr.Dataset | Site | Anomalies, *, uncertainty: bool = True
) -> xr.Dataset:
    """Apply a model to a survey.

    A raw survey is processed as the model's was, on the model's cell size, with its trend fitted
    and its noise learnt afresh. A cell is scored from the layers it has.

    Parameters
    ----------
    uncertainty
        If False, return just ``caveness`` and ``support``, which is quicker.

    Returns
    -------
    ``caveness``, ``support``, ``uncertainty`` and ``evidence`` for every cell, north-up; and
    ``detection_limit`` if gravity was scanned. The coordinate ``outside`` gives each of the
    neurons' layers' share of cells beyond all that training saw.
    """
    return map_site(classifier, processed_for(classifier, survey), uncertainty=uncertainty).maps


def write_maps(
    maps: xr.Dataset, folder: str | os.PathLike[str], *, overwrite: bool = False
) -> None:
    """Write what :func:`predict` returned as one Cloud-Optimised GeoTIFF for each map."""
    for name, layer in maps.data_vars.items():
        write_geotiff(layer, Path(folder, f"{name}.tif"), overwrite=overwrite)
