"""Draft a recipe from the files in a folder: ``geokarst init``."""

from geokarst.survey.drafting.draft import write_recipe

__all__ = ["write_recipe"]
