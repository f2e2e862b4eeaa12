"""The names of units, as people spell them."""

import re

FOOT = 0.3048
METRES_PER_DEGREE = 111_200
"""Of latitude, on a sphere: for spacings and scale bars, not for positions."""
_LENGTHS = {
    r"m(et(er|re)s?|a?msl|asl|od|ahd|snm)?|м": 1.0,
    r"c(m|entimet(er|re)s?)|см": 0.01,
    r"d(m|ecimet(er|re)s?)": 0.1,
    r"m(m|illimet(er|re)s?)|мм": 0.001,
    r"k(m|ilomet(er|re)s?)|км": 1000.0,
    r"(us ?(survey )?|survey )(ft|foot|feet)|(ft|foot|feet) ?us": 1200 / 3937,
    r"y(ds?|ards?)": 0.9144,
    r"(international )?(ft|foot|feet)": FOOT,
}


def metres_in(units: str) -> float | None:
    """Return the length of a unit, or None if it names no length. Words may follow it.

    Examples
    --------
    >>> [metres_in(units) for units in ("Feet", "yd", "m a.s.l.", "mV", "m/s")]
    [0.3048, 0.9144, 1.0, None, None]
    """
    words = re.sub(r"[_-]", " ", units.strip().lower())
    for spelling, metres in _LENGTHS.items():
        if re.match(rf"({spelling})([^\w/]|$)", words):
            return metres
    return None


def is_length(word: str) -> bool:
    """Return whether a single word names a length."""
    return word.isalpha() and metres_in(word) is not None


def same_units(one: str, other: str) -> bool:
    """Return whether two spellings name one unit.

    Examples
    --------
    >>> same_units("m", "Metres"), same_units("mV", "V")
    (True, False)
    """
    if metres_in(one):
        return metres_in(one) == metres_in(other)
    first, second = (re.sub(r"millivolts?", "mv", units.strip().lower()) for units in (one, other))
    return first == second
