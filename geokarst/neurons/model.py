"""A trained model, as plain data."""

from typing import Any, Literal

import numba
import numpy as np
from pydantic import BaseModel

from geokarst.neurons.table import Table

Kind = Literal["network", "fuzzy", "heterogeneous", "classical"]


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _hidden(x: Any, h: Any, neurons: Any, variables: Any, centres: Any, size: int) -> Any:
    total = np.zeros((size, x.shape[1]), np.float32)
    count = np.zeros((size, x.shape[1]), np.float32)
    for k in range(len(neurons)):
        t, n, v, w = total[neurons[k]], count[neurons[k]], x[variables[k]], h[variables[k]]
        for i in range(len(v)):
            g = np.float32(0.5) - min(
                np.float32(1), abs(v[i] - centres[k]) / (np.float32(1) + w[i])
            )
            t[i] += g if v[i] == v[i] else np.float32(0)
            n[i] += np.float32(v[i] == v[i])
    return total / (np.abs(total) + np.float32(0.153) * count + np.float32(1e-9))


class Model(BaseModel):
    """A network of fuzzy heterogeneous neurons."""

    kind: Kind
    ranges: dict[str, tuple[float, float, float, float]]
    terms: list[tuple[int, int, float]] = []
    output: list[float] = []
    bias: float = 0

    def _inputs(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        x, h = [], []
        for name, (_, low, high, _) in self.ranges.items():
            column, span = table[name], (high - low) or 1.0
            values = column.values.astype(float)
            x.append(values if column.kind == "nominal" else np.clip((values - low) / span, 0, 1))
            h.append(values * 0 if column.half_width is None else column.half_width / span)
        return np.array(x, np.float32), np.array(h, np.float32)

    def _hidden(self, x: np.ndarray, h: np.ndarray) -> np.ndarray:
        j, k, c = np.array(self.terms).T
        return _hidden(x, h, j.astype(int), k.astype(int), c.astype("f4"), int(j.max()) + 1)

    def _score(self, x: np.ndarray, h: np.ndarray) -> np.ndarray:
        net = np.empty(x.shape[1], np.float32)
        for start in range(0, len(net), 2048):
            rows = slice(start, start + 2048)
            hidden = self._hidden(x[:, rows].copy(), h[:, rows].copy())
            net[rows] = np.einsum("j,ji->i", np.array(self.output), hidden) + self.bias
        return np.where(np.isnan(x).all(axis=0), np.nan, 0.5 + 0.5 * np.tanh(net))

    def score(self, table: Table) -> np.ndarray:
        """Return each row's caveness, NaN where there is nothing to compare."""
        return self._score(*self._inputs(table))

    def uncertainty(self, table: Table) -> np.ndarray:
        """Return the standard deviation of the score when values move within their triangles."""
        x, h = self._inputs(table)
        steps = [h * axis[:, None] / 6**0.5 for axis in np.eye(len(x), dtype="f4")]
        return np.sqrt(sum((self._score(x + d, h) - self._score(x - d, h)) ** 2 for d in steps)) / 2

    def outside(self, table: Table) -> dict[str, np.ndarray]:
        """Return, for each variable, the rows whose values training never saw the like of."""
        return {
            name: (table[name].values < low) | (table[name].values > high)
            for name, (low, _, _, high) in self.ranges.items()
        }

    def weights(self) -> dict[str, Any]:
        """Return a single neuron's weights in the layers' own units; empty for a network."""
        return {}


def train(table: Table, is_cave: np.ndarray, *, kind: Kind = "network", seed: int = 0) -> Model:
    """Fit a model to labelled rows."""
    rng = np.random.default_rng(seed)
    ranges: Any = {
        name: np.nanpercentile(table[name].values.astype(float), [0, 2, 98, 100]).tolist()
        for name in sorted(table)
        if np.isfinite(table[name].values).any()
    }
    model = Model(kind=kind, ranges=ranges)
    x, h = model._inputs(table)
    share = np.where(is_cave, 0.5 / is_cave.sum(), 0.5 / (~is_cave).sum())
    for j, row in enumerate(rng.choice(len(share), 128, p=share)):
        chosen = rng.permutation(len(x))[: 1 + j % 3]
        model.terms += [(j, int(k), float(np.nan_to_num(x[k, row]))) for k in chosen]
    hidden = model._hidden(x, h).astype(float)
    mean = hidden @ share
    hidden -= mean[:, None]
    gram = (hidden * share) @ hidden.T
    penalty = np.trace(gram) / min(is_cave.sum(), (~is_cave).sum()) + 1e-9
    output = np.linalg.solve(gram + penalty * np.eye(128), hidden @ (share * (2 * is_cave - 1)))
    model.output, model.bias = output.tolist(), float(-output @ mean)
    return model
