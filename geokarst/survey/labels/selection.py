"""Choose the features of a file that mark what it was given for, and say what was left out."""

import re
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
import shapely

from geokarst._core.errors import InputError, listed
from geokarst._core.methods import words_of
from geokarst.survey.labels import results
from geokarst.survey.labels.results import SOUND, VOID, Wording
from geokarst.survey.readers.caves.legs import has_sections
from geokarst.survey.readers.features import Features
from geokarst.survey.readers.selection import matching
from geokarst.survey.readers.tabular.tables import Table

Purpose = Literal["cave", "no_cave"]
WHERE_KEYS = {"cave": "where", "no_cave": "no_cave_where"}

# Each pattern matches one word of a layer's name.
_SHEET = re.compile(
    r"frames?|bbox|bounding|borders?|title\w*|ttlb|legend|key|scale\w*|north\w*|arrows?|grids?|"
    r"graticule|v(iew)?ports?|sheet|logo|defpoints|anno\w*|dims?|dimensions?|texts?|"
    r"(surface)?labels?|notes?|\w*rahmen|gitter|cadre|cartouche|echelle|marco|cajetin|okvir"
)
_NOT_CAVE = re.compile(
    r"surface\w*|surf|overland|oberflache|superficie|terrain|contours?|study|aoi|extent|mask|"
    r"duplicates?|profiles?|elevations?|extended|sections?|sound"
)
# A passage may be named after any of these, as in "Fault Chamber", but no wall or station is.
_ELSE_ON_SITE = re.compile(
    r"site|roads?|buildings?|fences?|retaining|trees?|pipe(line)?s?|cables?|services|utilities|"
    r"alignment|parcels?|property|faults?|lineaments?|geology|lithology|bedrock|soils?|rivers?|"
    r"streams|pegs?|(micro)?gravity|ert|resistivity|electrodes?|gpr|geophysic\w+"
)
_PASSAGE = re.compile(
    r"caves?|cavit(y|ies)|caverns?|voids?|passages?|galler(y|ies)|chambers?|shafts?|entrances?|"
    r"hohle|grotte|cueva|jama"
)
_PART_OF_CAVE = re.compile(
    r"walls?|tunnels?|cent(er|re)(lines?)?|legs?|shots?|splays?|stations?|cross|pillars?|wande?|"
    r"parois?"
)
_AROUND = re.compile(r"boundary|limits?")
_DENIED = re.compile(r"(?i)(?<![a-z])no[nt]?[\W_]*(cav|void|karst)")
_FLAGS = ("surface", "duplicate", "frame", "bbox")
_OF_FLAG = {"is", "flag", "leg"}
_NAMES_KIND = {"layer", "type", "kind", "class", "category", "flag", "flags", "feature", "name"}


def choose(
    features: Features,
    purpose: Purpose | None,
    where: Mapping[str, Any] | None,
    wording: Wording,
) -> tuple[Features, list[str]]:
    """Return the features that mark cave, sound ground or any area, and notes on the others.

    ``where`` overrides what the names of layers and a column of results would suggest. To it,
    a file's layers are the field ``layer``.
    """
    notes: list[str] = []
    if where:
        cells = table_of(features).cells
        if features.layers is not None and "layer" not in map(str.casefold, cells.columns):
            cells = cells.assign(layer=features.layers)
        features = features.subset(matching(cells, where))
    else:
        features = _by_layer(features, purpose, notes)
    if purpose == "cave":
        features = _underground(features, notes, by_type=not (where or features.is_drawing))
    if purpose and not where:
        features = _by_result(features, purpose, wording, notes)
    return features, notes


def table_of(features: Features) -> Table:
    """Return the fields of features that were read with them."""
    assert features.attributes is not None
    return Table(features.attributes, "fields")


def _by_layer(features: Features, purpose: Purpose | None, notes: list[str]) -> Features:
    """Leave out the layers whose names say that they are something else."""
    if features.layers is None:
        return features
    names = np.unique(features.layers).tolist()
    kept = [name for name in names if not _is_other(name, purpose)]
    if purpose == "no_cave":
        kept = [name for name in kept if not names_cave(name)]
    if len(names) == 1 and not (features.is_drawing and purpose == "cave"):
        return features
    unknown = [name for name in kept if not names_cave(name)]
    is_mixed = features.is_drawing and purpose == "cave" and unknown and len(kept) > 1
    if purpose and (is_mixed or not kept):
        raise InputError(
            f"it is not clear which of its layers are {purpose.replace('_', ' ')}: "
            f"{listed(names, 30)}. Name them under [labels], as in "
            f'{WHERE_KEYS[purpose]} = {{ layer = ["{(kept or names)[0]}"] }}.'
        )
    if kept and kept != names:
        notes.append(f"layers left out: {listed([name for name in names if name not in kept])}.")
    if purpose == "cave" and unknown and len(kept) > 1:
        notes.append(f"layers taken for cave: {listed(kept)}. To choose, set where.")
    return features.subset(np.isin(features.layers, kept or names))


def _says(pattern: re.Pattern, layer: str) -> bool:
    return any(map(pattern.fullmatch, words_of(layer)))


def names_cave(layer: str) -> bool:
    """Return whether a layer's name says that it is part of a cave."""
    return (_says(_PASSAGE, layer) or _says(_PART_OF_CAVE, layer)) and not _is_other(layer, "cave")


def _is_other(layer: str, purpose: Purpose | None) -> bool:
    # "North passage" and "Cave boundary" are cave; "Cave frame" and "Surface legs" are not.
    of_passage = _says(_PASSAGE, layer)
    of_cave = of_passage or _says(_PART_OF_CAVE, layer)
    plain = re.sub(r"(?i)north|key\W*hole|cross.sections?", "", layer) if of_cave else layer
    if _says(_SHEET, plain):
        return True
    return purpose == "cave" and (
        _says(_NOT_CAVE, plain)
        or bool(_DENIED.search(layer))
        or (_says(_ELSE_ON_SITE, plain) and not of_passage)
        or (_says(_AROUND, plain) and not of_cave)
    )


def _underground(features: Features, notes: list[str], *, by_type: bool) -> Features:
    """Leave out the lines and outlines that a field marks as not cave, such as surface legs."""
    table = table_of(features)
    is_drawn = shapely.get_dimensions(features.geometries) > 0
    kept = np.ones(is_drawn.size, bool)
    for flag in _FLAGS if is_drawn.any() else ():
        flagged = is_drawn & kept & _flagged(table, flag, by_type)
        if flagged.any():
            notes.append(f"{flag} lines left out: {flagged.sum():,}.")
        kept &= ~flagged
    if not kept.any():
        raise InputError("all its lines are marked as surface, duplicate or frame, and not cave.")
    return features.subset(kept)


def _flagged(table: Table, flag: str, by_type: bool) -> np.ndarray:
    """Return the rows that say yes in a field of this name, or have it as their type."""
    flagged = np.zeros(len(table.cells), bool)
    for name in table.columns:
        said = set(words_of(name))
        # A field of that name may hold numbers instead: in French, a surface is an area.
        if said - _OF_FLAG == {flag} and results.is_yes_or_no(table, name):
            flagged |= results.says_yes(table, name)
        elif said and said <= _NAMES_KIND and by_type:
            codes, texts = pd.factorize(table.text(name))
            flagged |= np.array([flag in words_of(text) for text in texts], bool)[codes]
    return flagged


def _by_result(
    features: Features, purpose: Purpose, wording: Wording, notes: list[str]
) -> Features:
    """Keep the rows whose result fits the purpose, if there is a column of results."""
    table = table_of(features)
    if wording.column is False or features.is_drawing or has_sections(features):
        return features
    column = results.result_column(table, wording)
    if column is None:
        _check_void_sizes(table)
        return features
    try:
        found = results.read_results(table, column, wording)
    except InputError as error:
        hint = (
            f'Or choose rows with {WHERE_KEYS[purpose]} = {{ "{column}" = [...] }}, or take them '
            "all with result = false."
        )
        raise InputError(f"{error} {hint}") from None
    wanted = VOID if purpose == "cave" else SOUND
    kept = found == wanted
    if features.layers is not None:
        # Another layer of the file need not have that column.
        kept |= ~np.isin(features.layers, np.unique(features.layers[found != ""]))
    if not kept.any():
        raise InputError(f"no row of column {column!r} says {wanted}, so it marks no {purpose}.")
    if not kept.all():
        notes.append(
            f"rows left out for not being {wanted} in column {column!r}: {(~kept).sum():,} of "
            f"{kept.size:,}. To use both kinds of hole, give it as boreholes."
        )
    return features.subset(kept)


def _check_void_sizes(table: Table) -> None:
    """Refuse a table in which only the size or depth of a void tells the holes apart."""
    for name in table.columns:
        if results.CAVITY.isdisjoint(words_of(name)):
            continue
        is_empty = np.isin(table.text(name), ["", "0"])
        if is_empty.any() and not is_empty.all():
            raise InputError(
                f"column {name!r} gives a void in some rows and none in others. Add a column "
                "result that says void or sound, or take all rows with result = false."
            )
