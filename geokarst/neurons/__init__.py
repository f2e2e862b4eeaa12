"""The paper's three neurons and a network of them, on plain tables."""

from geokarst.neurons.model import Kind, Model, train
from geokarst.neurons.table import Column, Table

__all__ = ["Column", "Kind", "Model", "Table", "train"]
