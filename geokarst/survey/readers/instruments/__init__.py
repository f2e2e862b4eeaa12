"""The files that instruments write: one record for each instrument, in one list."""

from pathlib import Path

from geokarst._core.errors import InputError
from geokarst.survey.readers.instruments import conductivity, gem, geometrics, scintrex
from geokarst.survey.readers.instruments.record import Channel, Instrument
from geokarst.survey.readers.text import start_of

__all__ = ["INSTRUMENTS", "Channel", "Instrument", "instrument_of"]

INSTRUMENTS = [
    Instrument("Scintrex CG-5", r"CG-5\W(SURVEY|SETUP)|-ALT\.-+GRAV\.-+SD\.", scintrex.parse_cg5),
    Instrument(
        "Scintrex CG-6",
        r"^(?=.*\bCorr ?Grav\b).*(/Station|Tide ?Corr|Lat ?User)",
        scintrex.parse_cg6,
    ),
    Instrument(
        "GF Instruments CMD", r"^(?=.*\bInph).*Cond\.? ?\d?\.? ?\[mS/m\]", conductivity.parse_cmd
    ),
    Instrument("Geonics EM31", r"^(?=.*\bInph\b).*\bApp ?Cond\b", conductivity.parse_em31),
    Instrument("GEM GSM-19", r"Gem\W+Systems\W+GSM-19", gem.parse_gsm19),
    Instrument(
        "Geometrics G-858",
        r"^[ \"]*0(\W+\d+[.,]\d+){1,2}\W+\d?\d:\d\d:\d\d[.,]\d+\W+"
        r"\d?\d/\d?\d/ ?\d+\W+\d+[\t ,;\"]*$",
        geometrics.parse_g858,
    ),
]

_FROM_CG5 = "a Scintrex CG-5's binary file. Dump the survey again as text (*.TXT)"
_FROM_EM31 = (
    "a Geonics EM31 logger's own file. Open it in DAT31W, position the readings, and export "
    "them as an XYZ file"
)
EXPORTS = {
    ".sgd": _FROM_CG5,
    ".smp": "a Scintrex CG-5's raw samples. Dump the survey's readings as text (*.TXT)",
    **dict.fromkeys((".r31", ".g31", ".h31", ".m31"), _FROM_EM31),
    ".bin": (
        "an instrument's binary file. From a Geometrics G-858, open it in MagMap, which writes "
        "a .stn file; from a GF Instruments CMD, export a .dat file with the maker's program"
    ),
}
"""What each file that only the maker's program reads is, and which export to make of it."""


def instrument_of(path: str | Path) -> Instrument | None:
    """Return the instrument that wrote a file, going by its first lines, or None."""
    path = Path(path)
    suffix = path.suffix.lower()
    if not path.is_file():
        return None
    start = start_of(path)
    found = next((instrument for instrument in INSTRUMENTS if instrument.wrote(start)), None)
    is_grid = any(path.with_suffix(header).exists() for header in (".hdr", ".bin.hdr"))
    if found is None and suffix in EXPORTS and not is_grid:
        raise InputError(f"it is {EXPORTS[suffix]}.")
    return found
