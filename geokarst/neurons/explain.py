"""A single neuron's weights, in the layers' own units."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from geokarst.neurons.bodies import ScalarProduct, Similarities, Term, Weight
from geokarst.neurons.variables import Variable


class Explained(dict[str, Any]):
    """One weight as JSON data, which prints as a phrase.

    A heterogeneous neuron's has the ``value`` that it likes best or the ``class``, and a value has
    the spreads ``left`` and ``right`` over which similarity falls. A classical neuron's has a
    ``slope`` and what that is ``per``, or ``classes`` with what each adds to the net input.
    """

    def __str__(self) -> str:
        if "class" in self:
            return f"class {self['class']:.15g}"
        if "classes" in self:
            return ", ".join(f"class {code}: {x:+.3g}" for code, x in self["classes"].items())
        if "slope" in self:
            return f"{self['slope']:+.3g} per {self['per']}"
        # As many decimals as the spreads deserve, whatever the datum.
        decimals = max(0, 2 - int(np.floor(np.log10(max(self["left"], self["right"]) or 1))))
        value, left, right = (f"{self[key]:.{decimals}f}" for key in ("value", "left", "right"))
        return f"{value} ± {left}" if left == right else f"{value} (−{left}, +{right})"


def explain(
    body: Similarities | ScalarProduct, variables: Sequence[Variable]
) -> dict[str, Explained]:
    """Return the weights by variable name."""
    if isinstance(body, ScalarProduct):
        terms = zip(body.terms, variables, strict=True)
        return {variable.name: _term(term, variable) for term, variable in terms}
    weights = ((weight, variables[weight.variable]) for weight in body.weights)
    return {variable.name: _weight(weight, variable) for weight, variable in weights}


def _weight(weight: Weight, variable: Variable) -> Explained:
    centre = float(np.clip(weight.corners[:2], *variable.span).mean())
    if variable.classes:
        return Explained({"class": variable.classes[round(centre)]})
    return Explained(value=variable.origin + centre, left=weight.left, right=weight.right)


def _term(term: Term, variable: Variable) -> Explained:
    if term.classes:
        pairs = zip(variable.classes, term.classes, strict=True)
        return Explained(classes={f"{code:.15g}": part - term.missing for code, part in pairs})
    return Explained(slope=term.slope, per="rank" if variable.classes else "unit")
