"""The numbers of a text grid, read by window however large the file is.

Opening counts the numbers in each chunk of text, which also shows whether any are missing. A
window then parses only the chunks that hold its rows.
"""

import math
import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self, TextIO

import numpy as np
import xarray as xr

from geokarst._core.errors import InputError
from geokarst._core.grid import Window
from geokarst._core.tiling import tiles
from geokarst.survey.readers.formats.raster import damaged
from geokarst.survey.readers.text import decoded

CHUNK = 2**19
"""Characters."""
ENDING = 1000
"""Characters that show how the last numbers of a file are written."""
BLANK = re.compile(r"\*+|[-+]?(nan(\(\w*\))?|#?n/?a|null|1\.#(qnan|ind)0*)", re.IGNORECASE)


class Words:
    """Numbers between spaces or semicolons, where a comma is a separator or the decimal mark."""

    def __init__(self, sample: str) -> None:
        # A decimal comma has a digit after it, and no other mark in its number.
        separates = "," in sample and re.search(r",(?!\d)(?!\Z)|[.,][-+\deE]*,", sample)
        self.spelling = {
            ",": " " if separates else ".",
            "−": "-",
            **dict.fromkeys(";\xa0\x1a", " "),
        }

    def clean(self, text: str) -> str:
        """Return text of the same length, with spaces and decimal points."""
        for written, meant in self.spelling.items():
            text = text.replace(written, meant)
        return text

    def split(self, text: str) -> list[str]:
        return self.clean(text).split()

    def can_end(self, text: str) -> bool:
        """Return whether a chunk that ends like this leaves no number unfinished."""
        return self.clean(text[-1]).isspace()

    def is_cut(self, ending: str) -> bool:
        """Return whether a file that ends like this has lost the last digits of a number."""
        words = self.clean(ending).split()[1:]
        if len(words) < 10 or self.can_end(ending):
            return False
        *others, last = (len(word.partition(".")[2]) for word in words)
        is_blank = re.fullmatch(rf"{BLANK.pattern}|-9{{3,}}", words[-1], BLANK.flags)
        return min(others) == max(others) > last and not is_blank

    def count(self, text: str) -> int:
        # Opening a large grid is all counting, and this is twenty times as quick as splitting.
        space = np.frombuffer(f" {self.clean(text)}".encode(), np.uint8) <= ord(" ")
        return int(np.count_nonzero(space[:-1] > space[1:]))

    def parse(self, text: str) -> np.ndarray:
        words = self.split(text)
        try:
            return np.array(words, float)
        except ValueError:
            return np.array([number(word) for word in words])


def number(word: str) -> float:
    """Return the value of a word, which may be a blank or have a Fortran exponent.

    Examples
    --------
    >>> number("1.5D+02"), number("*")
    (150.0, nan)
    """
    try:
        return float(word.replace("D", "E").replace("d", "e"))
    except ValueError:
        if BLANK.fullmatch(word):
            return math.nan
        raise InputError(
            f"{word[:30]!r} stands where a number should. Correct it, or export the grid again."
        ) from None


@dataclass(frozen=True)
class TextGrid:
    """A text file and its first lines. If it is read ``lazily``, counting waits for a window."""

    HEAD: ClassVar[int] = 2**14

    path: Path
    encoding: str
    head: str
    lazily: bool

    @classmethod
    def of(cls, path: Path, first_bytes: bytes, lazily: bool) -> Self | None:
        """Return the file as text, or None if it is not."""
        best = decoded(first_bytes)
        if best is None or not first_bytes:
            return None
        with path.open(encoding=best.encoding, errors="replace") as file:
            return cls(path, best.encoding, file.read(cls.HEAD).replace("\ufeff", " "), lazily)

    def values(
        self, start: int, shape: tuple[int, int], words: Words, blanks: Sequence[float] = ()
    ) -> xr.Variable:
        """Return the numbers from character ``start`` on, deferred, with NaN for ``blanks``."""
        numbers = _Numbers(self.path, self.encoding, start, shape, words, blanks)
        if not self.lazily:
            numbers.index()
        return tiles.deferred(numbers.read, shape, float)


@dataclass
class _Numbers:
    """The part of a text file that holds its values.

    Attributes
    ----------
    chunks, firsts
        The place and length of each chunk of text, and how many numbers come before it.
    """

    path: Path
    encoding: str
    start: int
    shape: tuple[int, int]
    words: Words
    blanks: Sequence[float]
    chunks: Sequence[tuple[int, int]] = ()
    firsts: Sequence[int] = ()

    def index(self) -> None:
        """Count the numbers, and refuse a file that has too few or too many."""
        chunks = []
        firsts = [0]
        ending = ""
        with self._open() as file:
            file.read(self.start)
            place = file.tell()
            while text := file.read(CHUNK):
                for _ in range(1000):
                    if self.words.can_end(text[-200:]) or not (more := file.read(1)):
                        break
                    text += more
                chunks.append((place, len(text)))
                firsts.append(firsts[-1] + self.words.count(text))
                place = file.tell()
                ending = (ending + text[-ENDING:])[-ENDING:]
        rows, columns = self.shape
        if firsts[-1] != rows * columns:
            raise damaged(
                f"its header promises {rows:,} × {columns:,} values, but {firsts[-1]:,} follow"
            )
        if self.words.is_cut(ending):
            raise damaged("its last number has fewer decimals than the others, and no line end")
        self.chunks = chunks
        self.firsts = firsts

    def read(self, window: Window) -> np.ndarray:
        if not self.firsts:
            self.index()
        rows, columns = window
        firsts = self.firsts
        result = np.empty((rows.stop - rows.start, columns.stop - columns.start))
        chunk = -1
        numbers = np.empty(0)
        with self._open() as file:
            for row, line in enumerate(result, rows.start):
                first = row * self.shape[1] + columns.start
                done = 0
                while done < line.size:
                    if first + done >= firsts[chunk + 1]:
                        chunk = bisect_right(firsts, first + done) - 1
                        numbers = self._parse(file, chunk)
                    part = numbers[first + done - firsts[chunk] :][: line.size - done]
                    line[done : done + part.size] = part
                    done += part.size
        with np.errstate(over="ignore"):
            # The cells may have been written from single precision and the header not.
            result[np.isin(result, [*self.blanks, *np.array(self.blanks, np.float32)])] = np.nan
        return result

    def _parse(self, file: TextIO, chunk: int) -> np.ndarray:
        place, length = self.chunks[chunk]
        file.seek(place)
        numbers = self.words.parse(file.read(length))
        if numbers.size != self.firsts[chunk + 1] - self.firsts[chunk]:
            raise damaged("there are stray characters among its values")
        return numbers

    def _open(self) -> TextIO:
        return self.path.open(encoding=self.encoding, errors="replace")
