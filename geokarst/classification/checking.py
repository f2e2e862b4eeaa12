"""What a run will use and refuse, found out before any model is trained."""

from geokarst._core.errors import InputError
from geokarst.holdout.parts import Kind, Parts
from geokarst.processing import Anomalies
from geokarst.survey.settings import method_of
from geokarst.training import TrainingSet


def check(anomalies: Anomalies, kind: Kind = "auto") -> list[str]:
    """Refuse what ``find_voids`` would, without its work, and return what it would note.

    A survey without labels may be meant for ``process`` or ``predict``, so there a refusal is
    only noted, unless the scan was asked for.
    """
    try:
        return notes_on(*parts_and_cells(anomalies, kind, 0))
    except InputError as error:
        if anomalies.site.labels is not None or kind == "scan":
            raise
        return [f"`run` would refuse this recipe. {error}"]


def parts_and_cells(
    anomalies: Anomalies, kind: Kind, seed: int
) -> tuple[Parts, TrainingSet | None]:
    """Return the parts of a model of a kind, and its training set if there are labels."""
    labelled = anomalies.site.labels is not None
    training = TrainingSet.draw(anomalies, seed=seed) if labelled else None
    return Parts.choose(anomalies.site, kind, labelled=labelled), training


def notes_on(parts: Parts, training: TrainingSet | None) -> list[str]:
    """Return what the user should know of the choices in those."""
    notes = [*parts.notes, *(parts.scan.inputs.notes if parts.scan else ())]
    if parts.scan and (training is None or not parts.neurons):
        settings = parts.scan.site.settings
        notes += [
            f"Layer {name!r} is not used: the scan needs its method, and neurons need labels."
            for name, own in settings.items()
            if own.use and not (own.derivation or own.method or method_of(name, settings))
        ]
    if training is not None and parts.neurons:
        notes += [
            f"Layer {name!r} has a curved regional, so the neurons read it less a surface of "
            f"degree {degree}. Set its trend or regional to choose another."
            for name, degree in training.regionals.items()
        ]
    return notes
