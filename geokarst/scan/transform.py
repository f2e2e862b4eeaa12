"""Match a large lattice of readings by Fourier transform.

This is exact away from edges and gaps. It only proposes sources: each is then fitted to the
readings around it, like those of any other layer.
"""

import math
from collections.abc import Sequence

import numpy as np
import scipy

from geokarst._core.numerics.robust import deviation_of
from geokarst.scan.layers import Layer
from geokarst.scan.matching import GREATEST, SHAPES, Lattice, Match, interpolate
from geokarst.scan.noise import Noise

FEWEST_READINGS = 10_000
"""Smaller lattices are matched exactly."""
_SAMPLE = 50_000


def match_by_transform(
    layer: Layer, noise: Noise, lattices: Sequence[Lattice], known: np.ndarray | None = None
) -> list[Match]:
    """Return what :func:`geokarst.scan.matching.match` does, for a layer that has a ``cell``."""
    assert layer.cell is not None
    width, height = layer.cell
    corner = layer.places.min(axis=0)
    columns, rows = np.rint((layer.places - corner) / layer.cell).astype(np.int32).T
    measured = np.zeros((rows.max() + 1, columns.max() + 1), bool)
    measured[rows, columns] = True
    margin = math.ceil(6 * lattices[-1].depth / min(layer.cell))
    size = [scipy.fft.next_fast_len(n + min(margin, 2 * n), real=True) for n in measured.shape]
    north = (scipy.fft.fftfreq(size[0]) * size[0] * height).astype(np.float32)[:, None]
    east = (scipy.fft.fftfreq(size[1]) * size[1] * width).astype(np.float32)
    power = np.abs(scipy.fft.rfft2(noise.between(np.hypot(north.astype(float), east))))
    power = (power + noise.nugget + np.mean(layer.errors**2)).astype(np.float32)
    spectra = []
    for values in [layer.values] if known is None else [layer.values, layer.values - known]:
        cells = np.zeros(measured.shape, np.float32)
        cells[rows, columns] = _less_terms(layer, values)
        spectra.append(scipy.fft.rfft2(_continued(cells, measured, size)) / power)

    def at_depth(lattice: Lattice) -> Match:
        found = Match.empty(lattice, separate=known is not None)
        at = (lattice.y - corner[1]) / height, (lattice.x - corner[0]) / width
        cover = interpolate(np.pad(measured, 1), at[0] + 1, at[1] + 1)
        seen = cover > 0
        template = scipy.fft.rfft2(layer.kernel(east, north, lattice.depth)).conj()
        energy = 2 * float(np.sum(np.abs(template) ** 2 / power, dtype=float)) / math.prod(size)
        sums = [interpolate(scipy.fft.irfft2(one * template, size), *at) * seen for one in spectra]
        for number, shape in enumerate(SHAPES):
            totals = [np.sum([np.roll(own, tuple(n), (0, 1)) for n in shape], 0) for own in sums]
            some = totals[-1][seen]
            # There are nodes enough to measure the scatter, which the model only predicts.
            scatter = max(deviation_of(some[:: 1 + some.size // _SAMPLE]), math.sqrt(energy) / 2)
            for target, total in zip((found.z, found.rest), totals, strict=False):
                target[number] = np.clip(total * seen / scatter, -GREATEST, GREATEST)
            if number == 0:
                found.precision[:] = (
                    energy / scatter * scipy.ndimage.gaussian_filter(cover, 1) * seen
                )
                found.scatter[:] = np.clip(scatter / math.sqrt(energy), 1, GREATEST)
        found.scale_to_ground()
        return found

    return [at_depth(lattice) for lattice in lattices]


def _less_terms(layer: Layer, values: np.ndarray) -> np.ndarray:
    terms = layer.terms(relief=True)
    some = np.s_[:: 1 + len(layer) // _SAMPLE]
    return values - terms @ np.linalg.lstsq(terms[some], values[some], rcond=1e-9)[0]


def _continued(cells: np.ndarray, measured: np.ndarray, size: Sequence[int]) -> np.ndarray:
    """Return cells continued smoothly into their gaps, and round to the opposite edges."""
    if not measured.all():
        nearest = scipy.ndimage.distance_transform_edt(
            ~measured, return_distances=False, return_indices=True
        )
        cells = cells[tuple(nearest)]
        for cells_across in (9, 5, 3, 3):
            cells = np.where(measured, cells, scipy.ndimage.uniform_filter(cells, cells_across))
    for axis, wanted in enumerate(size):
        extra = wanted - cells.shape[axis]
        turn = (1 - np.cos(np.pi * np.arange(1, extra + 1) / (extra + 1))) / 2
        share = np.expand_dims(turn, 1 - axis).astype(np.float32)
        bridge = cells.take([-1], axis) * (1 - share) + cells.take([0], axis) * share
        cells = np.concatenate([cells, bridge], axis)
    return cells
