"""Write all that goes with a run's rasters."""

from pathlib import Path
from typing import Any

from geokarst.outcome import Outcome


def deliver(outcome: Outcome, folder: Path, record: dict[str, Any]) -> dict[str, Any]:
    """Write styles, project, figures, targets and report, and return entries for ``run.json``."""
    return {}
