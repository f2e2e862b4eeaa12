"""What the name of a file, band or column says that it is about."""

import re
from itertools import pairwise

from geokarst._core.methods import METHODS, milligals_in, names_heights, words_of
from geokarst.survey.readers.tabular.names import role

Topics = frozenset[str]

_TOPICS = {
    "cave": "cave cavern cavity cavities void gallery galleries passage conduit chamber centreline "
    "centerline grotte cavite galerie cueva caverna galeria gruta grotta grotte hohle hohlen "
    "hoehle hoehlen jama jame spilja pecina jaskinia jaskinie jeskyne barlang gua magara пещера",
    "entrance": "entrance shaft pothole sinkhole doline dolina collapse entree gouffre entrada "
    "sima ingresso ingressi eingang eingange vhod vhodi swallet ponor brezno schacht",
    "label": "label known target truth positive presence present occurrence",
    "no_cave": "sound stable intact barren negative absence absent nocave noncave novoid",
    "mask": "mask aoi roi boundary extent perimeter study area",
    "outline": "outline plan footprint",
    "other": "road track fence building house pipe pipeline cable powerline water lake pond "
    "contour parcel tree base benchmark exclusion exclude excluded",
    "planned": "planned proposed predicted possible suspected inferred",
    "holes": "borehole bh well drillhole drilling probe sondage sondeo bohrung bohrungen",
    "lineament": "fault fracture lineament joint faille falla faglia faglie storung storungen "
    "stream river creek brook watercourse drainage",
    "picture": "ortho orthophoto photo aerial rgb hillshade basemap scan",
    "result": "caveness support uncertainty prediction",
    "spare": "old backup bak copy archive",
    "document": "readme license licence notes log requirements",
    "codes": "code legend lookup",
    "modelled": "modelled modeled synthetic synth forward fwd simulated simulation sim "
    "theoretical calculated calc computed expected",
    "model": "model response effect",
    # The methods' own words come from METHODS.
    "gravity": "gravimeter gz cba freeair",
    "self_potential": "selfpotential spontaneous",
    "vlf": "fraser karous hjelt",
    "gamma": "radiometric cps cpm",
    "conductivity": "cond appcond",
    "resistivity": "rhoa ohm",
    "magnetics": "magnetometer magnetometry gradiometer totalfield",
    "in_phase": "inphase inph tilt",
    "quadrature": "quadrature quad outphase outofphase",
    "reduced": "fraser karous hjelt corrected",
    "counts": "count",
    "field": "radon potassium thorium uranium res gpr seismic velocity chargeability anomaly "
    "residual mv susceptibility gradient moisture dose",
    "weather": "temperature temp pressure humidity",
    "terrain": "slope aspect curvature curv cplan cprof carea catchment roughness tpi tri twi",
    "classes": "geology geologie geologia geol lithology litho formation soil landuse landcover "
    "cover vegetation class classes category facies bedrock rocktype",
}
_VOCABULARY = {topic: set(listed.split()) for topic, listed in _TOPICS.items()}
for _name, _method in METHODS.items():
    _VOCABULARY[_name] = _VOCABULARY.get(_name, set()) | set(_method.words)
_EM38 = {"cv": "conductivity", "iv": "in_phase"}
_NEGATIONS = {"no", "non", "not", "without", "free", "sans", "sin", "keine", "ohne"}
_METHOD_OF_UNITS = {
    r"mv": "self_potential",
    r"ms/?m|mmho.*": "conductivity",
    r"(ohm|ω).?m": "resistivity",
    r"nt": "magnetics",
    r"cp[sm]": "gamma",
}

GEOPHYSICS = frozenset(METHODS) | {"field", "counts", "in_phase", "quadrature"}
MEASURED = GEOPHYSICS | {"reduced", "weather", "dem", "terrain"}
CAVE = frozenset({"cave", "entrance", "label"})
LABELS = CAVE | {"no_cave"}
OTHER = frozenset({"other", "planned", "holes", "lineament"})
"""Places that are neither the cave nor the study area."""


def topics(name: str) -> Topics:
    """Return the topics that a name touches.

    Examples
    --------
    >>> [sorted(topics(name)) for name in ("KnownCaves", "no-cave", "Cave No 3", "Self potential")]
    [['cave', 'label'], ['no_cave'], ['cave'], ['self_potential']]
    """
    pairs = pairwise([*words_of(name), ""])
    # The "No" of "No 3" negates nothing.
    parts = [word for word, following in pairs if not (word == "no" and following.isdecimal())]
    spellings = {*parts, *map("".join, pairwise(parts)), "".join(parts)}
    spellings |= {spelling.removesuffix("s") for spelling in spellings}
    found = {topic for topic, known in _VOCABULARY.items() if known & spellings}
    # An EM38 heads its channels "CV-1.0m", "IV-0.5m" and so on.
    if len(parts) > 2 and parts[0] in _EM38 and parts[-1] == "m":
        found.add(_EM38[parts[0]])
    if found & CAVE and ("no_cave" in found or _NEGATIONS.intersection(parts)):
        found = found - CAVE | {"no_cave"}
    # An entrance's height or a slope of the DEM is no DEM.
    heights = [word for word in parts if names_heights(word) or role(word) == "elevation"]
    if found & LABELS:
        heights = [word for word in heights if word in ("dem", "dtm") or role(word) is None]
    is_made_from_heights = any(map(names_heights, parts)) and not names_heights(name)
    if heights and not (found & MEASURED or is_made_from_heights):
        found.add("dem")
    return frozenset(found)


def method_in(about: Topics, units: str | None = None) -> str | None:
    """Return the one method that some topics, or else the units, point to.

    Examples
    --------
    >>> method_in(topics("VLF-EM")), method_in(topics("g"), "µGal"), method_in(topics("VLF quad"))
    ('vlf', 'gravity', 'none')
    """
    named = set(METHODS) & about - ({"conductivity"} if "vlf" in about else set())
    if "quadrature" in about and "vlf" in about:
        return "none"
    if "in_phase" in about and "conductivity" in named:
        return "none"
    if named or not units:
        return named.pop() if len(named) == 1 else None
    if milligals_in(units):
        return "gravity"
    plain = units.casefold().replace(" ", "")
    return next(
        (name for unit, name in _METHOD_OF_UNITS.items() if re.fullmatch(unit, plain)), None
    )


def stem_without_numbers(file: str) -> str:
    """Return what the names of a series of files have in common.

    Examples
    --------
    >>> stem_without_numbers("em/Day 12.csv"), stem_without_numbers("em/day3.csv")
    ('em day', 'em day')
    """
    return " ".join(word for word in words_of(file.rpartition(".")[0]) if not word.isdecimal())
