"""Run by QGIS's own Python: install the plugin, use each tool, and print the outcome."""

import json
import os
import sys
import zipfile
from pathlib import Path

os.environ["QT_QPA_PLATFORM"] = "offscreen"

from qgis.core import (
    QgsApplication,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingUtils,
    QgsProject,
    QgsRasterLayer,
    QgsRasterRange,
    QgsVectorLayer,
)

folder = Path(sys.argv[1])
application = QgsApplication([], False, str(folder / "profile"))
application.initQgis()
zipfile.ZipFile(folder / "plugin.zip").extractall(folder / "plugins")
sys.path += [str(folder / "plugins"), str(Path(QgsApplication.pkgDataPath(), "python/plugins"))]
plugin = __import__("geokarst_qgis").classFactory(None)
plugin.initProcessing()


class Feedback(QgsProcessingFeedback):
    def __init__(self, cancel_at):
        super().__init__()
        self.cancel_at, self.steps, self.lines, self.errors = cancel_at, [], [], []

    def setProgressText(self, text):
        self.steps.append(text)
        if text == self.cancel_at:
            self.cancel()

    def pushConsoleInfo(self, text):
        self.lines.append(text)

    def reportError(self, text, fatalError=False):
        self.errors.append(text)


def use(tool, cancel_at=None, **values):
    context, feedback = QgsProcessingContext(), Feedback(cancel_at)
    context.setProject(QgsProject.instance())
    algorithm = QgsApplication.processingRegistry().createAlgorithmById(f"geokarst:{tool}")
    results, _ = algorithm.run(values, context, feedback)
    loaded = {}
    for source, details in context.layersToLoadOnCompletion().items():
        layer = QgsProcessingUtils.mapLayerFromString(source, context)
        details.postProcessor().postProcessLayer(layer, context, feedback)
        loaded[details.name] = layer.renderer().type()
    said = {key: getattr(feedback, key) for key in ("steps", "lines", "errors")}
    return {"results": results, "loaded": loaded, **said}


recipe = str(folder / "survey/survey.toml")
stations = QgsVectorLayer(
    f"{(folder / 'stations.csv').as_uri()}?xField=x&yField=y&crs=EPSG:32617",
    'Bouguer "été"',
    "delimitedtext",
)
grid = QgsRasterLayer(str(folder / "survey/sp.tif"), "sp")
QgsProject.instance().addMapLayers([stations, grid])
opened = {"LAYERS": [stations.id(), grid.id()], "FIELDS": "reading"}
found = {
    "draft": use("draftrecipe", FOLDER=str(folder / "survey")),
    "check": use("check", RECIPE=recipe),
    "process": use("process", RECIPE=recipe, OUTPUT=str(folder / "processed")),
    "cancel": use("process", "Reading the survey", RECIPE=recipe, OUTPUT=str(folder / "cancelled")),
    "mistake": use("findvoids", **opened, OUTPUT=str(folder / "found")),
    "typo": use("findvoids", LAYERS=[stations.id()], FIELDS="reading, tlit", OUTPUT=str(folder)),
    "unnamed": use("findvoids", LAYERS=[grid.id()], UNITS=2, OUTPUT=str(folder / "unnamed")),
    "find": use("findvoids", **opened, UNITS=2, OUTPUT=str(folder / "found")),
}
grid.dataProvider().setUserNoDataValue(1, [QgsRasterRange(0, 0)])
found["blanked"] = use("findvoids", LAYERS=[grid.id()], OUTPUT=str(folder / "blanked"))
(folder / "plugins/geokarst_qgis/python.txt").write_text(str(folder / "gone"))
os.environ["PATH"] = str(folder)
found["missing"] = use("check", RECIPE=recipe)
print(json.dumps(found), flush=True)
os._exit(0)  # QGIS can crash as it shuts down
