"""The text grids that are a short header and then numbers: Surfer, ESRI and ZMap."""

import math
import re
from itertools import islice

from geokarst.survey.readers.formats import sidecars
from geokarst.survey.readers.formats.raster import (
    Raster,
    check_size,
    damaged,
    from_nodes,
    transposed,
)
from geokarst.survey.readers.formats.textgrid import TextGrid, Words, number

ESRI_KEY = r"(ncols|nrows|[xy]ll(?:corner|cent(?:er|re))|cellsize|d[xy]|nodata(?:_value)?)"

SURFER = re.compile(r"\A\s*DSAA\b", re.IGNORECASE)
ESRI = re.compile(rf"\A\s*{ESRI_KEY}[\s,;=]+[-+.\d]", re.IGNORECASE)
ZMAP = re.compile(r"^[ \t]*@.*,\s*GRID\s*,.*\n", re.IGNORECASE | re.MULTILINE)

ZMAP_REMARKS = r"(?:\s*(?:!|\+(?![\d.])).*\n)*"
"""Lines between the header and the values."""

SURFER_BLANK = 1.70141e38


def read_surfer(text: TextGrid) -> Raster:
    """Read a Surfer ASCII grid, whose rows run from the south."""
    words = Words(text.head)
    header = list(islice(re.finditer(r"\S+", words.clean(text.head)), 1, 9))
    if len(header) < 8:
        raise damaged("its Surfer header is incomplete")
    columns, rows, west, east, south, north, _, _ = (number(word[0]) for word in header)
    shape = check_size(rows, columns)
    dx, dy = _steps(east - west, north - south, shape)
    values = text.values(header[-1].end(), shape, words, [SURFER_BLANK])
    transform = from_nodes(west, south, dx, dy)
    return Raster(values, transform, sidecars.crs(text.path), "Surfer ASCII", strip=1)


def read_esri(text: TextGrid) -> Raster:
    """Read an ESRI ASCII grid, whose rows run from the north."""
    words = Words(text.head)
    head = words.clean(text.head).lower()
    header = {}
    end = 0
    while entry := re.compile(rf"\s*{ESRI_KEY}[ \t=]+(\S+)").match(head, end):
        key = entry[1].replace("centre", "center").removesuffix("_value")
        header[key] = number(entry[2])
        end = entry.end()
    for word in head[end:].split(maxsplit=1)[:1]:
        # A mistyped key would otherwise be reported as two values too many.
        number(word)

    def given(*keys: str) -> float:
        if not (found := [key for key in keys if key in header]):
            raise damaged(f"its header has no {' or '.join(keys)}")
        return header[found[0]]

    shape = check_size(given("nrows"), given("ncols"))
    dx = given("cellsize", "dx")
    dy = given("cellsize", "dy")
    if min(dx, dy) < 0:
        raise damaged("its header gives a negative cell size")
    west, south = (
        given(f"{axis}llcorner", f"{axis}llcenter") + step / 2 * (f"{axis}llcorner" in header)
        for axis, step in [("x", dx), ("y", dy)]
    )
    values = text.values(end, shape, words, [header["nodata"]] if "nodata" in header else [])
    transform = from_nodes(west, south + (shape[0] - 1) * dy, dx, -dy)
    return Raster(values, transform, sidecars.crs(text.path), "ESRI ASCII", strip=1)


def read_zmap(text: TextGrid) -> Raster:
    """Read a ZMap grid, which holds one column after another, each from the north."""
    # The header lies between two lines that start with @. Comments start with !.
    whole = re.search(
        rf"{ZMAP.pattern}((?:!.*+|[^@!])*+)@.*\n{ZMAP_REMARKS}", text.head, ZMAP.flags
    )
    lines = re.sub("!.*", "", whole[1]).splitlines() if whole else []
    fields = [[field.strip() for field in line.split(",")] for line in lines if line.strip()]
    if not whole or len(fields) < 2 or len(fields[0]) < 4 or len(fields[1]) < 6:
        raise damaged("its ZMap header is incomplete")
    width, null, null_text, decimals = fields[0][:4]
    if not (width.isdecimal() and int(width) and (decimals or "0").isdecimal()):
        raise damaged(f"its header gives fields {width!r} wide with {decimals!r} decimals")
    rows, columns, west, east, south, north = map(number, fields[1][:6])
    shape = check_size(rows, columns)
    dx, dy = _steps(east - west, north - south, shape)
    if "Created by GDAL" in text.head[: whole.start()]:
        # GDAL gives the outer edges unless it is told otherwise, and does not say which it did.
        across = (east - west) / shape[1]
        down = (north - south) / shape[0]
        if not _is_round(dx, dy) or _is_round(across, down):
            dx, dy = across, down
            west += dx / 2
            north -= dy / 2
    words = _Fields(text.head[whole.end() :], int(width), int(decimals or 0))
    nulls = f"{null} {null_text}".split()
    blanks = [number(form) for word in nulls for form in (word, words.pointed(word))]
    values = text.values(whole.end(), shape[::-1], words, blanks)
    transform = transposed(from_nodes(west, north, dx, -dy))
    return Raster(values, transform, sidecars.crs(text.path), "ZMap", strip=1)


class _Fields(Words):
    """Fortran's fields: full ones touch their neighbour, and the decimal point may be implied."""

    def __init__(self, sample: str, width: int, decimals: int) -> None:
        super().__init__(sample)
        self.width = width
        self.decimals = decimals

    def split(self, text: str) -> list[str]:
        words = super().split(text)
        width = self.width
        if max(map(len, words), default=0) > width:
            words = [
                word[max(end - width, 0) : end]
                for word in words
                for end in range(len(word) % width or width, len(word) + 1, width)
            ]
        return [word if "." in word else self.pointed(word) for word in words]

    def count(self, text: str) -> int:
        return len(self.split(text))

    def pointed(self, word: str) -> str:
        return f"{word}e-{self.decimals}" if word.lstrip("+-").isdecimal() else word


def _steps(width: float, height: float, shape: tuple[int, int]) -> tuple[float, float]:
    """Return the steps between nodes. A single row or column has square cells."""
    dx = width / max(shape[1] - 1, 1)
    dy = height / max(shape[0] - 1, 1)
    return (dx if shape[1] > 1 else dy), (dy if shape[0] > 1 else dx)


def _is_round(*steps: float) -> bool:
    """Return whether someone could have chosen these cell sizes: they have three digits at most."""
    return all(math.isclose(step, float(f"{step:.3g}"), rel_tol=1e-7) for step in steps)
