import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr
from conftest import gappy_noise, make_grid
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from geokarst import InputError, plot, signal
from geokarst._core.grid import Grid
from geokarst.classification.explanation import Response
from geokarst.plot import sheets
from geokarst.plot.colours import CAVENESS
from geokarst.plot.series import MapSeries
from geokarst.targets import Target
from geokarst.validation import Validation
from geokarst.workflow.quicklook import quicklook

AWKWARD = "=ρ $a_{$ <&\"é'/"


def new_axes(columns=1):
    figure = Figure((6 * columns, 5), layout="constrained")
    FigureCanvasAgg(figure)
    return figure.subplots(1, columns)


def pixels_around(ax, x, y, reach=0):
    ax.figure.canvas.draw()
    image = np.asarray(ax.figure.canvas.buffer_rgba())[::-1, :, :3].astype(int)
    column, row = ax.transData.transform((x, y)).astype(int)
    return image[row - reach : row + reach + 1, column - reach : column + reach + 1].reshape(-1, 3)


def by_gid(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


@pytest.mark.parametrize(
    "arranged", [lambda g: g, lambda g: g[::-1, ::-1], lambda g: g.T, lambda g: g.chunk(2)]
)
def test_highs_lows_and_gaps_show_where_they_are(arranged):
    values = np.zeros((4, 7))
    values[0, 1], values[3, 5], values[2, 2] = 5, -5, np.nan
    ax = new_axes()
    assert plot.anomaly_map(arranged(make_grid(values)), ax=ax, contours=False) is ax
    assert (ax.get_xlim(), ax.get_ylim()) == ((360_000, 360_070), (2_539_920, 2_540_000))
    assert ax.get_aspect() == 1
    (high,), (low,) = pixels_around(ax, 360_015, 2_539_990), pixels_around(ax, 360_055, 2_539_930)
    assert high[0] > high[2] + 50
    assert low[2] > low[0] + 50
    assert pixels_around(ax, 360_045, 2_539_950, 6).min() > 240
    gap = pixels_around(ax, 360_025, 2_539_950, 6)
    assert gap.max() < 230
    assert np.ptp(gap) > 20, "a gap is hatched"


def test_limits_ignore_a_spike_and_heights_are_not_centred():
    values = np.random.default_rng(0).uniform(-3, 3, (30, 40))
    values[3, 3] = 1e6
    assert plot.anomaly_map(make_grid(values), ax=new_axes()).images[0].get_clim() == (-3, 3)
    heights = plot.anomaly_map(make_grid(values + 2000), ax=new_axes()).images[0]
    assert (heights.get_clim(), heights.cmap.name) == ((1997, 2003), "viridis")


@given(
    st.lists(st.floats(-(2.0**40), 2.0**40, width=32) | st.just(np.nan), max_size=30), st.booleans()
)
def test_a_ramp_always_rises(values, centred):
    ramp = plot.Ramp.fitted(np.array(values, float), centred=centred)
    assert ramp.low < ramp.high
    assert ramp.low == -ramp.high or not centred


def test_classes_get_one_colour_each():
    grid = make_grid([[0, 7, 1000], [1000, 7, 7]]).assign_attrs(kind="nominal")
    ax = plot.anomaly_map(grid, ax=new_axes())
    assert len({tuple(pixels_around(ax, x, 2_539_990)[0]) for x in grid.x.values}) == 3
    assert [label.get_text() for label in ax.child_axes[0].get_yticklabels()] == ["0", "7", "1000"]


@pytest.mark.parametrize(
    ("place", "label", "words", "length"),
    [
        ({}, "Easting (m)", "100 m", 100),
        ({"crs": None}, "x (m)", "100 m", 100),
        ({"crs": "EPSG:2236"}, "Easting (ft)", "20 m", 20 / 0.3048),
        # A degree of longitude at 60° is 55.8 km.
        (
            {"crs": 4326, "dx": 1e-4, "dy": 1e-4, "west": 5, "north": 60},
            "Longitude (°)",
            "50 m",
            50 / 55_800,
        ),
    ],
)
def test_scale_bar_is_true_and_coordinates_are_plain(place, label, words, length):
    ax = plot.anomaly_map(make_grid(gappy_noise((18, 35)), **place), ax=new_axes())
    ax.figure.canvas.draw()
    assert ax.get_xlabel() == label
    assert words in [text.get_text().strip() for text in ax.texts]
    assert np.ptp(by_gid(ax, "scale-bar")[0].get_xdata()) == pytest.approx(length, rel=0.01)
    assert by_gid(ax, "north-arrow")
    written = [float(text.get_text()) for text in ax.get_yticklabels()]
    assert written
    np.testing.assert_allclose(written, ax.get_yticks(), rtol=1e-9)


def test_one_row_is_stretched_and_says_so():
    ax = plot.anomaly_map(make_grid(gappy_noise((1, 300)), dy=10), ax=new_axes())
    assert ax.get_aspect() == 75
    assert "stretched 75×" in ax.get_xlabel()


def test_thinning_does_not_step_over_survey_lines():
    values = np.full((1700, 20), np.nan)
    values[::30] = 1
    shown = plot.anomaly_map(make_grid(values), ax=new_axes()).images[0].get_array()
    assert shown.count() == np.isfinite(values).sum()


def test_thinning_invents_no_gap_at_the_edge():
    shown = plot.anomaly_map(make_grid(np.ones((1, 1603))), ax=new_axes()).images[0].get_array()
    assert shown.count() == shown.size == 534


def test_caveness_has_a_fixed_scale_and_caves_do_not_move_the_frame():
    line, point = shapely.LineString([(0, 0), (360_050, 2_539_950)]), shapely.Point(5, 6)
    cave = shapely.GeometryCollection([shapely.MultiPoint([point]), line])
    ax = plot.caveness_map(make_grid(np.full((4, 7), 0.4)), ax=new_axes(), cave=cave)
    assert (ax.images[0].get_clim(), ax.get_xlim()) == ((0, 1), (360_000, 360_070))
    outline, dots = by_gid(ax, "cave")
    assert outline.get_path().vertices.tolist() == [[0, 0], [360_050, 2_539_950]]
    assert dots.get_xydata().tolist() == [[5, 6]]


@pytest.mark.parametrize("suffix", ["png", "svg", "pdf"])
def test_names_that_look_like_mathematics_stay_text(suffix, tmp_path):
    grid = make_grid(gappy_noise((5, 6))).rename(AWKWARD).assign_attrs(units=AWKWARD)
    validation = Validation(verdict="skill", summary="", importance={AWKWARD: [0.1, 0.2]})
    a, b, c, d = new_axes(4)
    plot.anomaly_map(grid, ax=a)
    plot.profile(grid, (360_005, 2_539_990), (360_055, 2_539_990), ax=b)
    plot.layer_response(
        Response([1, 2], [0.2, 0.4], False, [2]), ax=c, title=AWKWARD, units=AWKWARD
    )
    plot.layer_importance(validation, ax=d)
    a.figure.savefig(tmp_path / f"a.{suffix}")
    written = a.get_title(), a.child_axes[0].get_ylabel(), d.get_yticklabels()[0].get_text()
    assert {*written, b.get_title(), c.get_xlabel()} == {AWKWARD}


def test_decomposition_shows_parts_that_add_up():
    grid = make_grid(gappy_noise((12, 20)) + np.arange(20))
    panels = plot.decomposition(signal.decompose(grid), ax=new_axes(4))
    assert [ax.get_title() for ax in panels] == ["Field", "Trend", "Signal", "Noise"]
    field, *parts = (ax.images[0].get_array().filled(np.nan) for ax in panels)
    np.testing.assert_allclose(sum(parts), field, atol=1e-9)
    np.testing.assert_array_equal(field, grid)


def test_filter_response_halves_at_the_cutoff():
    ax = plot.filter_response(signal.Kernel.gaussian(60, (10, 20)), ax=new_axes())
    for line, shortest in zip(ax.lines, (20, 40), strict=False):
        assert line.get_xdata()[0] == shortest
        assert np.interp(60, *line.get_data()) == pytest.approx(0.5, abs=1e-3)


def test_profile_follows_the_line_with_its_band():
    grid = make_grid([[1, 2, 3], [4, 5, 6], [7, 8, 9.0]])[::-1]
    ends = (360_025, 2_539_950), (360_025, 2_539_990)
    ax = plot.profile(grid, *ends, half_width=grid / 10, ax=new_axes())
    assert ax.lines[0].get_xydata().tolist() == [[0, 9], [20, 6], [40, 3]]
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert (band.min(), band.max()) == pytest.approx((2.7, 9.9))
    with pytest.raises(InputError, match="misses the grid"):
        plot.profile(grid, (0, 0), (5, 5))


CURVES = [plot.roc_curves, plot.success_curve, plot.chance_histogram, plot.layer_importance]


@pytest.mark.parametrize("draw", CURVES)
def test_missing_validation_says_why(draw):
    ax = draw(Validation(verdict="too few labels", summary="Too few."), ax=new_axes())
    assert [text.get_text() for text in ax.texts] == ["Too few."]


def test_validation_curves_show_its_figures():
    validation = Validation(
        verdict="skill",
        summary="",
        auc=0.8,
        chance_auc=0.6,
        shifted_aucs=[0.4, 0.6],
        found_by_area=[0.3] * 101,
        found_by_false_alarms=[[0.2] * 101, [0.6] * 101],
        importance={"most": [0.3, 0.1], "least": [0.0, 0.1]},
    )
    roc, success, chance, importance = (draw(validation, ax=new_axes()) for draw in CURVES)
    assert roc.lines[2].get_ydata() == pytest.approx(40)
    assert success.lines[0].get_ydata() == pytest.approx(30)
    assert [line.get_xdata()[0] for line in chance.lines] == [0.6, 0.8]
    assert [label.get_text() for label in importance.get_yticklabels()] == ["least", "most"]
    assert [bar.get_width() for bar in importance.patches] == pytest.approx([0.05, 0.2])


def test_a_whole_survey_is_not_one_map():
    with pytest.raises(InputError, match="Select a layer"):
        plot.anomaly_map(xr.Dataset({"a": make_grid(np.ones((2, 3)))}), ax=new_axes())


@pytest.fixture
def files(tmp_path):
    make_grid(gappy_noise((6, 9))).rio.to_raster(tmp_path / "grid.tif")
    rows = (f"{x},{y},{x + y},{x * y}\n" for x in range(0, 50, 10) for y in range(0, 40, 10))
    (tmp_path / "table.csv").write_text("x,y,SP (mV),$counts_{$\n" + "".join(rows))
    return [tmp_path / "grid.tif", tmp_path / "table.csv"]


def test_quicklook_draws_every_band_and_column(files, tmp_path):
    quicklook(files, tmp_path / "all.svg")
    text = (tmp_path / "all.svg").read_text(encoding="utf-8")
    for words in "grid.tif", "table.csv: SP", "mV", "table.csv: $counts_{$":
        assert f"<!-- {words} -->" in text
    quicklook(files[1:], tmp_path / "one.svg", value="sp")
    assert "counts" not in (tmp_path / "one.svg").read_text(encoding="utf-8")


def test_quicklook_draws_one_line_as_a_profile(tmp_path):
    (tmp_path / "line.csv").write_text("distance,vlf\n0,1\n10,5\n20,-3\n30,2\n")
    quicklook([tmp_path / "line.csv"], tmp_path / "line.svg")
    assert "Distance (m) from 0, 0 to 30, 0" in (tmp_path / "line.svg").read_text(encoding="utf-8")


def test_quicklook_replaces_a_picture_only_when_told_to(files, tmp_path):
    out = tmp_path / "map.PNG"
    out.write_text("mine")
    with pytest.raises(InputError, match="exists"):
        quicklook(files[:1], out)
    with pytest.raises(InputError, match="no such file"):
        quicklook([tmp_path / "absent.tif"], out, overwrite=True)
    with pytest.raises(InputError, match="one of the files"):
        quicklook([out], out, overwrite=True)
    with pytest.raises(InputError, match="ends in"):
        quicklook(files, files[0], overwrite=True)
    assert out.read_text() == "mine"
    quicklook(files[:1], out, overwrite=True)
    with Image.open(out) as picture:
        assert picture.format == "PNG"


def drawn(ax, gid):
    (line,) = (line for line in ax.lines if line.get_gid() == gid)
    return line.get_xydata()


def test_caveness_is_pale_up_to_a_half():
    lightness = CAVENESS.paint(np.array([0, 0.25, 0.499, 0.7]))[:, :3].mean(axis=1)
    assert (lightness > 205).tolist() == [True, True, True, False]


def test_only_targets_worth_drilling_get_a_drill_point_and_a_depth():
    def target(rank, grade):
        x, y = 360_000 + 40 * rank, 2_539_900
        outline = shapely.MultiPolygon([shapely.Point(x, y).buffer(9)])
        return Target(
            rank=rank, x=x, y=y, peak=1, outline=outline, area_m2=1, grade=grade, depth_m=8
        )

    targets = [target(1, "clear"), target(2, "possible"), target(3, "weak")]
    grid = make_grid(np.zeros((12, 20)))
    ax = plot.caveness_map(grid, ax=Figure().add_subplot(), targets=targets)
    assert drawn(ax, "drill-points")[:, 0].tolist() == [360_040, 360_080]
    assert [text.get_text() for text in ax.texts][-3:] == ["1 (8.0 m)", "2 (8.0 m)", "3"]
    crowd = [target(rank / 10, "clear") for rank in range(1, 41)]
    ax = plot.caveness_map(grid, ax=Figure().add_subplot(), targets=crowd)
    assert len(drawn(ax, "drill-points")) == 40


def test_thin_evidence_is_stippled_and_boreholes_are_marked():
    evidence = np.ones((12, 20))
    evidence[6:, 15:] = 0.1
    holes = pd.DataFrame({"name": ["$B_1"], "x": 360_020, "y": 2_539_950, "result": "void"})
    ax = Figure().add_subplot()
    plot.caveness_map(make_grid(evidence / 4), ax=ax, evidence=make_grid(evidence), boreholes=holes)
    dots = shapely.multipoints(drawn(ax, "thin-evidence"))
    assert dots.bounds == pytest.approx((360_150, 2_539_760, 360_200, 2_539_880), abs=5)
    assert drawn(ax, "boreholes").tolist() == [[360_020, 2_539_950]]


def test_class_names_reach_the_legend():
    grid = make_grid(np.eye(4) * 2).assign_attrs(kind="nominal", class_names=("Clay", "", "Chalk"))
    bar = plot.anomaly_map(grid, ax=Figure().add_subplot()).images[0].colorbar
    assert [label.get_text() for label in bar.ax.get_yticklabels()] == ["Clay", "Chalk"]


def test_a_map_in_a_series_keeps_nothing_of_those_before_it():
    last = make_grid(np.arange(240.0).reshape(12, 20))
    before = make_grid(np.eye(12, 20))
    plain = {"contours": True, "stations": None, "cave": None, "boreholes": None}
    colours = plot.Ramp("viridis", 0, 240)
    with sheets.house_style():
        fresh, used = (MapSeries(Grid.of(last), (3, 3)) for _ in range(2))
        marked = plain | {"cave": shapely.Point(360_050, 2_539_900)}
        used.render(before, plot.Classes([0, 1], False), "A", "a", **marked)
        first, second = (
            series.render(last, colours, "B", "b", **plain) for series in (fresh, used)
        )
    np.testing.assert_array_equal(first, second)
