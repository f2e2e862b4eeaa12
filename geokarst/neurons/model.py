"""A trained model: plain data that can be stored, and that scores tables."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from geokarst._core.errors import InputError
from geokarst.neurons import kernel, levels
from geokarst.neurons.bodies import ScalarProduct, Similarities
from geokarst.neurons.evidence import Evidence
from geokarst.neurons.explain import Explained, explain
from geokarst.neurons.net_input import net_input
from geokarst.neurons.table import Column, Table, count_rows
from geokarst.neurons.variables import STEP_WEIGHT, Stored, Variable, encode, steps

Kind = Literal["network", "fuzzy", "heterogeneous", "classical"]
FUZZY_KINDS = ("network", "fuzzy")
"""The kinds that compare fuzzy inputs. The others see only their centres."""
_VALUES_PER_CHUNK = 2**17


class Model(Stored):
    """A trained neuron or network. Make one with :func:`geokarst.neurons.train`.

    Each row's result depends on that row alone, and any number of threads may score at once.
    """

    kind: Kind
    variables: tuple[Variable, ...] = Field(min_length=1)
    body: Similarities | ScalarProduct
    gaps: Evidence | None = None
    """What a gap in each variable costs. Format 1 did not store it."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        body = self.body
        if len({variable.name for variable in self.variables}) < len(self.variables):
            raise ValueError("two variables have the same name")
        if not body.fits(self.variables):
            raise ValueError("the weights do not match the variables")
        gaps = self.gaps
        if gaps and not len(gaps.shares) == len(gaps.deviations) == len(self.variables):
            raise ValueError("the shares of evidence do not match the variables")
        if isinstance(body, ScalarProduct):
            sound = self.kind == "classical"
        elif self.kind == "network":
            sound = all(len(own.weights) <= kernel.WEIGHTS_PER_NEURON for own in body.neurons)
        else:
            single = [neuron.gain for neuron in body.neurons] == [1] and body.bias == 0
            sound = single and self.kind != "classical"
        if not sound:
            raise ValueError(f"the weights are not those of a {self.kind} model")
        return self

    @property
    def neutral(self) -> float:
        """The score of ordinary ground, towards which a row shrinks as evidence goes missing."""
        if self.gaps is None:
            return 0.5
        return float(net_input(self.kind, self.body, self.variables).output(self.gaps.neutral))

    @property
    def reads_half_widths(self) -> bool:
        """Whether :meth:`score` needs a table's half-widths. The uncertainty always does."""
        return self.kind in FUZZY_KINDS and any(
            variable.kind == "continuous" and not variable.tolerance for variable in self.variables
        )

    def score(self, table: Table) -> np.ndarray:
        """Return each row's caveness as float32 in 0..1; NaN where there is nothing to compare."""
        return self._evaluate(table, with_uncertainty=False)[0]

    def uncertainty(self, table: Table) -> np.ndarray:
        """Return the second result of :meth:`assess`."""
        return self.assess(table)[1]

    def assess(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        """Return the score and its uncertainty, for the cost of :meth:`uncertainty` alone.

        The uncertainty estimates the score's standard deviation when each value moves on its own,
        with its membership function as its distribution, and each missing one could read anything
        that it did in training. It is 0 for crisp rows with no gaps.
        """
        score, uncertainty = self._evaluate(table, with_uncertainty=True)
        return score, uncertainty

    def evidence(self, table: Table) -> np.ndarray:
        """Return the share of the model's evidence that each row has, as float32 in 0..1.

        A layer's share is its part in telling cave from background in training. In a model of
        format 1 the layers have equal shares.
        """
        measured = np.isfinite([column.values for column in self._columns(table)])
        if self.gaps is None:
            return measured.mean(axis=0, dtype=np.float32)
        return self.gaps.present(measured)

    def swamped(self, table: Table) -> list[str]:
        """Return the layers whose level lies so far from that in training as to spoil the map.

        That befalls only a model of format 1, through its half-widths. Give a sample of a whole
        survey's cells.
        """
        if self.gaps or not self.reads_half_widths or not isinstance(self.body, Similarities):
            return []
        inputs = encode(self.variables, self._columns(table), fuzzy=True)
        return levels.swamped(self.kind, self.body, self.variables, inputs)

    def outside(self, table: Table) -> dict[str, np.ndarray]:
        """Return, by variable, which rows lie beyond its training range or are of a new class."""
        pairs = zip(self.variables, self._columns(table), strict=True)
        return {variable.name: variable.outside(column.values) for variable, column in pairs}

    def weights(self) -> dict[str, Explained]:
        """Return a single neuron's weights in the layers' own units; nothing for a network."""
        return {} if self.kind == "network" else explain(self.body, self.variables)

    def _columns(self, table: Table) -> list[Column]:
        for variable in self.variables:
            name = variable.name
            if name not in table:
                raise InputError(f"Layer {name!r} is absent, and the model was trained on it.")
            column = table[name]
            shaped = column.is_fuzzy and self.kind in FUZZY_KINDS
            if column.kind != variable.kind or (shaped and column.shape != variable.shape):
                raise InputError(
                    f"Layer {name!r} is {column.kind} ({column.shape}), but was {variable.kind} "
                    f"({variable.shape}) in training. Give it as it was then."
                )
        return [table[variable.name] for variable in self.variables]

    def _evaluate(self, table: Table, *, with_uncertainty: bool) -> np.ndarray:
        columns = self._columns(table)
        rows = count_rows(table)
        neurons = net_input(self.kind, self.body, self.variables)
        # A constant variable is no evidence, unless the model has nothing else.
        telling = np.array([variable.minimum < variable.maximum for variable in self.variables])
        telling |= not telling.any()
        results = np.empty((1 + with_uncertainty, rows), np.float32)
        size = max(_VALUES_PER_CHUNK // len(columns), 4096)
        for start in range(0, rows, size):
            part = slice(start, start + size)
            chunk = [column[part] for column in columns]
            inputs = encode(self.variables, chunk, fuzzy=self.kind in FUZZY_KINDS)
            if with_uncertainty:
                net, changes = neurons.total_and_changes(inputs, steps(chunk))
            else:
                net = neurons.total(inputs)
            measured = np.isfinite(inputs[0])
            net[~measured[telling].any(axis=0)] = np.nan
            gaps = None if measured.all() else self.gaps
            if gaps:
                kept = np.sqrt(gaps.present(measured))
                net += (1 - kept) * (gaps.neutral - net)
            results[0, part] = neurons.output(net)
            if with_uncertainty:
                down, up = changes * kept if gaps else changes
                drifts = STEP_WEIGHT * (down + up)
                variance = sum(STEP_WEIGHT * (down**2 + up**2) - drifts**2)
                deviation = np.sqrt(variance + gaps.variance(measured) if gaps else variance)
                mean = net + sum(drifts)
                swing = neurons.output(mean + deviation) - neurons.output(mean - deviation)
                results[1, part] = abs(swing) / 2
        return results
