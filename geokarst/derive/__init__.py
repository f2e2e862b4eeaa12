"""Layers computed from others: VLF and self-potential reductions, and terrain.

Names load on first use, so that reading a recipe's rules imports no numerical library.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "fraser": "vlf",
    "karous_hjelt": "vlf",
    "topographic_correction": "self_potential",
    "difference": "self_potential",
    "slope": "terrain",
    "curvature": "terrain",
    "relative_height": "terrain",
    "roughness": "terrain",
    "depression_depth": "depressions",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'geokarst.derive' has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
