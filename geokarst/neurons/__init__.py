"""The paper's three neurons and a network of them, on plain tables.

The scikit-learn classifiers are in :mod:`geokarst.neurons.estimators`, which nothing here imports.
"""

from geokarst.neurons.model import Kind, Model
from geokarst.neurons.table import Column, Table, half_width_name
from geokarst.neurons.training import train

__all__ = ["Column", "Kind", "Model", "Table", "half_width_name", "train"]
