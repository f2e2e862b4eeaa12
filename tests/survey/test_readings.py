"""A layer's readings: several files, positions, pegs, chosen rows and excluded ground."""

import json

import numpy as np
import pandas as pd
import pytest
from conftest import gappy_noise, make_grid, write_site
from hypothesis import given
from hypothesis import strategies as st

import geokarst as gk
from geokarst import InputError
from geokarst.survey.pegs import Pegs


def lattice(columns=6, rows=5, **more):
    x, y = (axis.ravel() for axis in np.meshgrid(10.0 * np.arange(columns), 10.0 * np.arange(rows)))
    return pd.DataFrame({"x": x, "y": y, "value": 1 + x / 10 + y / 100, **more})


def site_of(folder, lines, top=""):
    return gk.open_site(write_site(folder, {"em": (None, lines)}, top))


@pytest.mark.parametrize("path", ['"day*.csv"', '["day9.csv", "DAY10.CSV", "day9.csv"]'])
def test_several_days_are_one_layer(tmp_path, path):
    table = lattice()
    table[:12].to_csv(tmp_path / "day9.csv", index=False)
    table[12:].to_csv(tmp_path / "DAY10.CSV", index=False, sep=";", decimal=",")
    em = site_of(tmp_path, f"path = {path}").survey["em"]
    np.testing.assert_allclose(em, (1 + em.y / 100 + em.x / 10))


def test_files_in_different_units_are_refused(tmp_path):
    for name, units in ("a", "mV"), ("b", "V"):
        lattice().rename(columns={"value": f"sp ({units})"}).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    with pytest.raises(InputError, match=r"a\.csv and b\.csv differ in their units \(mV, V\)"):
        gk.read_readings(tmp_path / "*.csv")


def test_a_dump_that_repeats_the_day_before_counts_once(tmp_path):
    table = lattice(time=pd.date_range("2025-03-14 09:00", periods=30, freq="min"))
    table[:10].to_csv(tmp_path / "1.csv", index=False)
    table.to_csv(tmp_path / "2.csv", index=False)
    assert gk.read_readings(tmp_path / "?.csv")["value"].tolist() == table["value"].tolist()


def test_positions_are_joined_by_name_however_it_is_spelled(tmp_path):
    (tmp_path / "g.csv").write_text("station,reading\n0.50,1\nb1,2\n00.5,3\n-2,4\n")
    (tmp_path / "pegs.csv").write_text(
        "Peg;E;N;Height (ft)\n0,5;10;20;100\nB1;30;40;200\n-2,0;5;6;0\n"
    )
    readings = gk.read_readings(tmp_path / "g.csv", positions=tmp_path / "pegs.csv")
    assert readings["station"].tolist() == ["0.5", "B1", "0.5", "-2"]
    assert readings["x"].tolist() == [10, 30, 10, 5]
    np.testing.assert_allclose(readings["height"], [30.48, 60.96, 30.48, 0])


@pytest.mark.parametrize(
    ("pegs", "message"),
    [
        ("1,0,0\n", "no place for stations 2, C7"),
        ("1,0,0\n2,1,1\n2,1,5\n", "more than one .* station 2"),
    ],
)
def test_a_station_without_one_position_is_named(tmp_path, pegs, message):
    (tmp_path / "g.csv").write_text("station,reading\n1,1\n2,2\nc7,3\n")
    (tmp_path / "pegs.csv").write_text("station,x,y\n" + pegs)
    with pytest.raises(InputError, match=message):
        gk.read_readings(tmp_path / "g.csv", positions=tmp_path / "pegs.csv")


def test_station_numbers_that_restart_on_each_line_are_not_repeats(tmp_path):
    table = lattice().assign(line=lambda t: t.y / 10, station=lambda t: t.x)
    table[["line", "station", "value"]].to_csv(tmp_path / "g.csv", index=False)
    table.drop(columns="value").to_csv(tmp_path / "pegs.csv", index=False)
    readings = gk.read_readings(tmp_path / "g.csv", positions=tmp_path / "pegs.csv")
    assert readings["station"].is_unique
    np.testing.assert_array_equal(readings[["x", "y", "value"]], table[["x", "y", "value"]])


def test_where_keeps_rows_and_names_a_value_that_no_row_has(tmp_path):
    table = lattice(Quality=["Good", "bad", " fair"] * 10)
    table.to_csv(tmp_path / "em.csv", index=False)
    kept = gk.read_readings(tmp_path / "em.csv", where={"quality": ["good", "fair"]})
    assert kept["value"].tolist() == table["value"][table["Quality"] != "bad"].tolist()
    with pytest.raises(InputError, match=r"no row has 'god' in 'Quality'. It holds 'Good'"):
        gk.read_readings(tmp_path / "em.csv", where={"quality": "god"})


def test_text_classes_keep_their_names_from_one_survey_to_the_next(tmp_path):
    lattice().assign(value=["Shale", "limestone", "shale"] * 10).to_csv(
        tmp_path / "em.csv", index=False
    )
    site = site_of(tmp_path, 'path = "em.csv"\nkind = "nominal"')
    assert site.settings["em"].class_names == ("limestone", "Shale")
    assert site.survey["em"][0].to_numpy().tolist() == [1, 0, 1, 1, 0, 1]
    trained = {"em": gk.LayerSettings(class_names=("dolomite", "shale"))}
    again = gk.processing.process(site.survey, trained).site
    assert again.settings["em"].class_names == ("dolomite", "shale", "limestone")
    assert again.survey["em"][0].to_numpy().tolist() == [1, 2, 1, 1, 2, 1]


@given(st.floats(0, 360), st.floats(-1e6, 1e6))
def test_pegs_recover_any_rotation_and_shift(degrees, shift):
    def on_map(local):
        return local * np.exp(1j * np.radians(degrees)) + complex(shift, 5e6)

    rows = [(p.real, p.imag, on_map(p).real, on_map(p).imag) for p in (0j, 100 + 0j, 20 + 80j)]
    x, y = Pegs.of(rows, None).place(37.0, -12.0)
    assert abs(complex(x, y) - on_map(37 - 12j)) < 1e-6


def test_pegs_place_tables_and_grids_but_not_what_is_on_the_map_already(tmp_path):
    top = "crs = 32617\npegs = [[0, 0, 360000, 2540000], [100, 0, 360000, 2540100]]"
    lattice().to_csv(tmp_path / "local.csv", index=False)
    lattice().assign(x=lambda t: 360_000 - lattice().y, y=lambda t: 2_540_000 + lattice().x).to_csv(
        tmp_path / "mapped.csv", index=False
    )
    grid = make_grid(np.zeros((5, 6)), 10, 10, -5, 45, crs=None)
    layers = {
        "a": (None, 'path = "local.csv"'),
        "b": (None, 'path = "mapped.csv"'),
        "c": grid + 1 + grid.y / 100 + grid.x / 10,
    }
    survey = gk.open_survey(write_site(tmp_path, layers, top))
    assert survey["b"].shape == (6, 5)
    for name in "ac":
        np.testing.assert_allclose(survey[name], survey["b"], atol=1e-6)


@pytest.mark.parametrize(
    ("pegs", "message"),
    [
        ("[0, 0, 5000, 5000], [100, 0, 5102, 5000]", "100 m apart in the local frame and 102 m"),
        ("[0, 0, 5000, 5000], [90, 0, 5000, 5090], [0, 50, 5050, 5000]", "mirror image"),
    ],
)
def test_pegs_that_do_not_fit_are_refused(tmp_path, pegs, message):
    lattice().to_csv(tmp_path / "em.csv", index=False)
    with pytest.raises(InputError, match=message):
        site_of(tmp_path, 'path = "em.csv"', f"pegs = [{pegs}]")


@pytest.mark.parametrize("source", ["table", "grid"])
def test_excluded_ground_is_blank_in_that_layer_alone(tmp_path, source):
    fence = {"type": "LineString", "coordinates": [[21, -20], [21, 90]]}
    (tmp_path / "fence.geojson").write_text(json.dumps(fence))
    grid = make_grid(gappy_noise((5, 6), gaps=0), 10, 10, -5, 45, crs=None)
    grid.to_dataframe("em").reset_index().to_csv(tmp_path / "em.csv", index=False)
    lines = 'exclude = "fence.geojson"\nexclude_buffer = 9.5'
    em = (None, f'path = "em.csv"\n{lines}') if source == "table" else (grid, lines)
    site = gk.open_site(write_site(tmp_path, {"em": em, "other": grid}))
    assert site.survey["em"].notnull().all("y").to_numpy().tolist() == [1, 1, 0, 0, 1, 1]
    assert site.survey["other"].notnull().all()
    if source == "table":
        assert set(site.readings["em"]["x"]) == {0, 10, 40, 50}
        assert (site.reductions["em"]["rejected"] == "on excluded ground").sum() == 10


def test_excluded_readings_do_not_level_lines_where_only_the_base_has_a_name(tmp_path):
    station, line = np.mgrid[:20, :8].reshape(2, -1)
    by_the_fence = (line == 3) & (station < 14)
    columns = {"x": 5 * station, "y": 10 * line, "line": line}
    columns["station"] = np.where(station + line == 0, "B1", "")
    pd.DataFrame(columns | {"em": 20 + 50 * by_the_fence}).to_csv(tmp_path / "em.csv", index=False)
    fence = {"type": "LineString", "coordinates": [[0, 30], [65, 30]]}
    (tmp_path / "fence.geojson").write_text(json.dumps(fence))
    keys = 'path = "em.csv"\nlevel = true\nexclude = "fence.geojson"\nexclude_buffer = 2'
    site = gk.open_site(write_site(tmp_path, {"em": (None, keys)}))
    np.testing.assert_allclose(site.readings["em"]["value"], 20, atol=1e-6)


def test_height_is_a_column_for_a_table_and_metres_for_a_continuation(tmp_path):
    lattice(top=7.0).to_csv(tmp_path / "em.csv", index=False)
    layers = {
        "em": (None, 'path = "em.csv"\nvalue = "value"\nheight = 4\nper = 2'),
        "up": (None, 'derive = "upward"\nfrom = "em"\nheight = 5'),
    }
    site = gk.open_site(write_site(tmp_path, layers))
    assert site.settings["up"].derivation.height == 5
    assert (site.readings["em"]["height"] == 7).all()
    assert site.survey["em"].min() == 0.5


def test_a_pattern_that_takes_in_the_positions_does_not_read_their_heights(tmp_path):
    (tmp_path / "day1.csv").write_text("station,reading\n1,7\n2,8\n")
    (tmp_path / "pegs.csv").write_text("station,x,y,height\n1,0,0,300\n2,5,0,301\n")
    readings = gk.read_readings(tmp_path / "*.csv", positions=tmp_path / "pegs.csv")
    assert readings["value"].tolist() == [7, 8]


def test_an_accent_is_one_letter_however_it_is_stored(tmp_path):
    (tmp_path / "g.csv").write_text("station,reading\nc\u030c1,7\n", encoding="utf-8")
    (tmp_path / "pegs.csv").write_text("station,x,y\n\u010c1,4,5\n", encoding="utf-8")
    assert gk.read_readings(tmp_path / "g.csv", positions=tmp_path / "pegs.csv")["x"][0] == 4


def test_a_base_that_opens_and_closes_one_loop_needs_no_position(tmp_path):
    (tmp_path / "g.csv").write_text("station,reading\nB,1\n1,7\n2,8\nB,2\n")
    (tmp_path / "pegs.csv").write_text("station,x,y\n1,0,0\n2,5,0\n")
    readings = gk.read_readings(tmp_path / "g.csv", positions=tmp_path / "pegs.csv")
    assert readings["x"].isna().tolist() == [True, False, False, True]


@pytest.mark.parametrize(
    "rows", ['9,1.5\n"9,000",2.5', "9;1,5\n9.000;2,5", "9;1,5\n9 000;2,5", "9,1.5\n9000.000,2.5"]
)
def test_a_thousands_mark_does_not_turn_station_9000_into_9(tmp_path, rows):
    (tmp_path / "g.csv").write_text(f"station{rows[1]}reading\n{rows}\n")
    (tmp_path / "pegs.csv").write_text("station,x,y\n9,0,0\n9000,5,0\n")
    readings = gk.read_readings(tmp_path / "g.csv", positions=tmp_path / "pegs.csv")
    assert readings["x"].tolist() == [0, 5]


@pytest.mark.parametrize(
    ("own", "pegged", "metres"),
    [("HI (cm)", "note", 0.21), ("note", "Meter height (cm)", 0.3), ("note", "HI (cm)", None)],
)
def test_the_gravimeters_height_is_read_but_not_the_surveyors(tmp_path, own, pegged, metres):
    (tmp_path / "g.csv").write_text(f"station,reading,{own}\n1,7,21\n2,8,22\n")
    (tmp_path / "pegs.csv").write_text(f"station,x,y,z,{pegged}\n1,0,0,9,30\n2,5,0,8,31\n")
    readings = gk.read_readings(
        tmp_path / "g.csv", positions=tmp_path / "pegs.csv", value="reading"
    )
    assert readings.iloc[0].get("instrument_height") == pytest.approx(metres)


def test_names_are_not_put_in_order_by_the_alphabet(tmp_path):
    lattice().assign(value=["low", "medium", "high"] * 10).to_csv(tmp_path / "em.csv", index=False)
    with pytest.raises(InputError, match="names, which have no order"):
        site_of(tmp_path, 'path = "em.csv"\nkind = "ordinal"')


def read(folder, text, **keys):
    (folder / "t.csv").write_text(text)
    return gk.read_readings(folder / "t.csv", **keys)


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize(("axes", "crs"), [("x (ft),y (ft)", None), ("x,y", 2246)])
def test_heights_beside_feet_need_a_unit(tmp_path, axes, crs, apart):
    def reduced(heading):
        pegs = tmp_path / "pegs.csv"
        pegs.write_text(f"station,{axes},{heading}\nA,0,0,0\nB,30,0,10\n")
        text = f"station,{axes},{heading},g (mGal)\nA,0,0,0,5\nB,30,0,10,5\n"
        readings = read(tmp_path, text, value="g", crs=crs, positions=pegs if apart else None)
        return gk.reduce.height(readings)["free_air_correction"].diff().iloc[1]

    assert reduced("height (ft)") == pytest.approx(0.3086 * 3.048)
    assert reduced("height (m)") == pytest.approx(0.3086 * 10)
    with pytest.raises(InputError, match="in feet, so the unit of 'height' is not clear"):
        reduced("height")


def test_unclear_heights_stop_only_what_needs_them(tmp_path):
    table = lattice().rename(columns={"x": "x (ft)", "y": "y (ft)"})
    table["elevation"] = np.random.default_rng(0).uniform(0, 30, 30)
    table["g (mGal)"] = -0.21 * 0.3048 * table["elevation"]
    table.to_csv(tmp_path / "t.csv", index=False)
    site = site_of(tmp_path, 'path = "t.csv"')
    assert "height" not in site.readings["em"]
    assert "'elevation' is not used" in str(site.audit.notes)
    with pytest.raises(InputError, match=r"falls by 0\.21 mGal for each metre"):
        site_of(tmp_path, 'path = "t.csv"\nvalue = "g"\nmethod = "gravity"')
    dem = 'path = "t.csv"\nvalue = "elevation"\nkind = "elevation"\n'
    slope = '[layers.slope]\nderive = "slope"\nfrom = "em"'
    with pytest.raises(InputError, match="units of 'm' or 'ft'"):
        site_of(tmp_path, dem + slope)
    assert "slope" in site_of(tmp_path, f'{dem}units = "ft"\n{slope}').survey


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_a_station_named_with_a_hash_is_not_dropped(tmp_path, separator):
    def values(*names):
        rows = [f"{name},{10 * row},0,{row}.5" for row, name in enumerate(names)]
        text = "\n".join(["#Day 2", "station,x,y,sp", *rows]).replace(",", separator)
        return read(tmp_path, text)["value"].tolist()

    assert values("#A1", "#A2", "#B1") == values("A1", '"#A2"', "B1") == [0.5, 1.5, 2.5]
    assert values("A1", "# A2", "B1") == [0.5, 2.5]
    for names in ("#A2", "A1", "B1"), ("1", "2", "#A2"):
        with pytest.raises(InputError, match="may be a comment, or station '#A2'"):
            values(*names)


@pytest.mark.parametrize("heading", ["Station", "Line", "ID", "Time", "Error", ""])
def test_numbers_that_are_no_readings_are_mapped_only_if_named(tmp_path, heading):
    text = f"{heading},x,y\n1,0,0\n2,10,0\n3,0,10\n"
    with pytest.raises(InputError, match="it has no readings"):
        read(tmp_path, text)
    assert read(tmp_path, text, value=1)["value"].tolist() == [1, 2, 3]


@pytest.mark.parametrize("keys", [{}, {"x": "Easting", "y": "Northing"}])
def test_an_empty_coordinate_is_named(tmp_path, keys):
    with pytest.raises(InputError, match="no row has coordinates in column 'Easting'"):
        read(tmp_path, "Easting,Northing,sp,em\n,0,1,5\n,10,2,6\n,20,3,7\n", **keys)


@pytest.mark.parametrize("key", ["x", "y", "height", "station", "time", "line", "error", "per"])
def test_a_column_that_an_instrument_cannot_follow_is_refused(tmp_path, key):
    text = "/Station\tDate\tTime\tCorrGrav\tLatUser\tLonUser\n"
    text += "A\t2024-05-14\t08:10:00\t4100.125\t45.7\t14.2\n"
    assert read(tmp_path, text)["value"].tolist() == [4100.125]
    with pytest.raises(InputError, match=f"CG-6 file, whose columns are fixed, so '{key}' does"):
        read(tmp_path, text, **{key: "LatUser"})


@pytest.mark.parametrize("shift", [0, 3, 5000])
def test_rows_added_to_a_sites_readings_are_refused(tmp_path, shift):
    lattice().to_csv(tmp_path / "t.csv", index=False)
    site = site_of(tmp_path, 'path = "t.csv"')
    gk.processing.process(site)
    held = site.readings["em"]
    site.readings["em"] = pd.concat([held, held[:1].assign(x=held["x"][0] + shift)])
    with pytest.raises(InputError, match="readings was edited"):
        gk.processing.process(site)
    site.readings.update(em=held, more=held)
    with pytest.raises(InputError, match=r"'more': site\.readings was edited"):
        gk.processing.process(site)
