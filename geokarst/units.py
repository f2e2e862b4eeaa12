"""The names of units, as people spell them."""


def same_units(one: str, other: str) -> bool:
    """Return whether two spellings name one unit.

    Examples
    --------
    >>> same_units("m", "Metres"), same_units("mV", "V")
    (True, False)
    """
    spellings = {"metre": "m", "meter": "m", "millivolt": "mv", "feet": "ft", "foot": "ft"}
    names = (units.strip().lower() for units in (one, other))
    first, second = (spellings.get(name.removesuffix("s"), name) for name in names)
    return first == second
