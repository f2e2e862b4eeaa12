"""Everything that a command found, ready to be written or inspected."""

from dataclasses import dataclass, field

import xarray as xr

from geokarst.classification import Findings
from geokarst.export.front_matter import FrontMatter
from geokarst.processing import Anomalies


@dataclass
class Outcome:
    """A processed survey, and what a model made of it.

    Attributes
    ----------
    title
        The site's name.
    anomalies
        With the raw survey, settings, readings, labels and audit under ``anomalies.site``.
    findings
        The model, its maps and its targets; None where the survey was only processed.
    """

    title: str
    anomalies: Anomalies
    front_matter: FrontMatter = field(default_factory=FrontMatter)
    findings: Findings | None = None

    @property
    def maps(self) -> xr.Dataset | None:
        return self.findings.maps if self.findings else None
