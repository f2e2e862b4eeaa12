"""Apply plain array functions to grids of any size, one tile at a time.

A grid's values are in memory, chunked by dask, or *deferred*: computed for a window when that
window is read. Each step is written once, on an array block, and :func:`apply` returns the same
kind of grid as it was given. Tiles depend only on a grid's shape and results are combined in
tile order, so nothing depends on chunk sizes or on the number of workers.
"""

from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar

import numpy as np
import xarray as xr
from numpy.typing import DTypeLike
from xarray.backends import BackendArray
from xarray.core import indexing

from geokarst._core.grid import Window
from geokarst._core.tiling.workspace import current, locally, parallel_map

Values = xr.DataArray | xr.Variable
Result = TypeVar("Result")

TILE = 1024


def tile_shape(shape: Sequence[int]) -> tuple[int, int]:
    """Return the tile for a grid: square, or stretched along a thin grid to the same area."""
    rows, columns = shape
    return TILE * max(1, TILE // columns), TILE * max(1, TILE // rows)


def windows(shape: Sequence[int], tile: Sequence[int] | None = None) -> list[Window]:
    """Return the tiles that cover a grid, row by row."""
    height, width = tile or tile_shape(shape)
    return [
        (slice(row, min(row + height, shape[0])), slice(column, min(column + width, shape[1])))
        for row in range(0, shape[0], height)
        for column in range(0, shape[1], width)
    ]


def float_type(*dtypes: DTypeLike) -> np.dtype:
    """Return the smaller of float32 and float64 that holds such values exactly."""
    return np.result_type(np.float32, *dtypes)


def stored_type(dtype: DTypeLike) -> np.dtype:
    """Return the type that files hold a grid in: floats, but bytes for counts and shades."""
    return np.dtype(np.uint8) if dtype == np.uint8 else float_type(dtype)


def read(values: Values, window: Window, halo: tuple[int, int] = (0, 0)) -> np.ndarray:
    """Return a window and a halo of rows and columns around it, as floats; do not modify it.

    Cells beyond the grid's edges are NaN, like any others that were not measured.
    """
    variable = variable_of(values)
    wanted = [(s.start - extra, s.stop + extra) for s, extra in zip(window, halo, strict=True)]
    inside = [
        (min(max(start, 0), size), min(max(stop, 0), size))
        for (start, stop), size in zip(wanted, variable.shape, strict=True)
    ]
    shape = tuple(stop - start for start, stop in wanted)
    dtype = float_type(variable.dtype)
    if any(start == stop for start, stop in inside):
        return np.full(shape, np.nan, dtype)
    block = np.asarray(variable[tuple(slice(*span) for span in inside)], dtype)
    if block.shape == shape:
        return block
    margins = [(a - start, stop - b) for (start, stop), (a, b) in zip(wanted, inside, strict=True)]
    return np.pad(block, margins, constant_values=np.nan)


def deferred(
    compute: Callable[[Window], np.ndarray], shape: Sequence[int], dtype: DTypeLike
) -> xr.Variable:
    """Return values that ``compute`` makes for each window as it is read.

    Outside a command they may reach a user, so they behave as a file that xarray opened does:
    editing them, or pickling them, brings them into memory.
    """
    if current().scratch is not None:
        return xr.Variable(
            ("y", "x"), indexing.LazilyIndexedArray(_Deferred(compute, shape, dtype))
        )
    lazy: Any = indexing.LazilyIndexedArray(_PickledAsValues(compute, shape, dtype))
    return xr.Variable(("y", "x"), indexing.MemoryCachedArray(indexing.CopyOnWriteArray(lazy)))


def defer(layer: xr.DataArray) -> xr.DataArray:
    """Return ``layer`` as a deferred grid, so that steps on it wait until they are read."""
    variable = layer.variable
    values = deferred(lambda w: read(variable, w), layer.shape, float_type(layer.dtype))
    return relabel(values, layer)


def apply(
    step: Callable[..., np.ndarray],
    *layers: xr.DataArray,
    halo: tuple[int, int] = (0, 0),
    located: bool = False,
    dtype: DTypeLike | None = None,
) -> xr.DataArray:
    """Return ``step(*blocks)`` for whole grids, with the first one's name, coords and attrs.

    Parameters
    ----------
    step
        Takes one float block for each layer, grown by ``halo`` on every side (NaN beyond the
        grid), and returns the values of the cells inside the halo. It must not modify them.
    layers
        Grids of one shape, with dims ``(y, x)``.
    halo
        How many rows and columns away ``step`` looks.
    located
        Pass ``step`` the window of its cells too, as the keyword ``window``.
    dtype
        Of the result; by default the layers' float type.
    """
    variables = [layer.variable for layer in layers]
    dtype = dtype or float_type(*(variable.dtype for variable in variables))

    def run(blocks: Sequence[np.ndarray], window: Window) -> np.ndarray:
        return np.asarray(step(*blocks, window=window) if located else step(*blocks), dtype)

    if any(variable.chunks for variable in variables):
        return relabel(_apply_to_chunks(run, variables, halo, dtype), layers[0])
    result = deferred(
        lambda w: run([read(v, w, halo) for v in variables], w), layers[0].shape, dtype
    )
    if all(variable._in_memory for variable in variables):
        result = load(result)
    return relabel(result, layers[0])


def scan(task: Callable[..., Result], *layers: Values) -> list[Result]:
    """Return ``task(window, *blocks)`` for each tile of the layers, in tile order."""
    variables = [variable_of(layer) for layer in layers]
    return parallel_map(
        lambda window: task(window, *(read(variable, window) for variable in variables)),
        windows(variables[0].shape),
    )


def gather(layers: Sequence[Values], rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return the values at some cells, one row of float64 for each layer."""
    variables = [variable_of(layer) for layer in layers]
    height, width = tile_shape(variables[0].shape)
    tile = rows // height * variables[0].shape[1] + columns // width
    order = np.argsort(tile, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(tile[order])) + 1) if order.size else []

    def pick(cells: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        down, across = (slice(int(axis.min()), int(axis.max()) + 1) for axis in cells)
        local = tuple(axis - axis.min() for axis in cells)
        return np.array([read(variable, (down, across))[local] for variable in variables], float)

    result = np.empty((len(variables), rows.size))
    with locally():
        parts = parallel_map(pick, [(rows[group], columns[group]) for group in groups])
    for group, part in zip(groups, parts, strict=True):
        result[:, group] = part
    return result


def load(values: Values) -> xr.Variable:
    """Compute all the values into memory, on this machine's threads."""
    variable = variable_of(values)
    result = np.empty(variable.shape, variable.dtype)

    def fill(window: Window) -> None:
        result[window] = read(variable, window)

    with locally():
        parallel_map(fill, windows(variable.shape))
    return xr.Variable(("y", "x"), result)


def relabel(values: xr.Variable, like: xr.DataArray) -> xr.DataArray:
    """Return ``values`` with the name, coords and attrs of ``like``, but not its file encoding."""
    stale = ("actual_range", "valid_", "STATISTICS_")
    attrs = {key: value for key, value in like.attrs.items() if not str(key).startswith(stale)}
    return xr.DataArray(values, like.coords, ("y", "x"), like.name, attrs)


def variable_of(values: Values) -> xr.Variable:
    """Return a grid's bare values, which are quicker to index and to send to a worker."""
    return values.variable if isinstance(values, xr.DataArray) else values


def _apply_to_chunks(
    run: Callable[[Sequence[np.ndarray], Window], np.ndarray],
    variables: Sequence[xr.Variable],
    halo: tuple[int, int],
    dtype: DTypeLike,
) -> xr.Variable:
    import dask.array as da
    from dask.array.overlap import ensure_minimum_chunksize, overlap

    given = next(variable.chunks for variable in variables if variable.chunks)
    # dask borrows a halo only from the next chunk, so no chunk may be thinner than it.
    depth = [min(extra, sum(sizes)) for extra, sizes in zip(halo, given, strict=True)]
    chunks = tuple(ensure_minimum_chunksize(d, c) for d, c in zip(depth, given, strict=True))
    arrays = [da.asarray(v.data).astype(float_type(v.dtype)).rechunk(chunks) for v in variables]
    grown = [overlap(array, tuple(depth), boundary=np.nan) for array in arrays]
    beyond = [(extra - d, extra - d) for extra, d in zip(halo, depth, strict=True)]

    def on_chunk(*blocks: np.ndarray, block_info: Any) -> np.ndarray:
        rows, columns = (slice(*span) for span in block_info[None]["array-location"])
        return run([np.pad(b, beyond, constant_values=np.nan) for b in blocks], (rows, columns))

    result = da.map_blocks(on_chunk, *grown, chunks=chunks, meta=np.empty((0, 0), dtype))
    return xr.Variable(("y", "x"), result)


class _Deferred(BackendArray):
    """Adapts a function of a window to xarray's lazy indexing."""

    def __init__(
        self, compute: Callable[[Window], np.ndarray], shape: Sequence[int], dtype: DTypeLike
    ) -> None:
        self.compute = compute
        self.shape = tuple(shape)
        self.dtype = np.dtype(dtype)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        support = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._select)

    def _select(self, key: tuple[int | slice, ...]) -> np.ndarray:
        picks = [range(size)[part] for part, size in zip(key, self.shape, strict=True)]
        spans = [range(pick, pick + 1) if isinstance(pick, int) else pick for pick in picks]
        if all(spans):
            rows, columns = (slice(span[0], span[-1] + 1) for span in spans)
            block = np.asarray(self.compute((rows, columns)), self.dtype)
            block = block[:: spans[0].step, :: spans[1].step]
        else:
            block = np.empty([len(span) for span in spans], self.dtype)
        return block[tuple(0 if isinstance(pick, int) else slice(None) for pick in picks)]


class _PickledAsValues(_Deferred):
    def __reduce__(self) -> tuple[Any, ...]:
        return indexing.NumpyIndexingAdapter, (self._select((slice(None), slice(None))),)
