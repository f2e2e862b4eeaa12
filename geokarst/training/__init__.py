"""The cells that a model learns from and is judged on, and what it must not learn."""

from geokarst.training.cells import Cells, Role, subset
from geokarst.training.drawing import TrainingSet

__all__ = ["Cells", "Role", "TrainingSet", "subset"]
