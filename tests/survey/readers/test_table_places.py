"""Coordinates in every usual spelling, and the options that settle an ambiguous table."""

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geokarst._core.errors import InputError
from geokarst.survey.readers.tabular.columns import coordinates, find_axes, value_columns
from geokarst.survey.readers.tabular.tables import read_table, text_table

LONGITUDE, LATITUDE = -(86 + 5 / 60 + 46.5 / 3600), 37 + 10 / 60 + 51 / 3600
EAST, NORTH = (axis.ravel() for axis in np.meshgrid(np.arange(5), np.arange(4)))


def lines(header, *columns, separator=","):
    rows = (separator.join(map(str, row)) for row in zip(*columns, strict=True))
    return "\n".join([header, *rows])


@pytest.mark.parametrize(
    "place",
    [
        "37° 10' 51\" N;86° 5' 46.5\" W",
        "37°10′51″N;86°05′46.5″W",
        "37º10’51,0”n;86º05’46,5”w",
        "N37°10'51'';W086°05'46.5''",
        "37º 10´ 51´´ N;86˚ 05´ 46.5´´ W",
        "N 37 10 51;W 86 05 46.5",
        "37 10 51;-86 05 46.5",
        "37:10:51;-86:05:46.5",
        "37-10-51N;86-05-46.5W",
        "37d10m51s;86d05m46.5sW",
        "37° 10.85' North;86° 5.775' West",
        "37.18083333N;86.09625W",
        "37.18083333°;−86.09625°",
        "3710.850N;08605.775W",
        "371051.0N;0860546.5W",
        "3710.8500;-8605.7750",
    ],
)
def test_spellings_of_one_place(place):
    x, y, crs = coordinates(text_table(f"Name;Lat;Long\nK-1;{place}\nK-2;;\n"))
    np.testing.assert_allclose([*x, *y], [LONGITUDE, LATITUDE], rtol=0, atol=1e-8)
    assert crs.to_epsg() == 4326


@pytest.mark.parametrize(
    "text",
    [
        "Name,Lat,Long\nK-1,N 37 10 51,W 86 05 46.5",
        "Name,Y,X\nK-1,37°10'51\"N,86°05'46.5\"W",
        "Lat,N/S,Lon,E/W\n3710.850,N,08605.775,W",
        "Latitude (N),Longitude (W)\n37.18083333,86.09625",
        "Lat (N/S),Long (E/W)\n37.18083333,-86.09625",
        "Lat (d m s),Long (d m s)\n37 10 51,-86 05 46.5",
        "LatN,LonW\n37.18083333,86.09625",
        "Lat (deg min sec),Long (deg min sec)\n37 10 51,-86 05 46.5",
        "North latitude,West longitude\n37.18083333,86.09625",
        "Lat,Hemisphere,Lon,Side\n37.18083333,North,86.09625,West",
        "Lat,Lon,NS,EW\n37.18083333,86.09625,N,W",
        "Lat deg,Lat min,Lat sec,Lon deg,Lon min,Lon sec\n37,10,51,-86,5,46.5",
    ],
)
def test_layouts_of_one_place(text):
    x, y, _ = coordinates(text_table(text))
    np.testing.assert_allclose([*x, *y], [LONGITUDE, LATITUDE], rtol=0, atol=1e-8)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.integers(-89 * 3600, 89 * 3600), min_size=1, max_size=5), st.booleans())
def test_the_sign_is_that_of_the_whole_angle(seconds, lettered):
    def spell(angle, letters):
        text = f"{abs(angle) // 3600}°{abs(angle) // 60 % 60}'{abs(angle) % 60}''"
        return text + letters[angle < 0] if lettered else "-" * (angle < 0) + text

    columns = ([spell(angle, letters) for angle in seconds] for letters in ("EW", "NS"))
    x, y, _ = coordinates(text_table(lines("lon,lat", *columns)))
    np.testing.assert_allclose([x, y], np.array([seconds, seconds]) / 3600)


@pytest.mark.parametrize(
    ("place", "message"),
    [
        ("86°05'W;37°10'N", "row 2.*swapped"),
        ("37°61'N;86°05'W", "row 2.*impossible minutes"),
        ("37°10'N;86°05'O", "row 2, column 'Long'.*no longitude"),
        ("371051.0;-860546.5", "row 2.*not in degrees"),
        ("371808333;-860962599", "row 2.*not in degrees"),
    ],
)
def test_wrong_angles_are_named(place, message):
    with pytest.raises(InputError, match=message):
        coordinates(text_table(f"Lat;Long;Length\n{place};3\n"))


def test_metres_under_the_headings_of_degrees_stay_metres():
    x, y, crs = coordinates(text_table("lat,lon\n5547555,653842\n5547554,653844"))
    assert (x[0], y[0], crs) == (653842, 5547555, None)


@pytest.mark.parametrize(("west", "east"), [(179.9999, -179.9999), (359.9999, 0.0001)])
def test_a_site_across_the_end_of_the_scale_stays_small(west, east):
    x, *_ = coordinates(text_table(f"lon,lat\n{west},-16.8\n{east},-16.8"))
    assert x[1] - x[0] == pytest.approx(0.0002)


@pytest.mark.parametrize(
    ("north", "reading"), [("2,540,1{}0", "-12,9"), ("2,540,1{}0", "-12"), ("540,1{}0", "-12,9")]
)
def test_thousands_in_coordinates_are_never_decimals(north, reading):
    x, y = [f"360,0{i}0" for i in EAST], [north.format(i) for i in NORTH]
    text = lines("x;y;sp", x, y, [reading] * 20, separator=";")
    with pytest.raises(InputError, match=r"[Ss]et decimal"):
        coordinates(text_table(text))
    np.testing.assert_array_equal(coordinates(text_table(text, decimal="."))[0], 360000 + 10 * EAST)


def test_minutes_or_kilometres_are_never_metres():
    text = lines("x,y", 1413.7684 + 0.0077 * EAST, 4541.4546 + 0.0054 * NORTH)
    with pytest.raises(InputError, match="cannot be metres"):
        coordinates(text_table(text))


def test_counts_that_pass_a_thousand_far_down_are_not_decimals():
    counts = ["987"] * 900 + ["1,020"] * 100
    text = lines("x;y;counts", ["0,5"] * 1000, range(1000), counts, separator=";")
    with pytest.raises(InputError, match=r"row 902.*ambiguous"):
        text_table(text).numbers("counts")
    assert text_table(text, decimal=",").numbers("counts")[-1] == 1.02


def test_stated_options_settle_the_table(tmp_path):
    text = "x,y,z\n1,2,3\n# a:b:c\n1,5:2:1.234\n2,5:3:7\n"
    table = text_table(text, separator=":", decimal=",", header_row=3)
    assert [table.numbers(name).tolist() for name in "ac"] == [[1.5, 2.5], [1234, 7]]
    assert text_table("1\t2 3\n4\t5 6", separator="Space", header_row=0).cells.shape == (2, 3)
    with pytest.raises(InputError, match=r"row 2.*does not have the decimal mark '\.'"):
        text_table("x;y\n1,5;2", decimal=".").numbers("x")
    book = openpyxl.Workbook()
    for row in [["x", "y"], [], [2023, 2024], ["1,500", 2]]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx", header_row=3, decimal=".").numbers("2023") == [1500]


@pytest.mark.parametrize(
    "options", [{"decimal": ";"}, {"separator": "ab"}, {"header_row": -1}, {"header_row": 9}]
)
def test_wrong_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        text_table("x,y\n1,2\n", **options)


def test_every_kind_of_geosoft_line_is_kept_by_name():
    kinds = ["Line 10", "Tie 10", "Base 1", "Test 2", "Trend 3", "Random 4", "Special 5"]
    for header in ("/ X Y MAG\n", ""):
        table = text_table(header + "".join(f"{k}\n 0 {i} 5\n" for i, k in enumerate(kinds)))
        assert table.text("Line").tolist() == kinds
        assert coordinates(table)[1].tolist() == list(range(7))


def test_a_latitude_correction_is_no_latitude():
    assert find_axes(text_table("Lon,Lat corr,Lat,g\n15,0.1,45,3")).y == "Lat"


def test_tilts_are_no_coordinates_but_a_local_grid_is():
    longitude, latitude = 15 + 0.00013 * EAST, 45.7 + 0.00009 * NORTH
    tilts = np.random.default_rng(0).normal(0, 3, (2, 20)).round(1)
    header = "X,Y,LonUser,LatUser,LonGPS,LatGPS,CorrGrav"
    table = text_table(lines(header, *tilts, *[longitude, latitude] * 2, EAST))
    assert (find_axes(table).x, value_columns(table)) == ("LonUser", ["CorrGrav"])
    for fixes in ((longitude, latitude), np.full((2, 20), 15)):
        table = text_table(lines("X,Y,Lon,Lat", 10 * NORTH, 10 * EAST, *fixes))
        assert find_axes(table).x == "X"


@pytest.mark.parametrize(
    "text",
    [
        "Lat (dd.mmss),Lon (ddd.mmss)\n37.1051,-86.05465",
        "Lat (dd.mmmm),Lon (dd.mmmm)\n37.1085,-86.05775",
        f"Lat (rad),Lon (rad)\n{np.radians(LATITUDE)},{np.radians(LONGITUDE)}",
        f"Lat [gon],Lon [gon]\n{LATITUDE / 0.9},{LONGITUDE / 0.9}",
        f"Lat_N,Long_W\n{LATITUDE},{-LONGITUDE}",
    ],
)
def test_heading_says_how_angles_are_written(text):
    x, y, _ = coordinates(text_table(text))
    np.testing.assert_allclose([*x, *y], [LONGITUDE, LATITUDE], rtol=0, atol=1e-8)


def test_millionths_of_a_degree_are_not_metres():
    with pytest.raises(InputError, match="is not in degrees"):
        coordinates(text_table("lat,lon,v\n37180833,-86096250,1\n37180899,-86096299,2"))


def test_pegs_of_a_local_grid_carry_their_direction():
    x, y, crs = coordinates(text_table("x,y,v\n20W,5 S,1\n0,0,2\n12.5E,100n,3\n,10N,4"))
    assert (x.tolist(), y.tolist(), crs) == ([-20, 0, 12.5], [-5, 0, 100], None)


@pytest.mark.parametrize("longitude", ["-0,30", "0,-30"])
def test_minutes_west_of_greenwich_keep_their_sign(longitude):
    x, y, _ = coordinates(text_table(f"Lat deg,Lat min,Lon deg,Lon min\n51,15,{longitude}"))
    assert (x.tolist(), y.tolist()) == ([-0.5], [51.25])


def test_unit_run_into_a_heading_is_converted():
    x, y, _ = coordinates(text_table("EastingFt,NorthingFt,v\n100,1000,1"))
    np.testing.assert_allclose([*x, *y], [30.48, 304.8])


def test_later_header_in_another_order_is_refused():
    with pytest.raises(InputError, match="row 4 puts the columns in another order"):
        text_table("/ X Y A B\n0 0 1 5\n0 5 2 6\n/ X Y B A\n5 0 7 3\n5 5 8 4\n")
