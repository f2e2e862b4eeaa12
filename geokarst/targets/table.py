"""A place to drill, and the columns that it has in ``targets.csv`` and ``targets.gpkg``."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import pandas as pd
    import shapely

Status = Literal["new", "continuation", "known"]
Grade = Literal["clear", "possible", "weak"]
Shape = Literal["chamber", "passage"]

GRADES: tuple[Grade, ...] = ("clear", "possible", "weak")
"""From the best down."""
THIN = 0.5
"""Evidence is thin where less than this share of it was measured."""


@dataclass(frozen=True, kw_only=True)
class Target:
    """One anomaly, and where to drill it. None stands for what the data cannot tell.

    docs/results.md describes the fields that are columns. All but the outline and its area are
    taken at the drill point ``(x, y)``.

    Attributes
    ----------
    outline
        The zone of high caveness, or the plan of the fitted source, in the site's CRS.
    layers_for, layers_against
        The layers that show what a void would give here, strongest first, and those that show
        the opposite.
    other_causes
        What else could give this anomaly, each as a sentence.
    on_edge
        Whether the anomaly runs off the surveyed ground, so that its centre is poorly fixed.
    thin_evidence
        Whether the layers that tell the most were not measured here.
    remarks
        Why the grade is what it is, such as a sound hole through the body, each as a sentence.
    source
        The position of the fitted source among those of the scan, if the scan found it.
    """

    x: float
    y: float
    peak: float
    outline: "shapely.MultiPolygon"
    area_m2: float
    rank: int = 0
    status: Status = "new"
    grade: Grade = "weak"
    longitude: float | None = None
    latitude: float | None = None
    distance_to_cave_m: float | None = None
    support: int = 0
    uncertainty: float | None = None
    drivers: str = ""
    shape: Shape | None = None
    azimuth: float | None = None
    length_m: float | None = None
    depth_m: float | None = None
    depth_min_m: float | None = None
    depth_max_m: float | None = None
    depth_from: str | None = None
    volume_m3: float | None = None
    section_m2: float | None = None
    roof_m: float | None = None
    drill_to_m: float | None = None
    layers_for: tuple[str, ...] = ()
    layers_against: tuple[str, ...] = ()
    other_causes: tuple[str, ...] = ()
    on_edge: bool = False
    thin_evidence: bool = False
    remarks: tuple[str, ...] = ()
    source: int | None = None

    @property
    def known_cave(self) -> bool:
        """Whether the zone touches known cave."""
        return self.status != "new"

    @property
    def worth_drilling(self) -> bool:
        """Whether it is put forward for drilling: clear or possible, and not known cave."""
        return self.grade != "weak" and self.status != "known"

    @property
    def note(self) -> str:
        """The remarks, as one text."""
        return " ".join(self.remarks)


COLUMNS: dict[str, tuple[type, int | None]] = {
    "rank": (int, None),
    "status": (str, None),
    "known_cave": (bool, None),
    "peak": (float, 4),
    "area_m2": (float, 2),
    "x": (float, 3),
    "y": (float, 3),
    "longitude": (float, 7),
    "latitude": (float, 7),
    "distance_to_cave_m": (float, 1),
    "support": (int, None),
    "uncertainty": (float, 4),
    "drivers": (str, None),
    "grade": (str, None),
    "shape": (str, None),
    "azimuth": (float, 0),
    "length_m": (float, 1),
    "depth_m": (float, 2),
    "depth_min_m": (float, 2),
    "depth_max_m": (float, 2),
    "depth_from": (str, None),
    "volume_m3": (float, 1),
    "section_m2": (float, 2),
    "roof_m": (float, 2),
    "drill_to_m": (float, 1),
    "note": (str, None),
}
"""Each one's type, and its decimals."""


def as_row(target: Target) -> dict[str, Any]:
    """Return a target's columns as plain, rounded data, with None for an empty one."""
    row = {}
    for name, (kind, decimals) in COLUMNS.items():
        value = getattr(target, name)
        if value is not None:
            value = kind(value) if decimals is None else round(float(value), decimals)
        row[name] = value
    return row


def as_frame(targets: Iterable[Target]) -> "pd.DataFrame":
    """Return targets as a table with the columns of ``targets.csv``.

    Parameters
    ----------
    targets
        In the order of the rows.

    Returns
    -------
    One row a target. What the data cannot tell is NaN in a column of numbers, and None in one
    of text.

    Examples
    --------
    >>> import shapely
    >>> plan = shapely.MultiPolygon([shapely.box(0, 0, 4, 4)])
    >>> target = Target(x=2, y=2, peak=0.9, outline=plan, area_m2=16, depth_m=7.126)
    >>> as_frame([target]).loc[0, ["grade", "depth_m", "volume_m3"]].to_dict()
    {'grade': 'weak', 'depth_m': 7.13, 'volume_m3': nan}
    """
    import pandas as pd

    frame = pd.DataFrame(map(as_row, targets), columns=list(COLUMNS), dtype=object)
    return frame.astype({name: kind for name, (kind, _) in COLUMNS.items() if kind is not str})


def ranked(targets: Iterable[Target]) -> list[Target]:
    """Return targets numbered from 1: by grade, then by falling peak, with known cave last."""

    def order(target: Target) -> tuple[bool, int, float]:
        return target.status == "known", GRADES.index(target.grade), -target.peak

    return [replace(target, rank=rank) for rank, target in enumerate(sorted(targets, key=order), 1)]
