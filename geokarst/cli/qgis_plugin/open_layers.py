"""Write a recipe for layers that are open in the project."""

from __future__ import annotations

import json
import re
from itertools import count
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingException,
    QgsRasterLayer,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

GRAVITY = re.compile("grav(?!e)|bouguer", re.IGNORECASE)


def write_recipe(
    layers: list[QgsMapLayer],
    cave: QgsVectorLayer | None,
    out: Path,
    context: QgsProcessingContext,
    *,
    fields: list[str],
    gravity_units: str,
) -> Path:
    """Save the layers and their recipe in a new folder under ``out``, and return the recipe.

    Parameters
    ----------
    fields
        The fields of point layers that hold readings, where the layers' names do not tell.
    """
    tables = [layer for layer in layers if isinstance(layer, QgsVectorLayer)]
    held = {name.casefold(): name for layer in tables for name in layer.fields().names()}
    if unknown := [name for name in fields if name and name.casefold() not in held]:
        raise QgsProcessingException(
            f"No chosen layer has a field {unknown[0]}. They have: {', '.join(held.values())}."
        )
    folder = next(f for f in (out / f"inputs-{number}" for number in count(1)) if not f.exists())
    folder.mkdir(parents=True)
    sections: dict[str, dict[str, Any]] = {}
    for number, layer in enumerate(layers, 1):
        for name, keys in _sections(
            layer, folder / f"layer-{number}.gpkg", context, fields
        ).items():
            if gravity_units and GRAVITY.search(name):
                keys |= {"method": "gravity", "units": gravity_units}
            if layer.crs().isValid():
                keys["crs"] = _crs(layer)
            heading = f"layers.{_quoted(name)}"
            if heading in sections:
                raise QgsProcessingException(f"Two layers are called {name}. Rename one.")
            sections[heading] = keys
    if gravity_units and not any("units" in keys for keys in sections.values()):
        raise QgsProcessingException(
            "A unit of gravity is chosen, but no layer has gravity in its name. Rename that layer."
        )
    if cave is not None:
        sections["labels"] = {"cave": _saved(cave, folder / "cave.gpkg", context)}
    project = context.project()
    title = (project and (project.title() or project.baseName())) or layers[0].name()
    lines = [f"title = {_quoted(title)}"]
    for heading, keys in sections.items():
        lines += ["", f"[{heading}]", *(f"{key} = {_quoted(value)}" for key, value in keys.items())]
    recipe = folder / "survey.toml"
    recipe.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return recipe


def _sections(
    layer: QgsMapLayer, copy: Path, context: QgsProcessingContext, fields: list[str]
) -> dict[str, dict[str, Any]]:
    if isinstance(layer, QgsVectorLayer):
        path = _saved(layer, copy, context)
        wanted = {name.casefold() for name in fields}
        chosen = [name for name in layer.fields().names() if name.casefold() in wanted]
        if len(chosen) > 1:
            return {name: {"path": path, "value": name} for name in chosen}
        return {layer.name(): {"path": path, **({"value": chosen[0]} if chosen else {})}}
    if not (isinstance(layer, QgsRasterLayer) and Path(layer.source()).exists()):
        raise QgsProcessingException(f"{layer.name()} is not a file. Export it as a GeoTIFF first.")
    provider = layer.dataProvider()
    if any(provider.userNoDataValues(band + 1) for band in range(layer.bandCount())):
        raise QgsProcessingException(
            f"{layer.name()} has a no-data value that its file lacks, and that would be taken for "
            "readings. Export it as a GeoTIFF first, which keeps the gaps."
        )
    keys: dict[str, Any] = {"path": Path(layer.source()).as_posix()}
    shown = layer.renderer().usesBands() if layer.renderer() else []
    if layer.bandCount() > 1 and len(shown) == 1:
        keys["band"] = shown[0]
    return {layer.name(): keys}


def _saved(layer: QgsVectorLayer, path: Path, context: QgsProcessingContext) -> str:
    """Save a layer as QGIS shows it, with its filter and unsaved edits, and return the name."""
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName = "GPKG"
    options.layerOptions = ["FID=geokarst_id"]
    failure, message, *_ = QgsVectorFileWriter.writeAsVectorFormatV3(
        layer, str(path), context.transformContext(), options
    )
    if failure != QgsVectorFileWriter.WriterError.NoError:
        raise QgsProcessingException(f"{layer.name()} could not be saved: {message}")
    return path.name


def _crs(layer: QgsMapLayer) -> str:
    code = layer.crs().authid()
    return code if code.startswith(("EPSG:", "ESRI:")) else layer.crs().toWkt()


def _quoted(value: str | int) -> str:
    return json.dumps(value, ensure_ascii=False)
