"""What a column's name says that it holds, in the languages that crews commonly write."""

import re
from collections.abc import Iterable
from functools import lru_cache

from geokarst._core.methods import words_of
from geokarst._core.units import is_length

VOCABULARY = {
    "longitude": "longitude lon long lng longitud longitudine lange laenge langengrad bujur "
    "boylam долгота",
    "latitude": "latitude lat latitud latitudine breite breitengrad lintang enlem широта",
    "easting": "easting eastings east este est leste ost ostwert rechtswert rechts oost vzhod "
    "istok wschod восток",
    "northing": "northing northings north norte nord nordwert hochwert hoch noord sever sjever "
    "polnoc север",
    "x": "x х",
    "y": "y у",
    "e": "e",
    "n": "n",
    "distance": "distance dist chainage offset position distancia distanza distanz abstand "
    "entfernung progressiva jarak razdalja расстояние",
    "line": "line tie profile traverse transect linea ligne linie linha profil perfil profilo "
    "lintasan профиль",
    "elevation": "elevation elev height altitude alt ele dem dtm topo topography hohe hoehe cota "
    "quota altura altitud elevacion elevasi visina vyska nadmorska wysokosc magassag высота",
    "time": "date time datetime timestamp year month day doy hour minutes seconds sec secs "
    "duration gpstime ftime utc datum zeit uhrzeit fecha hora heure ora tanggal waktu дата время "
    "cas czas vrijeme clock gmt epoch minute second hours dur livetime realtime deadtime",
    "label": "id no nr num number fid objectid index idx row station stn sta stat point pt pnt "
    "mark fiducial flight site sample record name estacion estacao stazione punto ponto punkt "
    "messpunkt titik tocka bod пикет точка notes note comment comments remarks description "
    "operator peg picket rec recno seq sequence serial zone tessellate extrude visibility "
    "draworder",
    "quality": "error err std stdev sd uncertainty accuracy quality qc flag pdop hdop vdop "
    "nsats sats satellites fix sat sv svs numsv gdop dop sq stderr stddev rej hrms vrms",
    "housekeeping": "battery batt bat vbat vbatt heading course cog sog yaw pitch roll speed "
    "checksum status geoid undulation",
}
_ROLE_OF = {word: role for role, words in VOCABULARY.items() for word in words.split()}
_FILLER = re.compile(
    r"utm|gps|gnss|wgs|nad|etrs|mga|gda|gk|lv|bng|osgb|lambert|l|grid|map|local|proj|pos|loc|dd|"
    r"decimal|geo|[ck]oord\w*|de|of|\d+"
)
_OUTSPOKEN = {"easting", "northing", "longitude", "latitude"}
_KINDS_OF_ANYTHING = {
    *("id", "no", "nr", "number", "err", "error", "std", "stdev", "sd", "flag", "uncertainty"),
    *("date", "clock", "timestamp", "duration", "quality", "accuracy", "status", "heading"),
}
_OF_THE_LOGGER = {"battery", "batt", "sats", "satellites", "hdop", "pdop"}
INSTRUMENT_HEIGHT = (
    "(?:instr?|instrument|meter|gravimeter|sensor|tripod)(?:height|ht|hgt|h)"
    "|height(?:of)?instrument|hi|ih"
)
_DURATION = re.compile(r"(live|real|dead|count(ing)?|integration|acq(uisition)?|start|end)time.*")
# Any other word may follow or precede these, as in "LatRaw" or "User Lon".
_SHORT_FOR = {"lat": "latitude", "lon": "longitude", "lng": "longitude"}
_MADE_FROM_A_PLACE = {"corr", "correction", "gradient", "grad", "effect"}

_UNITS = {"deg", "degrees", "°", "%", "mv", "nt", "cps", "cpm", "mgal", "ugal", "ppm"}
_UNITS |= {"μgal", "microgal", "ppt", "ohmm", "sec"}
_BRACKETS = re.compile(r"[(\[{]([^()\[\]{}]*)[)\]}]")


def is_unit(text: str) -> bool:
    """Return whether a heading is only a unit, as in a row of units below the names."""
    return text.casefold() in _UNITS or is_length(text) or bool(_BRACKETS.fullmatch(text))


def split_units(name: str) -> tuple[str, str | None]:
    """Return a column's name without its units, and the units.

    Examples
    --------
    >>> split_units("SP dry [mV]"), split_units("x_ft"), split_units("Counts")
    (('SP dry', 'mV'), ('x', 'ft'), ('Counts', None))
    """
    if (match := _BRACKETS.search(name)) and (bare := _BRACKETS.sub(" ", name).strip()):
        return bare, match[1].strip() or None
    if name.casefold() in _UNITS:
        return name, name
    match = re.fullmatch(r"(.+?)(?: in |[\s_/,]+)([^\s_/,]+)", name)
    match = match or re.fullmatch(r"(.+[a-z])(Ft|Feet|Km|Cm)", name)
    return (match[1], match[2]) if match and is_unit(match[2]) else (name, None)


def bare_key(name: str) -> str:
    """Return the words of a column's name run together, without its units.

    Examples
    --------
    >>> bare_key("Station No."), bare_key("Höhe (m)")
    ('stationno', 'hohe')
    """
    return "".join(words_of(split_units(name)[0]))


@lru_cache(maxsize=4096)
def role(name: str) -> str | None:
    """Return what a column holds, or None if its name could be that of a measurement.

    Examples
    --------
    >>> [role(name) for name in ("UTM_E (m)", "Hochwert", "Station No", "V_EAST", "Total field")]
    ['e', 'northing', 'label', None, None]
    """
    bare, note = split_units(name)
    # Surveyors in many countries write "X (north)".
    if (noted := _ROLE_OF.get((note or "").casefold())) in _OUTSPOKEN and len(bare) == 1:
        return noted
    bare = re.sub(r"(?i)(?<=\d)[ns]\b", "", bare)  # The N of "UTM 33N".
    bare = re.sub(r"(?i)^(l(?:at|on)[a-z]*)[\W_]+(?:[sw]|south|west)$", r"\1", bare)
    bare = re.sub(r"(?i)^(utm|gps|pos|coord)?([xyen])(utm|gps|pos|coord\w*)?$", r"\2", bare)
    bare = re.sub(r"(?<=[A-Z]{3})(?=[A-Z][a-z]{2})", " ", bare)  # As in "UTMEasting".
    telling = [word for word in words_of(bare) if not _FILLER.fullmatch(word)]
    roles = [_ROLE_OF.get(word) for word in telling]
    if None in roles and telling[-1] in _KINDS_OF_ANYTHING:
        return roles[-1]
    if None in roles or not roles:
        if logged := _OF_THE_LOGGER.intersection(telling):
            return _ROLE_OF[min(logged)]
        if re.fullmatch(INSTRUMENT_HEIGHT, "".join(telling)):
            return "housekeeping"
        if _DURATION.fullmatch("".join(telling)):
            return "time"
        if _MADE_FROM_A_PLACE.intersection(telling):
            return None
        whole = _OUTSPOKEN.intersection(_SHORT_FOR.get(word, word) for word in telling)
        return whole.pop() if len(whole) == 1 else None
    # The earlier role wins: "Point X" is a coordinate, and "North latitude" a latitude.
    return min(filter(None, roles), key=list(VOCABULARY).index)


EASTWARD = ("easting", "x", "e", "longitude")
NORTHWARD = ("northing", "y", "n", "latitude")
"""The roles of coordinates, in matching order."""
AXES = {*EASTWARD, *NORTHWARD}


def has_coordinates(names: Iterable[str]) -> bool:
    """Return whether the names include both coordinates."""
    roles = set(map(role, names))
    return bool(roles.intersection(EASTWARD) and roles.intersection(NORTHWARD))
