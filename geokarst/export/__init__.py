"""The files that an engineer receives: QGIS styles and project, targets, figures and report."""
