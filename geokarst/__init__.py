"""Find caves from surface geophysics.

Names load on first use, so that ``geokarst --help`` imports no numerical library.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_MODULES = (
    "classification",
    "derive",
    "fuzzify",
    "geotiff",
    "neurons",
    "plot",
    "processing",
    "signal",
    "synthetic",
    "validation",
    "workflow",
)
_HOMES = {
    "InputError": "errors",
    "LayerSettings": "layers",
    "TrainingSet": "training",
    "read_grid": "survey.grids",
    "read_stations": "survey.stations",
    "read_labels": "survey.labels",
    "open_site": "survey.loading",
    "open_survey": "survey.loading",
    "ClassicalNeuron": "neurons.estimators",
    "HeterogeneousNeuron": "neurons.estimators",
    "FuzzyNeuron": "neurons.estimators",
    "FuzzyNetwork": "neurons.estimators",
}
__all__ = [*_HOMES, *_MODULES]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'geokarst' has no attribute {name!r}")
    if name in _MODULES:
        return import_module(f"geokarst.{name}")
    # Gives the grids that users read their `.rio`. The commands do without, and start sooner.
    import_module("rioxarray")
    return getattr(import_module(f"geokarst.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
