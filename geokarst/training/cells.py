"""A sample of a survey's cells, and what each is to the model."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

from geokarst.neurons import Table


class Role(IntEnum):
    """What a scored cell is to the model."""

    BACKGROUND = 0
    RING = 1
    """Unlabelled, within the filter's reach of cave: held-out scoring counts it, training not."""
    NO_CAVE = 2
    CAVE = 3


@dataclass(frozen=True)
class Cells:
    """A sample of scored cells.

    Attributes
    ----------
    area
        How many of the map's cells each one stands for.
    """

    rows: np.ndarray
    columns: np.ndarray
    roles: np.ndarray
    area: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> Self:
        return type(self)(
            self.rows[chosen], self.columns[chosen], self.roles[chosen], self.area[chosen]
        )

    @property
    def is_cave(self) -> np.ndarray:
        return self.roles == Role.CAVE

    @property
    def judged(self) -> np.ndarray:
        """Which cells count in a held-out score: cave against no_cave, or else against the rest."""
        labelled = self.roles >= Role.NO_CAVE
        return labelled if (self.roles == Role.NO_CAVE).any() else np.ones_like(labelled)

    @property
    def taught(self) -> np.ndarray:
        """Which cells a model may learn from."""
        taught = self.judged & (self.roles != Role.RING)
        # On a site that is all cave and ring, the ring is the only contrast there is.
        return self.judged if self.is_cave[taught].all() else taught


def subset(table: Table, rows: np.ndarray | slice) -> Table:
    """Return some rows of a table."""
    return {name: column[rows] for name, column in table.items()}
