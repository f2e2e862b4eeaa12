"""Match chambers and passages against one layer, at every node of a lattice for each depth."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from geokarst._core.tiling.workspace import locally, parallel_map
from geokarst.scan.layers import Layer, tree_of
from geokarst.scan.noise import Whitened
from geokarst.scan.roughness import local_scatter
from geokarst.scan.shapes import Body
from geokarst.scan.whitening import TILE, WHOLE, Whitener

TILE_CORE = 130
"""A tile of a large layer answers for the ground of this many readings in its middle."""
STEP = 0.6
"""The distance between nodes, in depths."""
DEPTH_RATIO = 1.6
GREATEST = 6e4
"""What half precision holds. The scores of a large site fill most of the scan's memory."""

SHAPES = [
    np.outer(np.arange(-reach, reach + 1), step)
    for reach, step in [(0, (0, 0)), (3, (1, 0)), (2, (1, 1)), (3, (0, 1)), (2, (-1, 1))]
]
"""The rows and columns of the nodes that make a chamber, and a passage at four azimuths."""
_MARGIN = 4


@dataclass(frozen=True)
class Lattice:
    """The places tried at one depth. Rows run north from the node at ``origin``."""

    depth: float
    step: float
    origin: tuple[float, float]
    shape: tuple[int, int]

    def places(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.stack([columns, rows], axis=-1) * self.step + self.origin

    @property
    def x(self) -> np.ndarray:
        return self.origin[0] + self.step * np.arange(self.shape[1])

    @property
    def y(self) -> np.ndarray:
        return self.origin[1] + self.step * np.arange(self.shape[0])

    def node(self, place: np.ndarray) -> tuple[int, int]:
        """Return the row and column of the node nearest to a place."""
        indices = np.rint((place - self.origin) / self.step)[::-1]
        row, column = np.clip(indices, 0, np.subtract(self.shape, 1)).astype(int)
        return row, column

    def body(self, shape: int, row: int, column: int) -> Body:
        x, y = self.places(np.array(row), np.array(column))
        north, east = SHAPES[shape][-1] / max(1, len(SHAPES[shape]) // 2)
        length = len(SHAPES[shape]) * math.hypot(north, east) * self.step
        return Body(x, y, self.depth, math.atan2(east, north), length)

    def at(self, values: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Return values at the nodes, interpolated to some places."""
        indices = ((places - self.origin) / self.step).T[::-1]
        return scipy.ndimage.map_coordinates(values, indices, order=1, mode="nearest")

    def sample(self, values: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return values at the nodes, interpolated to the rows ``y`` and the columns ``x``."""
        rows, columns = (y - self.origin[1]) / self.step, (x - self.origin[0]) / self.step
        return interpolate(values, rows, columns)


@dataclass(frozen=True)
class Match:
    """How well each shape fits one layer at the nodes of one lattice.

    Attributes
    ----------
    z
        By shape, row and column. Positive for a high, and 0 out of the stations' reach.
    rest
        The same, once the sources that are already known have been taken out.
    precision
        One over the error of a chamber's amplitude; 0 out of reach.
    typical
        The median precision at the stations.
    scatter
        How many times more the scores vary around each node than the noise predicts, if the site
        is large enough to tell. They and the precision have been divided by it.
    """

    z: np.ndarray
    rest: np.ndarray
    precision: np.ndarray
    scatter: np.ndarray
    typical: float = math.inf

    @classmethod
    def empty(cls, lattice: Lattice, *, separate: bool) -> "Match":
        z = np.zeros((len(SHAPES), *lattice.shape), np.float16)
        precision = np.zeros(lattice.shape, np.float32)
        return cls(z, z.copy() if separate else z, precision, np.ones(lattice.shape, np.float16))

    def scale_to_ground(self) -> None:
        """Scale the scores down wherever they vary by more than 1."""
        around = local_scatter(self.rest[0], self.precision > 0)
        if around is None:
            return
        rows, columns = (np.arange(size) / 2 for size in self.precision.shape)
        scatter = interpolate(np.maximum(around, 1), rows, columns)
        for scores in [self.z] if self.rest is self.z else [self.z, self.rest]:
            scores /= scatter
        self.precision[:] /= scatter
        self.scatter[:] = np.minimum(self.scatter * scatter, GREATEST)


def interpolate(values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return an array at fractional rows and columns, bilinearly. Its edges are continued.

    Examples
    --------
    >>> interpolate(np.array([[0, 2], [4, 6]]), np.array([0.5]), np.array([0.5, 9])).tolist()
    [[3.0, 4.0]]
    """
    for axis, wanted in enumerate([rows, columns]):
        at = np.clip(wanted, 0, values.shape[axis] - 1)
        before = at.astype(int)
        share = np.expand_dims((at - before).astype(np.float32), 1 - axis)
        after = values.take(before + 1, axis, mode="clip")
        values = values.take(before, axis) * (1 - share) + after * share
    return values


def lattices_over(layers: Sequence[Layer], depths: tuple[float, float]) -> list[Lattice]:
    """Return a lattice for each of several depths, that covers the stations of all the layers."""
    low = np.min([layer.places.min(axis=0) for layer in layers], axis=0)
    high = np.max([layer.places.max(axis=0) for layer in layers], axis=0)
    count = 1 + math.ceil(math.log(depths[1] / depths[0], DEPTH_RATIO) - 0.2)
    lattices = []
    for exact in np.geomspace(*depths, max(count, 2)):
        depth = float(f"{exact:.2g}")
        step = STEP * depth
        nodes = 2 * (np.ceil((high - low) / 2 / step).astype(int) + _MARGIN) + 1
        west, south = (low + high) / 2 - (nodes - 1) / 2 * step
        lattices.append(Lattice(depth, step, (west, south), (int(nodes[1]), int(nodes[0]))))
    return lattices


def match(
    layer: Layer, whitener: Whitener, lattices: Sequence[Lattice], known: np.ndarray | None = None
) -> list[Match]:
    """Return a layer's match at each depth. ``known`` is the anomaly of the sources found."""
    matches = [Match.empty(lattice, separate=known is not None) for lattice in lattices]
    explained = np.zeros(len(layer)) if known is None else known
    centres = _tile_centres(layer)
    shares = [_share_out(layer, lattice, centres) for lattice in lattices]

    def match_tile(tile: Sequence[np.ndarray]) -> None:
        centre, *nodes = tile
        if len(layer) <= WHOLE:
            chosen, white = np.arange(len(layer)), whitener.whole(layer)
        else:
            chosen = layer.around(centre, TILE)
            white = Whitened(layer.take(chosen), whitener.noise[layer.name])
        readings = np.array([white.readings, white.readings - white(explained[chosen])], np.float32)
        levels = zip(lattices, nodes, matches, strict=True)
        parallel_map(lambda level: _match_nodes(white, readings, *level), levels)

    with locally():
        parallel_map(match_tile, zip(centres, *shares, strict=True))
    if len(centres) > 1:
        for found in matches:
            found.scale_to_ground()
    return matches


def _tile_centres(layer: Layer) -> np.ndarray:
    """Halve the readings along their longer side until each part is a tile's core."""
    parts = [layer.places]
    centres = []
    while parts:
        part = parts.pop()
        if len(part) <= TILE_CORE or len(layer) <= WHOLE:
            centres.append(part.mean(axis=0))
        else:
            order = np.argsort(part[:, np.ptp(part, axis=0).argmax()], kind="stable")
            parts += np.split(part[order], [TILE_CORE * math.ceil(len(part) / TILE_CORE / 2)])
    return np.array(centres)


def _share_out(layer: Layer, lattice: Lattice, centres: np.ndarray) -> Iterator[np.ndarray]:
    """Return the flat indices of the nodes within the stations' reach, by the nearest centre."""
    reach = 1.05 * max(lattice.depth, layer.spacing)
    occupied = np.zeros(lattice.shape, bool)
    columns, rows = np.rint((layer.places - lattice.origin) / lattice.step).astype(int).T
    occupied[rows.clip(0, lattice.shape[0] - 1), columns.clip(0, lattice.shape[1] - 1)] = True
    near = scipy.ndimage.maximum_filter(occupied, 2 * math.ceil(reach / lattice.step) + 1)
    inner = np.s_[_MARGIN - 1 : 1 - _MARGIN]
    rows, columns = np.add(np.nonzero(near[inner, inner]), _MARGIN - 1)
    places = lattice.places(rows, columns)
    seen = layer.tree.query(places, distance_upper_bound=reach)[0] <= reach
    tile = tree_of(centres).query(places[seen])[1]
    nodes = (rows * lattice.shape[1] + columns)[seen][np.argsort(tile, kind="stable")]
    return iter(np.split(nodes, np.cumsum(np.bincount(tile, minlength=len(centres)))[:-1]))


def _match_nodes(
    white: Whitened, readings: np.ndarray, lattice: Lattice, nodes: np.ndarray, found: Match
) -> None:
    """Fill in some nodes. A passage is a sum of points, so only points need whitening."""
    if not nodes.size:
        return
    members = [nodes[:, None] + shape @ (lattice.shape[1], 1) for shape in SHAPES]
    points, index = np.unique(np.concatenate(members, axis=None), return_inverse=True)
    origin = white.layer.places[0]
    east, north = (white.layer.places - origin).T.astype(np.float32, order="C")
    sources = (lattice.places(*np.divmod(points, lattice.shape[1])) - origin).astype(np.float32)
    kernel = white.layer.kernel
    anomalies = np.empty((points.size, east.size), np.float32)
    for start in range(0, points.size, 64):
        some = sources[start : start + 64]
        anomalies[start : start + 64] = kernel(
            east - some[:, :1], north - some[:, 1:], lattice.depth
        )
    anomalies = white(anomalies)
    sizes = np.repeat([len(shape) for shape in SHAPES], nodes.size)
    sums = scipy.sparse.csr_array(
        (np.ones(index.size, np.float32), index, np.append(0, sizes.cumsum()))
    )
    blocks = (sums[start : start + 2048] @ anomalies for start in range(0, sizes.size, 2048))
    lengths = np.sqrt(np.concatenate([np.einsum("ij,ij->i", b, b) for b in blocks])) + 1e-30
    scores = np.clip(sums @ (anomalies @ readings.T) / lengths[:, None], -GREATEST, GREATEST)
    for target, column in zip((found.z, found.rest), scores.T, strict=True):
        target.reshape(len(SHAPES), -1)[:, nodes] = column.reshape(len(SHAPES), -1)
    found.precision.flat[nodes] = lengths[: nodes.size]
