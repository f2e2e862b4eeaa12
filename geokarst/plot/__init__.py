"""Maps and curves fit for a paper.

Each function draws on ``ax``, or on a new pyplot figure, and returns the axes. Showing and saving
are left to the caller.
"""

from geokarst.plot.maps import anomaly_map, caveness_map

__all__ = ["anomaly_map", "caveness_map"]
