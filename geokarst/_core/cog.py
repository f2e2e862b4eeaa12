"""The compressed blocks of a Cloud-Optimised GeoTIFF, and their places in the file.

GDAL writes the header. The blocks are compressed here, because ISA-L deflates them four times as
fast as GDAL does, and that is most of the time of a large run.

References
----------
Adobe (1992). TIFF revision 6.0, sections 2 and 15.
Adobe (2005). Photoshop TIFF technical note 3: the floating-point predictor.
GDAL's manual, "COG: Cloud Optimized GeoTIFF generator", on the leader and trailer of a block.
"""

import math
import os
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import BinaryIO

import numpy as np
from isal import isal_zlib

from geokarst._core.grid import Window
from geokarst._core.tiling import tiles

WIDTH, HEIGHT, OFFSETS, BYTE_COUNTS = 256, 257, 324, 325
"""The TIFF tags that say how large an image is, and where its blocks are."""
INTEGERS = {3: "H", 4: "I", 16: "Q"}
"""TIFF's unsigned types, as :mod:`struct` names them."""

Key = tuple[int, int, int]
"""A block's level, row and column. Level 0 has every cell, and each further one is half as wide."""


@dataclass(frozen=True)
class Spooled:
    """Where a block waits, and the CRC-32 of its compressed bytes."""

    start: int
    size: int
    checksum: int


@dataclass
class Pyramid:
    """A grid and its overviews, as compressed blocks that wait in a temporary file.

    Attributes
    ----------
    classes
        The cells are codes, so overviews pick them and never average them.
    """

    shape: tuple[int, int]
    classes: bool
    spool: BinaryIO
    blocks: dict[Key, Spooled] = field(default_factory=dict)

    @property
    def side(self) -> int:
        """Blocks are square, so large ones would be mostly padding on a thin grid."""
        return 512 if min(self.shape) > 256 else 128

    @property
    def overviews(self) -> int:
        """As many as it takes for the last to fit in one block."""
        return ((max(self.shape) - 1) // self.side).bit_length()

    def compress(self, read: Callable[[Window], np.ndarray]) -> None:
        """Read each tile of the grid once, and spool the blocks of every level."""
        self._tile(read, self.overviews, 0, 0)

    def append_to(self, file: BinaryIO) -> None:
        """Add the blocks to a file that has only its header, and list them there."""
        for level, image in reversed(list(enumerate(_images(file)))):
            rows, columns = (self._blocks_in(image[tag].read(file)) for tag in (HEIGHT, WIDTH))
            blocks = [self.blocks[level, *place] for place in product(range(rows), range(columns))]
            file.seek(0, os.SEEK_END)
            offsets = []
            for block in blocks:
                self.spool.seek(block.start)
                packed = self.spool.read(block.size)
                file.write(block.size.to_bytes(4, "little"))
                offsets.append(file.tell())
                file.writelines([packed, packed[-4:]])
            image[OFFSETS].write(file, offsets)
            image[BYTE_COUNTS].write(file, [block.size for block in blocks])

    def _blocks_in(self, cells: int) -> int:
        return math.ceil(cells / self.side)

    def _tile(
        self, read: Callable[[Window], np.ndarray], level: int, top: int, left: int
    ) -> np.ndarray:
        """Spool the tile of a level that starts at a cell, and return its cells.

        An overview's tile is made from the four under it, so only one tile a level is in memory.
        """
        height, width = (self.side * self._blocks_in(size) for size in tiles.tile_shape(self.shape))
        rows, columns = (math.ceil(size / 2**level) for size in self.shape)
        bottom = min(top + height, rows)
        right = min(left + width, columns)
        if level == 0:
            cells = read((slice(top, bottom), slice(left, right)))
        else:
            halves = [
                [
                    self._halved(self._tile(read, level - 1, 2 * row, 2 * column))
                    for column in range(left, right, width // 2)
                ]
                for row in range(top, bottom, height // 2)
            ]
            cells = np.block(halves)
        for window in tiles.windows(cells.shape, (self.side, self.side)):
            row = (top + window[0].start) // self.side
            column = (left + window[1].start) // self.side
            packed = isal_zlib.compress(self._encoded(cells[window]), 1)
            self.blocks[level, row, column] = Spooled(
                self.spool.tell(), len(packed), isal_zlib.crc32(packed)
            )
            self.spool.write(packed)
        return cells

    def _halved(self, cells: np.ndarray) -> np.ndarray:
        if self.classes:
            return cells[::2, ::2].copy()
        if cells.shape[0] % 2 or cells.shape[1] % 2:
            cells = np.pad(cells, [(0, size % 2) for size in cells.shape], "edge")
        cells = mean_of_measured(cells[::2], cells[1::2])
        return mean_of_measured(cells[:, ::2], cells[:, 1::2])

    def _encoded(self, cells: np.ndarray) -> np.ndarray:
        """Return a whole block's bytes, through the floating-point predictor unless classes."""
        block = np.zeros((self.side, self.side), cells.dtype)
        block[: cells.shape[0], : cells.shape[1]] = cells
        if self.classes:
            return block
        # Each row holds its cells' highest bytes, then their next, each less the byte before.
        by_cell = block.astype(block.dtype.newbyteorder("<"), copy=False).view(np.uint8)
        by_rank = by_cell.reshape(self.side, self.side, -1)[..., ::-1].swapaxes(1, 2)
        return np.diff(by_rank.reshape(self.side, -1), prepend=np.uint8(0))


def mean_of_measured(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the mean of two arrays, or the one value where the other is NaN.

    Examples
    --------
    >>> mean_of_measured(np.array([1, np.nan, np.nan]), np.array([3, 5, np.nan])).tolist()
    [2.0, 5.0, nan]
    """
    return np.fmin(first, second) / 2 + np.fmax(first, second) / 2


@dataclass(frozen=True)
class _Integers:
    """The values of a TIFF tag: where they are in the file, and their :mod:`struct` format."""

    start: int
    layout: str

    def read(self, file: BinaryIO) -> int:
        file.seek(self.start)
        return _unpack(file, self.layout)[0]

    def write(self, file: BinaryIO, values: list[int]) -> None:
        file.seek(self.start)
        file.write(struct.pack(self.layout, *values))


def _images(file: BinaryIO) -> Iterator[dict[int, _Integers]]:
    """Yield the integer tags of each image in a TIFF or BigTIFF file that GDAL has just written."""
    file.seek(2)
    is_big = _unpack(file, "=H") == (43,)
    tally, address = ("=Q", "Q") if is_big else ("=H", "I")
    room = struct.calcsize(address)
    file.seek(room)
    while start := _unpack(file, f"={address}")[0]:
        file.seek(start)
        tags = {}
        for _ in range(*_unpack(file, tally)):
            tag, kind, count, elsewhere = _unpack(file, f"=HH2{address}")
            if kind in INTEGERS:
                layout = f"={count}{INTEGERS[kind]}"
                # Values that fit in the entry stand in place of their address.
                fits = struct.calcsize(layout) <= room
                tags[tag] = _Integers(file.tell() - room if fits else elsewhere, layout)
        yield tags


def _unpack(file: BinaryIO, layout: str) -> tuple[int, ...]:
    return struct.unpack(layout, file.read(struct.calcsize(layout)))
