"""Whiten the readings around a place, and keep what may be asked for again."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from geokarst.scan.fitting import View
from geokarst.scan.layers import Layer
from geokarst.scan.noise import Noise, Whitened
from geokarst.scan.shapes import Body

WHOLE = 1000
"""Up to this many readings are whitened at once."""
TILE = 420
"""Of more, this many around a place."""
KEPT = 3
"""Of each layer's whitened readings."""

Kept = tuple[Whitened, dict[Body, np.ndarray]]
"""Whitened readings, and the whitened anomalies of some bodies."""


@dataclass(eq=False)
class Whitener:
    """Each layer's noise, and its readings as they were last whitened."""

    noise: dict[str, Noise] = field(default_factory=dict)
    _kept: dict[str, dict[tuple, Kept]] = field(default_factory=dict)

    def with_noise(self, noise: Mapping[str, Noise]) -> "Whitener":
        """Return one in which some layers have other noise."""
        return Whitener(self.noise | dict(noise), self._kept)

    def whole(self, layer: Layer) -> Whitened:
        """Return all the readings of a small layer."""
        return self._around(layer, layer.places[0])[0]

    def view(self, layer: Layer, body: Body, others: Iterable[Body]) -> View:
        """Return a layer around a body, without the anomalies of some others."""
        white, anomalies = self._around(layer, body.centre)
        reach = math.inf if len(layer) <= WHOLE else 20 * layer.spacing
        bodies = [one for one in others if one.is_near(body, reach + 3 * one.depth)]
        anomalies |= {one: white.of([one])[0] for one in bodies if one not in anomalies}
        rows = np.reshape([anomalies[one] for one in bodies], (-1, len(white.layer)))
        return View(white, np.sign(layer.weight) or 1, bodies, rows)

    def _around(self, layer: Layer, place: np.ndarray) -> Kept:
        noise = self.noise[layer.name]
        whole = len(layer) <= WHOLE
        centre = np.round(place / layer.spacing / 4) * layer.spacing * 4
        kept = self._kept.setdefault(layer.name, {})
        # The whitened readings carry their layer, and with it the sign that a void has there.
        key = (noise, np.sign(layer.weight), None if whole else tuple(centre))
        if key not in kept:
            for old in list(kept)[: 1 - KEPT]:
                del kept[old]
            near = layer if whole else layer.take(layer.around(centre, TILE))
            kept[key] = Whitened(near, noise), {}
        return kept[key]
