"""Other ways to a void's place and depth on a gravity plot. benchmarks/scan.py runs them.

Each takes a plot and returns x, y, depth and volume, with NaN for what it does not tell.
"""

import contextlib
import io
import logging
import math
import warnings
from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist
from scipy.special import softmax

import geokarst as gk
from geokarst.scan.layers import Layer
from geokarst.scan.noise import Whitened, learn
from geokarst.synthetic.gravity import READING_NOISE, ROCK, SPACING, GravityPlot

Estimate = tuple[float, float, float, float]
EULER_SETTINGS = [(height, reach) for height in (0, 2.5, 5, 10) for reach in (10, 15, 25)]
"""The upward continuation that calms the derivatives, and the window's half-width, in metres."""


def lowest_point(plot: GravityPlot) -> Estimate:
    """The usual way: remove the trend, filter, and drill the lowest point."""
    residual = gk.processing.process(plot.survey[["gravity"]]).signals["gravity"]
    lowest = residual.isel(residual.argmin(...))
    return float(lowest["x"]), float(lowest["y"]), math.nan, math.nan


def ideal(plot: GravityPlot) -> Estimate:
    """The likeliest place, to an observer who is told all but the void's own place and size.

    It learns the noise from the ground without the void, and knows the generator's ranges of
    depth, strength and place. No method that sees only the readings should do better.
    """
    gravity, void = plot.survey["gravity"], plot.voids[0]
    places = np.stack(np.meshgrid(gravity["x"], gravity["y"]), axis=-1).reshape(-1, 2)
    corner = places.min(axis=0)
    readings = gravity.to_numpy().ravel()
    layer = Layer("gravity", "gravity", -1, places - corner, readings, 0 * readings, SPACING)
    white = Whitened(layer, learn(replace(layer, values=readings - void.gravity(*places.T))))
    axes = [np.arange(15, extent - 14, SPACING / 4) for extent in np.ptp(places, axis=0)]
    centres = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    squared = cdist(centres, layer.places, "sqeuclidean")
    logs = []
    for depth in np.arange(7, 16, 2):
        anomalies = white(-(depth**3) / (squared + depth**2) ** 1.5)
        matched, energy = anomalies @ white.readings, (anomalies**2).sum(axis=1)
        logs += [peak * matched - peak**2 * energy / 2 for peak in np.arange(27.5, 60, 5)]
    chances = softmax(logs).sum(axis=0)
    x, y = corner + centres[((cdist(centres, centres) <= 5) @ chances).argmax()]
    return x, y, math.nan, math.nan


def euler(plot: GravityPlot, height: float, reach: float) -> Estimate:
    """Harmonica's Euler deconvolution for a sphere, in a window centred on the true void."""
    import harmonica

    residual = _residual(plot).sortby("y").drop_vars("spatial_ref")
    padded = residual.pad(x=10, y=10, mode="linear_ramp", end_values=0).assign_coords(
        {
            axis: residual[axis][0].item() + SPACING * np.arange(-10, residual.sizes[axis] + 10)
            for axis in "xy"
        }
    )
    with warnings.catch_warnings(action="ignore"):
        field = harmonica.upward_continuation(padded, height).assign_coords(padded.coords)
        slopes = [
            harmonica.derivative_easting(field),
            harmonica.derivative_northing(field),
            harmonica.derivative_upward(field),
        ]
    x, y = np.meshgrid(padded["x"] - plot.voids[0].x, padded["y"] - plot.voids[0].y)
    window = (np.abs(x) <= reach) & (np.abs(y) <= reach)
    solution = harmonica.EulerDeconvolution(structural_index=2).fit(
        (x[window], y[window], np.full(window.sum(), height)),
        tuple(grid.to_numpy()[window] for grid in (field, *slopes)),
    )
    east, north, up = solution.location_
    return plot.voids[0].x + east, plot.voids[0].y + north, -up, math.nan


def inversion(plot: GravityPlot) -> Estimate:
    """SimPEG's sparse-norm inversion, with the norms and directives of its gravity tutorial.

    The void is the connected body around the lowest density, down to half of that.
    """
    import simpeg
    from discretize import TensorMesh
    from simpeg import directives
    from simpeg.potential_fields import gravity

    simpeg.utils.get_logger().setLevel(logging.ERROR)
    residual = _residual(plot)
    centre = residual["x"].mean().item(), residual["y"].mean().item()
    x, y = np.meshgrid(residual["x"] - centre[0], residual["y"] - centre[1])
    stations = gravity.receivers.Point(np.column_stack([x.ravel(), y.ravel(), 0 * x.ravel() + 0.1]))
    survey = gravity.survey.Survey(gravity.sources.SourceField([stations]))
    sides = [[(SPACING, 3, -1.3), (SPACING, n), (SPACING, 3, 1.3)] for n in residual.shape[::-1]]
    mesh = TensorMesh([*sides, [(2.5, 3, -1.3), (2.5, 12)]], "CCN")
    simulation = gravity.simulation.Simulation3DIntegral(
        mesh, survey=survey, rhoMap=simpeg.maps.IdentityMap(mesh), engine="choclo"
    )
    # SimPEG's z points up, and its units are mGal and g/cm³.
    data = simpeg.data.Data(
        survey, -residual.to_numpy().ravel() / 1000, noise_floor=READING_NOISE / 1000
    )
    problem = simpeg.inverse_problem.BaseInvProblem(
        simpeg.data_misfit.L2DataMisfit(data, simulation),
        simpeg.regularization.Sparse(mesh, norms=[0, 2, 2, 2]),
        simpeg.optimization.ProjectedGNCG(
            maxIter=100, lower=-ROCK / 1000, upper=1.0, maxIterLS=20, cg_maxiter=10, cg_rtol=1e-3
        ),
    )
    steps = [
        directives.UpdateIRLS(f_min_change=1e-4, max_irls_iterations=30, irls_cooling_factor=1.5),
        directives.UpdateSensitivityWeights(every_iteration=False),
        directives.BetaEstimate_ByEig(beta0_ratio=1, random_seed=0),
        directives.UpdatePreconditioner(),
    ]
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        density = simpeg.inversion.BaseInversion(problem, steps).run(np.zeros(mesh.n_cells))
    bodies = ndimage.label((density < density.min() / 2).reshape(mesh.shape_cells[::-1]))[0].ravel()
    missing = -(density * mesh.cell_volumes) * (bodies == bodies[density.argmin()])
    east, north, up = missing @ mesh.cell_centers / missing.sum()
    return centre[0] + east, centre[1] + north, -up, 1000 * missing.sum() / ROCK


def _residual(plot: GravityPlot):
    """Return gravity less its plane."""
    gravity = plot.survey["gravity"]
    x, y = np.meshgrid(*(gravity[axis] - gravity[axis].mean() for axis in "xy"))
    plane = np.stack([np.ones(x.shape), x, y], axis=-1)
    return gravity - plane @ np.linalg.lstsq(plane.reshape(-1, 3), gravity.to_numpy().ravel())[0]
