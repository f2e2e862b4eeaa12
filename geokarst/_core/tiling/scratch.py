"""Compute deferred grids once and keep them: in memory if small, else as tiles on disk."""

from collections.abc import Callable, Sequence
from itertools import chain
from mmap import ACCESS_READ, mmap
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import DTypeLike

from geokarst._core.grid import Window
from geokarst._core.tiling import tiles
from geokarst._core.tiling.workspace import current, parallel_map

CELLS_IN_MEMORY = 2**19
"""Larger grids go to disk, so that even a survey of many layers holds little memory."""


def keep(layer: xr.DataArray) -> xr.DataArray:
    """Return ``layer`` with its values computed, so that reading them again costs little."""
    variable = layer.variable
    (values,) = keep_all(lambda w: [tiles.read(variable, w)], layer.shape, [layer.dtype])
    return tiles.relabel(values, layer)


def keep_all(
    compute: Callable[[Window], Sequence[np.ndarray]],
    shape: Sequence[int],
    dtypes: Sequence[DTypeLike],
    tile: Sequence[int] | None = None,
    tallies: list[np.ndarray] | None = None,
) -> list[xr.Variable]:
    """Compute several grids in one pass, from a function that gives a block of each.

    Parameters
    ----------
    tile
        The shape of the windows to ask for, if the usual one would be slow or too large.
    tallies
        Collects any small arrays that the function gives after its blocks.
    """
    workspace = current()
    count = len(dtypes)
    tallies = [] if tallies is None else tallies
    if shape[0] * shape[1] <= CELLS_IN_MEMORY and workspace.cluster is None:
        blocks = compute((slice(0, shape[0]), slice(0, shape[1])))
        tallies += blocks[count:]
        return [xr.Variable(("y", "x"), np.array(blocks[i], t)) for i, t in enumerate(dtypes)]
    tile = tile or tiles.tile_shape(shape)
    folders = [_TileFolder(workspace.scratch, shape[1], tile, dtype) for dtype in dtypes]

    def save(window: Window) -> Sequence[np.ndarray]:
        blocks = compute(window)
        for folder, block in zip(folders, blocks[:count], strict=True):
            folder.put(window, block)
        return blocks[count:]

    tallies += chain.from_iterable(parallel_map(save, tiles.windows(shape, tile)))
    return [tiles.deferred(folder.get, shape, folder.dtype) for folder in folders]


class _TileFolder:
    """One grid as a folder of raw tiles, which is removed when the grid is dropped.

    Not ``.npy``: its header is parsed with :mod:`ast`, which fails at random in 3.11's threads.
    """

    def __init__(
        self, parent: Path | None, columns: int, tile: Sequence[int], dtype: DTypeLike
    ) -> None:
        self._owner = TemporaryDirectory(prefix="geokarst-", dir=parent, ignore_cleanup_errors=True)
        self.folder = Path(self._owner.name)
        self.tile = tile
        self.dtype = np.dtype(dtype)
        self.columns = columns

    def __getstate__(self) -> dict[str, Any]:
        # A copy in a worker process must not remove the folder.
        return {**vars(self), "_owner": None}

    def put(self, window: Window, block: np.ndarray) -> None:
        path = self.folder / f"{window[0].start}_{window[1].start}"
        path.write_bytes(np.ascontiguousarray(block, self.dtype).data)

    def get(self, window: Window) -> np.ndarray:
        rows, columns = window
        height, width = self.tile
        result = np.empty((rows.stop - rows.start, columns.stop - columns.start), self.dtype)
        for top in range(rows.start // height * height, rows.stop, height):
            for left in range(columns.start // width * width, columns.stop, width):
                with (self.folder / f"{top}_{left}").open("rb") as file:
                    stored = np.frombuffer(mmap(file.fileno(), 0, access=ACCESS_READ), self.dtype)
                part = stored.reshape(-1, min(width, self.columns - left))[
                    max(rows.start - top, 0) : rows.stop - top,
                    max(columns.start - left, 0) : columns.stop - left,
                ]
                row = max(top - rows.start, 0)
                column = max(left - columns.start, 0)
                result[row : row + part.shape[0], column : column + part.shape[1]] = part
        return result
