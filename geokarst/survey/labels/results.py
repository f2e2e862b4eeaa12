"""What a result says of the ground, in the words that drillers and registers use."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd

from geokarst._core.errors import InputError, listed
from geokarst._core.methods import words_of
from geokarst.survey.readers.tabular import columns, numerals
from geokarst.survey.readers.tabular.tables import Table

VOID = "void"
SOUND = "sound"
MOST_KINDS = 3
"""A column with more distinct numbers than this holds measurements, and not results."""
MOST_LOOKED_AT = 1000
"""Distinct cells of a column that are read to tell whether it holds results."""


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


CAVITY = _set(
    "void voids cavity cavities hohlraum vide cavite cavidad hueco vuoto cavita vazio cavidade "
    "kaverna votlina pustka полость"
)
_CAVE = CAVITY | _set("cave caves cavern hohle grotte cueva grotta caverna jama sinkhole doline")
_SOUND = _set(
    "sound solid intact competent barren negative absent absence nocave novoid fest kompakt "
    "massiv sain sano sana compacto compatto negativ negatif negativo"
)
_TRUE = _set("yes y true t 1 ja oui si")
_FALSE = _set("no n false f 0 nein non")
_YES = _TRUE | _set("hit positive present presence found sim da positiv positivo")
_NO = _FALSE | _set("not none nil nothing without miss kein keine pas sin sans ne")
_GROUND = _set("rock limestone dolomite chalk bedrock ground soil clay dry background control")
_OF_DEPTH = _set("at from to m ft")
_LINKS = _set("a an de was were is found encountered detected intersected met hit")
_DESCRIBES = _set(
    "rock limestone dolomite chalk bedrock ground hole open air water clay mud filled karst "
    "large small"
)
_NAMES_RESULT = _set(
    "result results outcome finding findings found hit hits intersected encountered presence "
    "ergebnis befund resultat resultado risultato esito rezultat wynik результат"
)
_MAY_NAME_RESULT = _CAVE | _set(
    "label class code target karst present occurrence status truth is has flag dn gridcode"
)
_NAMES_CODE = _set("class label dn gridcode")
_NAMES_HOLE = re.compile(r"(bore|drill)?holes?|bh|dh|boring|bohrung|sondage|sondeo|sondaggio")


@dataclass(frozen=True)
class Wording:
    """The column of results, and words for them beyond the usual ones, as a recipe states them."""

    column: str | Literal[False] | None = None
    void: Sequence[str] = ()
    sound: Sequence[str] = ()
    neither: Sequence[str] = ()

    def meaning(self, result: str) -> str | None:
        """Return "void", "sound", "" for no result, or None if the words are not known.

        Examples
        --------
        >>> [Wording().meaning(text) for text in ("Clay-filled cavity", "No void", "", "void?")]
        ['void', 'sound', '', None]
        """
        for meaning, stated in ((VOID, self.void), (SOUND, self.sound), ("", self.neither)):
            if result.casefold().split() in [text.casefold().split() for text in stated]:
                return meaning
        return _usual_meaning(result)


def _usual_meaning(result: str) -> str | None:
    found = words_of(result)
    if numerals.is_blank(result) and found != ["none"]:
        return ""
    if "?" in result or "/" in result or result.startswith(("-", "#")):
        return None
    numbers = [int(word[:9]) for word in found if word.isdecimal()] if len(found) > 1 else []
    if numbers:
        # Depths may follow a result, but "0 voids" and "No 3" are not what their words say.
        found = [word for word in found if not word.isdecimal() and word not in _OF_DEPTH]
        if not any(numbers) or _NO.intersection(found[-1:]):
            return None
    if len(found) == 1 and found[0] in _YES:
        return VOID
    said = set(_denials_as_sound([word for word in found if word not in _LINKS])) - _DESCRIBES
    if said and said <= _CAVE:
        return VOID
    return SOUND if said and said <= _SOUND else None


def _denials_as_sound(found: list[str]) -> list[str]:
    """Return words with "sound" for each that denies a void. In "void, no water", none does."""
    if len(found) == 1 and found[0] in _NO:
        return [SOUND]
    if len(found) == 2 and found[0] in _CAVE and found[1] in _NO | {"absent", "free"}:
        return [SOUND]
    read: list[str] = []
    for word in found:
        if read and read[-1] in _NO and word in _CAVE | {"karst"}:
            read[-1] = SOUND
        else:
            read.append(word)
    return read


def read_results(table: Table, column: str, wording: Wording) -> np.ndarray:
    """Return "void", "sound" or "" for each row. Words that are not known are an error."""
    codes, texts = pd.factorize(table.text(column))
    meanings = [wording.meaning(text) for text in texts]
    unknown = [text for text, meaning in zip(texts, meanings, strict=True) if meaning is None]
    if unknown:
        raise InputError(
            f"column {column!r} holds results that are not known: {listed(unknown)}. Write void "
            "(or cavity) or sound (or no void), or leave the cell blank. Or list your words under "
            "[labels], as void = [...], sound = [...] and neither = [...]."
        )
    return np.array(meanings, object)[codes]


def result_column(table: Table, wording: Wording) -> str | None:
    """Return the column that tells void from sound ground, if one seems to."""
    if wording.column is not None:
        return None if wording.column is False else columns.lookup(table, wording.column)
    are_holes = lists_holes(table)
    ranks = {name: _rank(table, name, wording, are_holes) for name in table.columns}
    best = [name for name, rank in ranks.items() if rank and rank == max(ranks.values())]
    readings = {tuple(map(wording.meaning, table.text(name))) for name in best}
    if len(readings) > 1:
        raise InputError(
            f"it is not clear which column holds the results. Set result to one of {listed(best)}."
        )
    # Under "No void found", yes means sound.
    is_doubtful = best and (ranks[best[0]] == 1 or _denies(best[0]))
    if is_doubtful and is_yes_or_no(table, best[0]):
        raise InputError(
            f"column {best[0]!r} says yes or no, but not of what. If yes means a void, set "
            f'result = "{best[0]}" under [labels]. To take every row of cave, set result = false.'
        )
    return best[0] if best else None


def is_yes_or_no(table: Table, column: str) -> bool:
    """Return whether a column holds only yes and no, true and false, or 1 and 0."""
    said = {word for text in set(table.text(column)) for word in words_of(text)}
    return said <= _TRUE | _FALSE


def says_yes(table: Table, column: str) -> np.ndarray:
    """Return which rows of a yes-or-no column say yes."""
    codes, texts = pd.factorize(table.text(column))
    return np.array([not _TRUE.isdisjoint(words_of(text)) for text in texts], bool)[codes]


def lists_holes(table: Table) -> bool:
    """Return whether a table's headings, or the names in it, speak of boreholes."""
    for name in table.columns:
        if any(_NAMES_HOLE.fullmatch(word) for word in words_of(name)):
            return True
        first_words = [words_of(str(cell))[:1] for cell in table.cells[name].dropna().head(20)]
        if first_words and all(first in (["bh"], ["dh"], ["borehole"]) for first in first_words):
            return True
    return False


def _denies(heading: str) -> bool:
    found = words_of(heading)
    return "not" in found or SOUND in _denials_as_sound(found)


def _rank(table: Table, name: str, wording: Wording, are_holes: bool) -> int:
    """Return how surely a column holds results: 0 for not at all, up to 4."""
    heading = set(words_of(name))
    distinct = Table(table.cells[[name]].drop_duplicates().head(MOST_LOOKED_AT), table.format)
    texts = [text for text in distinct.text(name) if text]
    are_numbers = all(map(numerals.is_number, texts))
    if are_numbers and not 0 < len(texts) <= MOST_KINDS:
        return 0
    meanings = set(map(wording.meaning, texts)) - {""}
    are_known = bool(meanings) and None not in meanings
    if heading & _NAMES_RESULT and not heading & {"date", "year", "by"}:
        return 3 + are_known
    if any(_tells_of_sound(text, are_holes) or text in wording.sound for text in texts):
        return 2 + are_known
    if heading & {"name", "id"}:
        return 0
    repeats = 1 < len(texts) <= min(MOST_KINDS, len(table.cells) / 2)
    if heading and heading <= _MAY_NAME_RESULT:
        are_codes = are_numbers and (repeats or (len(texts) > 1 and heading & _NAMES_CODE))
        if are_codes or (are_known and (SOUND in meanings or are_holes)):
            return 2
    if VOID in meanings and any(_GROUND.issuperset(words_of(text) or [text]) for text in texts):
        return 1
    # With nothing else to say of a place, or in a list of holes, two or three kinds are results.
    if meanings == {VOID, SOUND} and (are_holes or len(table.columns) <= 2):
        return 1
    return int(are_holes and not are_numbers and (VOID in meanings or repeats))


def _tells_of_sound(text: str, are_holes: bool) -> bool:
    """Return whether a cell says that there is no void, even among other words."""
    found = words_of(text)
    if any(first in _NO and second in CAVITY for first, second in pairwise(found)):
        return True
    if are_holes and _SOUND.intersection(found):
        return True
    # Caves have names such as Sound Hole, and No. 3 Cave.
    is_plain = set(found).isdisjoint({"hole"}) and not any(map(str.isdecimal, found))
    return is_plain and bool(set(found) & (_SOUND | _CAVE)) and _usual_meaning(text) == SOUND
