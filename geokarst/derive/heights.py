"""Moved to the core."""

from geokarst._core.heights import height_units as height_units
