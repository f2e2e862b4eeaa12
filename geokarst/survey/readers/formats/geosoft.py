"""Geosoft's binary grid, version 2: a 512-byte header, then vectors, which may be compressed.

Harmonica reads these too, but only whole, and importing it takes longer than a small survey.
"""

import struct
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import numpy as np

from geokarst._core.errors import InputError
from geokarst._core.grid import Window
from geokarst._core.tiling import tiles
from geokarst.survey.readers.formats import sidecars
from geokarst.survey.readers.formats.raster import (
    Raster,
    check_size,
    damaged,
    from_nodes,
    transposed,
)

HEADER = struct.Struct("<5i7d")
DATA = 512
COMPRESSED = 1024
TYPES = {
    (1, 0): ("u1", 255),
    (1, 1): ("i1", -127),
    (2, 0): ("<u2", 65535),
    (2, 1): ("<i2", -32767),
    (4, 0): ("<u4", 4294967295),
    (4, 1): ("<i4", -2147483647),
    (4, 2): ("<f4", -1e32),
    (8, 2): ("<f8", -1e32),
}
"""The type and the blank, for each element size and sign flag."""
COLOUR = (4, 3)


def recognises(head: bytes) -> bool:
    """Return whether a file starts like a Geosoft grid, which has no signature."""
    if len(head) < HEADER.size:
        return False
    size, sign, _, _, order, *_ = HEADER.unpack_from(head)
    return (size & ~COMPRESSED, sign) in [*TYPES, COLOUR] and order in (1, -1)


def read(path: Path) -> Raster:
    """Read a Geosoft grid, with the CRS and units in its ``.xml`` sidecar."""
    with path.open("rb") as file:
        size, sign, points, vectors, order, along, across, x, y, degrees, base, factor = (
            HEADER.unpack(file.read(HEADER.size))
        )
        if (size & ~COMPRESSED, sign) == COLOUR:
            raise InputError("it is a colour image, with no readings. Export the data grid.")
        shape = check_size(vectors, points)
        code, blank = TYPES[size & ~COMPRESSED, sign]
        stored = np.dtype(code)
        dtype = tiles.float_type(code)
        layout = _compressed if size & COMPRESSED else _plain
        strip, read_strips = layout(file, path.stat().st_size, vectors, points * stored.itemsize)

    def read_window(window: Window) -> np.ndarray:
        rows, columns = window
        first = rows.start // strip
        with path.open("rb") as file:
            data = read_strips(file, range(first, (rows.stop - 1) // strip + 1))
        whole = np.frombuffer(data, stored).reshape(-1, points)
        block = whole[rows.start - first * strip : rows.stop - first * strip, columns]
        with np.errstate(invalid="ignore"):
            missing = block <= blank if stored.kind == "f" else block == blank
            return np.where(missing, dtype.type(np.nan), block)

    if order == 1:
        transform = from_nodes(x, y, along, across, degrees)
    else:
        transform = transposed(from_nodes(x, y, across, along, degrees))
    crs, units = sidecars.geosoft_metadata(path)
    values = tiles.deferred(read_window, shape, dtype)
    scale = 1 / factor if factor else np.inf
    return Raster(
        values, transform, crs or sidecars.crs(path), "Geosoft", units, scale, base, strip
    )


Layout = tuple[int, Callable[[BinaryIO, range], bytes]]
"""The vectors in a strip, and a function that reads a run of strips."""


def _plain(file: BinaryIO, length: int, vectors: int, vector_bytes: int) -> Layout:
    if length < DATA + vectors * vector_bytes:
        raise damaged(f"it has {length:,} bytes of {DATA + vectors * vector_bytes:,}")

    def read_strips(file: BinaryIO, strips: range) -> bytes:
        file.seek(DATA + strips.start * vector_bytes)
        return file.read(len(strips) * vector_bytes)

    return 1, read_strips


def _compressed(file: BinaryIO, length: int, vectors: int, vector_bytes: int) -> Layout:
    file.seek(DATA + 8)
    count, strip = struct.unpack("<2i", file.read(8).ljust(8, b"\0"))
    if strip < 1 or count != -(-vectors // strip) or length < DATA + 16 + 12 * count:
        raise damaged("its list of compressed blocks does not fit its size")
    starts = struct.unpack(f"<{count}q", file.read(8 * count))
    sizes = struct.unpack(f"<{count}i", file.read(4 * count))
    blocks = zip(starts, sizes, strict=True)
    if not all(start > DATA and size > 16 and start + size <= length for start, size in blocks):
        raise damaged("its compressed blocks lie beyond its end")

    def inflate(file: BinaryIO, index: int) -> bytes:
        # Each block has a 16-byte header of its own. The last may be padded to a whole strip.
        file.seek(starts[index] + 16)
        needed = min(strip, vectors - index * strip) * vector_bytes
        stream = zlib.decompressobj()
        try:
            data = stream.decompress(file.read(sizes[index] - 16), strip * vector_bytes + 1)
        except zlib.error:
            data = b""
        if not stream.eof or len(data) not in (needed, strip * vector_bytes):
            raise InputError(
                "its values cannot be unpacked: it is damaged, or compressed for speed. "
                "Export it again, uncompressed or compressed for size."
            )
        return data

    return strip, lambda file, strips: b"".join(inflate(file, index) for index in strips)
