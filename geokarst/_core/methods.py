"""The geophysical methods: what each is called, and what a void does to it."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

Sign = Literal["low", "high", "either"]


@dataclass(frozen=True)
class Method:
    """One kind of measurement.

    Attributes
    ----------
    words
        A layer with one of these among the words of its name holds it.
    cave_is
        How it reads over a void.
    shape
        The form of that anomaly.
    supports
        It is scanned only beside another method, and alone makes no target clear.
    other_cause
        What else gives the same anomaly.
    """

    words: tuple[str, ...]
    cave_is: Sign
    shape: str
    other_cause: str
    supports: bool = False

    @property
    def gives_depth(self) -> bool:
        """Whether the width of its anomaly follows from the depth of the source."""
        return self.shape != "patch"


METHODS = {
    "gravity": Method(
        (
            *("gravity", "microgravity", "bouguer", "grav"),
            *("gravimetry", "microgravimetry", "gravimetric"),
        ),
        "low",
        "missing mass",
        "A pocket of soil in the rockhead, loose fill or broken rock also gives a gravity low.",
    ),
    "self_potential": Method(
        ("sp", "self potential"),
        "low",
        "current sink",
        "Water that seeps down a fissure, or buried metal, also changes the self-potential.",
    ),
    "vlf": Method(
        ("vlf",),
        "high",
        "line current",
        "A clay-filled fracture, a pipe, a cable or a fence also carries a VLF current.",
    ),
    "topography": Method(
        (), "low", "patch", "A hollow may be dug, or dissolved from above.", supports=True
    ),
    "gamma": Method(
        ("gamma",),
        "high",
        "patch",
        "Gamma rays show the soil, not what is under it.",
        supports=True,
    ),
    "conductivity": Method(
        ("conductivity", "em", "eca"),
        "either",
        "patch",
        "The soil's thickness, clay and moisture also change the conductivity.",
    ),
    "resistivity": Method(
        ("resistivity", "ert", "rho"),
        "either",
        "patch",
        "The soil's thickness, clay and moisture also change the resistivity.",
    ),
    "magnetics": Method(
        ("magnetics", "magnetic", "mag", "tmi"),
        "either",
        "patch",
        "Iron, burnt ground and thick soil also give magnetic anomalies.",
    ),
}

MILLIGALS = {"mgal": 1.0, "ugal": 1e-3, "microgal": 1e-3, "gu": 0.1, "um/s2": 0.1, "nm/s2": 1e-4}
MILLIGALS |= {"мгал": 1.0, "мкгал": 1e-3}
"""The size of each unit of gravity."""

_HEIGHT_WORDS = {
    *("topography", "topo", "dem", "dtm", "dsm", "dgm", "mnt", "mdt", "dmr", "lidar", "srtm"),
    *("elev", "elevation", "elevations", "height", "heights", "altitude", "terrain", "relief"),
    *("dhm", "dmv", "dmt", "mde", "nmt", "ahn", "alti", "swissalti", "gdem", "glo", "altimetry"),
    *("topografia", "topographie", "elevacion", "hohe", "hoehe", "gelande", "gelaende"),
}
_MADE_FROM_HEIGHTS = {
    *("slope", "aspect", "curvature", "roughness", "ruggedness", "hillshade", "shade", "shaded"),
    *("wetness", "twi", "tpi", "index", "relative", "local", "residual", "anomaly", "depth"),
    *("diff", "difference", "change", "correction", "corrected", "intensity", "density", "class"),
    *("canopy", "vegetation", "instrument", "sensor", "antenna", "error", "distance"),
    *("corr", "svf", "openness", "tri", "lrm", "gradient", "std", "flow", "flowacc", "sinks"),
    *("chm", "ndvi", "flight", "bedrock", "table"),
}


def milligals_in(units: str) -> float | None:
    """Return the size of a unit of gravity, or None if it is none.

    Examples
    --------
    >>> milligals_in("µGal"), milligals_in("nm/s²"), milligals_in("mV")
    (0.001, 0.0001, None)
    """
    plain = units.lower().translate(str.maketrans("µμ²", "uu2", " ^."))
    return MILLIGALS.get(plain) or MILLIGALS.get(plain.removesuffix("s"))


def words_of(name: str) -> list[str]:
    """Return the words and numbers of a name or a heading, without case or accents.

    Examples
    --------
    >>> words_of("Höhe_UTM33"), words_of("spDry"), words_of("mGal")
    (['hohe', 'utm', '33'], ['sp', 'dry'], ['mgal'])
    """
    letters = unicodedata.normalize("NFKD", name)
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    spaced = re.sub(r"(?<=[A-Za-z][a-z])(?=[A-Z])", " ", plain)
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def method_named(name: str) -> str | None:
    """Return the method that a layer's name says, if it says just one.

    Examples
    --------
    >>> method_named("sp_dry"), method_named("vlf_em"), method_named("spring")
    ('self_potential', 'vlf', None)
    """
    words = " ".join(word for word in words_of(name) if not word.isdecimal())
    spoken = f" {words} ".replace(" vlf em ", " vlf ")
    named = [
        key
        for key, method in METHODS.items()
        if any(f" {word} " in spoken for word in method.words)
    ]
    return named[0] if len(named) == 1 else None


def names_heights(name: str) -> bool:
    """Return whether a layer's name says that it holds the height of the ground.

    Examples
    --------
    >>> [names_heights(name) for name in ("lidar", "DEM_1m", "dem_slope", "sp_topo", "demo")]
    [True, True, False, False, False]
    """
    words = set(words_of(name))
    return bool(words & _HEIGHT_WORDS) and not (words & _MADE_FROM_HEIGHTS or method_named(name))
