"""``[report]``."""

from datetime import date
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from geokarst._core.schema import Schema
from geokarst.survey.recipe.values import File


def _as_typed(value: Any) -> Any:
    """Take a job number or a date that was typed without quotes as text."""
    return str(value) if type(value) is int or isinstance(value, date) else value


Line = Annotated[str, BeforeValidator(_as_typed), Field(max_length=300)]


class ReportSection(Schema):
    """``[report]``: the title block, and the author's own sections.

    Attributes
    ----------
    logo
        A PNG, JPEG or SVG file.
    text
        A Markdown file.
    """

    client: Line | None = None
    project: Line | None = None
    author: Line | None = None
    reference: Line | None = None
    logo: File | None = None
    text: File | None = None
