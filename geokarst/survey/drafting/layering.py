"""Decide which candidates become layers, under what names, and of what kind."""

import os
import re
from collections import Counter
from pathlib import Path

from geokarst._core.methods import METHODS, method_named, names_heights
from geokarst.survey.drafting.records import Candidate, Inventory
from geokarst.survey.drafting.topics import CAVE, LABELS, MEASURED, topics
from geokarst.survey.readers.formats.raster import Raster

RESERVED = {"x", "y", "spatial_ref"}
GIVES_AWAY = "which would give the answer away."


def is_field(layer: Candidate) -> bool:
    """Return whether a layer marks the ground where it was taken as surveyed."""
    return layer.keys.get("kind", _kind_by_name(layer)) == "field"


def free_name(wanted: str, taken: set[str]) -> str:
    """Return ``wanted``, numbered if need be, and add it to ``taken``."""
    options = (wanted, *(f"{wanted}_{number}" for number in range(2, len(taken) + 5)))
    name = next(option for option in options if option not in taken | RESERVED)
    taken.add(name)
    return name


def slug(text: str) -> str:
    """Return the words of a text as a layer's name."""
    return "_".join(re.findall(r"[^\W_]+", text.lower()))[:60] or "layer"


def choose_layers(found: Inventory) -> None:
    """Name each candidate, and give it a kind and a method, or a reason to be left out."""
    # Of the same readings as a grid and as a table, the grid is the finished one.
    found.candidates.sort(
        key=lambda layer: (bool(layer.left_out), not isinstance(layer.opened, Raster))
    )
    _name(found.candidates)
    first_format: dict[tuple[Path, str], str] = {}
    heights = ""
    for layer in found.layers:
        same = (Path(layer.file).with_suffix(""), layer.part)
        if first_format.get(same, layer.file) != layer.file:
            layer.left_out = f"it seems to repeat {first_format[same]}."
        elif "dem" in layer.topics and heights and layer.part and "value" in layer.keys:
            layer.left_out = f"the heights come from {heights}."
        else:
            layer.left_out = _fault(layer) or _modelled(layer, found.layers)
        if not layer.left_out:
            _choose_kind(layer)
            _choose_method(layer)
            first_format.setdefault(same, layer.file)
            heights = heights or (layer.file if "dem" in layer.topics else "")
    found.candidates.sort(key=lambda candidate: candidate.file)


def _name(candidates: list[Candidate]) -> None:
    """Name each by what it holds, and by its file too where several hold the same."""
    wanted = {candidate: _wanted_name(candidate) for candidate in candidates}
    used = {(wanted[layer], layer.file) for layer in candidates if not layer.left_out}
    files = Counter(name for name, _ in used)
    taken = set[str]()
    for candidate, name in wanted.items():
        if files[name] > 1:
            stem = str(Path(candidate.file).with_suffix(""))
            if not candidate.name:
                name = slug(f"{stem} {candidate.part}")
            elif candidate.name in slug(stem):
                name = slug(stem)
            else:
                name = slug(f"{candidate.name} {stem}")
        candidate.name = free_name(name, taken)


def _wanted_name(candidate: Candidate) -> str:
    if candidate.name or topics(candidate.part) & (MEASURED | {"classes"}):
        return slug(candidate.name or candidate.part)
    stem = Path(candidate.file).stem
    if len(candidate.files) > 1:
        stems = [Path(file).stem for file in candidate.files]
        shared = set.intersection(*(set(slug(other).split("_")) for other in stems))
        telling = [word for word in slug(stem).split("_") if word in shared]
        stem = " ".join(telling) or os.path.commonprefix(stems)  # noqa: RUF071
        if not topics(stem) & MEASURED:
            known = "dem" if "dem" in candidate.topics else candidate.method
            stem = known or Path(candidate.file).parent.name or stem
    return slug(f"{stem} {candidate.part}")


def _fault(layer: Candidate) -> str:
    """Return why a layer's values or name make it no evidence, if they do."""
    about = layer.topics
    values = layer.values
    assert values is not None
    if values.distinct.size < 2:
        return "its values do not vary."
    if about & LABELS and (values.are_flags or not about & MEASURED):
        return f"it may be made from the known caves, {GIVES_AWAY}"
    if values.are_flags and "classes" not in about:
        return "it only says yes or no, so it may be the known caves or a mask."
    return ""


def _modelled(layer: Candidate, layers: list[Candidate]) -> str:
    """Return why a layer seems to be computed and not measured, if it does."""
    about = layer.topics
    if "dem" in about or "terrain" in about:
        return ""
    # A word for cave may be the site's name, but not where the same method comes without it.
    measured = [other for other in layers if not other.topics & (CAVE | {"model", "modelled"})]
    has_twin = layer.method and any(other.method == layer.method for other in measured)
    is_computed = about & {"model", "modelled", "planned"}
    if about & CAVE and (is_computed or has_twin):
        return f"its name suggests a field modelled from the known cave, {GIVES_AWAY}"
    # An inversion of resistivity is called a model too.
    is_inverted = "modelled" not in about and layer.method in ("resistivity", "conductivity", None)
    if is_computed and not is_inverted and (has_twin or (measured and "modelled" in about)):
        return f"its name suggests a modelled field, {GIVES_AWAY}"
    return ""


def _kind_by_name(layer: Candidate) -> str:
    return "elevation" if names_heights(layer.name) else "field"


def _choose_kind(layer: Candidate) -> None:
    about = layer.topics
    values = layer.values
    assert values is not None
    kind = "field"
    if values.could_be_codes and "classes" in about and not about & (MEASURED - {"terrain"}):
        kind = "nominal"
    elif about & {"dem", "terrain"}:
        kind = "elevation"
        if "terrain" in about:
            layer.keys |= {"trend": False, "cutoff": False}
        elif not names_heights(layer.name):
            layer.guesses.append("it holds the height of the ground.")
    elif not about & MEASURED and values.look_like_classes:
        kind = "nominal"
        layer.guesses.append(
            f"its {values.distinct.size} whole numbers are class codes. If they have an order, "
            'write kind = "ordinal"; if they are measurements, remove the kind.'
        )
    elif not (about & MEASURED or layer.method):
        layer.guesses.append(
            "it is a measured field. Remove it if it is not evidence of caves, or give its method."
        )
    if kind != _kind_by_name(layer) or (kind == "elevation" and "_" in layer.name):
        layer.keys["kind"] = kind


def _choose_method(layer: Candidate) -> None:
    """State the method where neither the layer's name nor its instrument would give it."""
    by_name = method_named(layer.name)
    if not is_field(layer):
        # A ready-made slope is no height of the ground.
        layer.method = "none" if "terrain" in layer.topics else None
    elif layer.method is None:
        layer.method = by_name
    if layer.method and layer.method != by_name and not layer.instrument:
        if layer.method in METHODS:
            layer.guesses.append(f"it holds {layer.method.replace('_', '-')} readings.")
        if by_name or layer.method in METHODS or "terrain" in layer.topics:
            layer.keys["method"] = layer.method
