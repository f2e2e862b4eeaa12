"""Which of the scan and the neurons a kind of model uses, and how their scores are joined."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self, get_args

import numpy as np

from geokarst import neurons, scan
from geokarst._core.errors import InputError, suggest
from geokarst.survey.site import Site

if TYPE_CHECKING:
    from geokarst.scan import Prepared

Kind = Literal["auto", "scan", "network", "fuzzy", "heterogeneous", "classical"]


@dataclass(frozen=True)
class Parts:
    """What a model is made of, on one site.

    Attributes
    ----------
    neurons
        The kind of neurons to train, if any.
    scan
        The site's layers, ready to be scanned, if they will be.
    notes
        Why a part is left out.
    """

    kind: Kind
    neurons: neurons.Kind | None
    scan: "Prepared | None" = None
    notes: tuple[str, ...] = ()

    @classmethod
    def choose(cls, site: Site, kind: Kind, *, labelled: bool) -> Self:
        """Return the parts that a kind has on a site, or refuse a site that gives it none."""
        if kind not in get_args(Kind):
            raise InputError(f"{kind!r} is not a kind of model. {suggest(kind, get_args(Kind))}")
        if kind == "scan":
            return cls(kind, None, scan.prepare(site))
        if kind != "auto":
            if not labelled:
                raise InputError(
                    f'There are no labels, and a model of kind "{kind}" needs known cave. Add '
                    '[labels] with cave = "FILE", or set kind = "auto" to scan without them.'
                )
            return cls(kind, kind)
        try:
            return cls(kind, "network" if labelled else None, scan.prepare(site))
        except InputError as error:
            is_wanted = bool(scan.scanned_layers(site))
            if labelled:
                note = f"The scan is left out, so no depths are given. {error}"
                return cls(kind, "network", notes=(note,) if is_wanted else ())
            if is_wanted:
                raise
            raise InputError(
                f'There are no labels, and {error} Or add [labels] with cave = "FILE", for a '
                "model to learn from. `geokarst process` writes the anomaly maps alone."
            ) from None


def joined(of_scan: np.ndarray, of_network: np.ndarray, share: float) -> np.ndarray:
    """Return the caveness in which the network has a share, and the scan the rest.

    Examples
    --------
    Odds of 9 to 1 for, and of 9 to 1 against:

    >>> joined(np.array([0.9]), np.array([0.1]), 0.5).round(3).tolist()
    [0.5]
    """
    return expit((1 - share) * logit(of_scan) + share * logit(of_network))


def logit(caveness: np.ndarray | float) -> np.ndarray:
    """Return caveness on the scale where evidence adds up."""
    caveness = np.clip(caveness, 1e-6, 1 - 1e-6)
    return np.log(caveness / (1 - caveness))


def expit(logits: np.ndarray) -> np.ndarray:
    """Return the caveness that has these logits."""
    return 1 / (1 + np.exp(-logits))
