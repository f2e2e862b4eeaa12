"""A table gives the same readings however it was saved, or a message that names the cause."""

import json

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from geokarst._core.errors import InputError
from geokarst.survey.readers.stations import read_stations
from geokarst.survey.readers.table_readings import table_readings
from geokarst.survey.readers.tabular.columns import coordinates, value_columns
from geokarst.survey.readers.tabular.tables import is_table, read_table
from geokarst.survey.readers.text import read_text

seeded = settings(
    derandomize=True,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
TRUTH = np.array([[1250.5, -3.25, 7, 0.125], [12.345, np.nan, -1020.75, 4], [9, 8.5, 0, 2.75]])
X, Y = [500000, 500012.5, 500025, 500037.5], [5100040, 5100020, 5100000]
ROWS = [(x, y, float(TRUTH[i, j])) for i, y in enumerate(Y) for j, x in enumerate(X)]


def body(sep=",", number=str, blank="", rows=ROWS):
    return "".join(sep.join(number(v) if v == v else blank for v in row) + "\n" for row in rows)


def comma(value):
    return str(value).replace(".", ",")


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def save(folder, text, name="t.csv", encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([None if cell != cell else cell for cell in row])
    book.save(folder / "t.xlsx")
    return folder / "t.xlsx"


def readings_in(table, hint=None, **keys):
    return table_readings(table, keys, hint=hint).reset_index(drop=True)


def assert_truth(grid):
    np.testing.assert_array_equal(grid, TRUTH)
    assert (grid.x.values.tolist(), grid.y.values.tolist()) == (X, Y)


CLEAN = "x,y,sp\n" + body()
FORMS = {
    "clean": CLEAN,
    "tabs": "X\tY\tSP\n" + body("\t"),
    "lined-up tabs": "X\t\tY\tSP\n" + body("\t", blank="*").replace("0\t5", "0\t\t5"),
    "semicolons": "x;y;sp\n" + body(";"),
    "decimal commas": "Rechtswert;Hochwert;SP\n" + body(";", comma),
    "thousands points": "x;y;sp\n" + body(";", german),
    "thousands commas": "x,y,sp\n" + body(",", '"{:,}"'.format),
    "thousands spaces": "x;y;sp\n" + body(";", lambda v: german(v).replace(".", "\xa0")),
    "quoted decimal commas": "x,y,sp\n" + body(",", lambda v: f'"{comma(v)}"'),
    "spaces": "  X   Y   Z\n" + body("   ", blank="*"),
    "spaces, short row": body(" "),
    "spaces, decimal commas": body(" ", comma, "NaN"),
    "spaces, units": "Easting (m) Northing (m) Self potential (mV)\n" + body(" ", blank="*"),
    "no header": body(),
    "title, no header": "Site A, wet season\n\n" + body(" ", blank="*"),
    "comment header": "# SP\n# north east sp\n" + body(" ", rows=[(y, x, v) for x, y, v in ROWS]),
    "header parted otherwise": "y x sp\n" + body("\t", rows=[(y, x, v) for x, y, v in ROWS]),
    "surveyors' axes": "X (north),Y (east),sp\n" + body(rows=[(y, x, v) for x, y, v in ROWS]),
    "titles": "sep=,\nSurvey 3 of 2024,,\nOperator,7\n,,\n" + CLEAN + ",,\n\n",
    "units row": "Position,,Reading\nx,y,sp\nm,m,mV\n" + body(),
    "total row": "id,x,y,sp\n" + body(rows=[("a", *row) for row in ROWS]) + "Total,6,6,270\n",
    "hashed stations": "#,x,y,sp\n" + body(rows=[("#12", *row) for row in ROWS]),
    "joined files": "x,y,sp\n" + body(rows=ROWS[:5]) + "x,y,sp\n" + body(rows=ROWS[5:]),
    "empty columns": ",x,y,,sp,\n" + body(rows=[("", x, y, "", v, "") for x, y, v in ROWS]),
    "notes": "x,y,sp,notes\n" + body(rows=[(*row, '"wet,\nmuddy"') for row in ROWS]),
    "dummies": "x,y,sp\n" + body(blank="-9999") + "-99999,5100000,5\n1e32,1e32,6\n",
    "n/a": "x, y, sp\n" + body(", ", blank="n/a"),
    "exponents": "x,y,sp\n" + body(number="{:.8E}".format),
    "typographic minus": CLEAN.replace("-", "−"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "geosoft": "/ [03/15/2019]\n/  X  Y  DATE  MAG\n/=== === === ===\n//Flight 1\n LINE 1.1\n"
    + "Tie 9\n".join(body(" ", blank="*", rows=[(x, y, "2019/03/01", v)]) for x, y, v in ROWS),
}


@pytest.mark.parametrize("form", FORMS)
def test_saved_form_changes_nothing(tmp_path, form):
    assert_truth(read_stations(save(tmp_path, FORMS[form])))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(tmp_path, encoding):
    text = "Estación 1\r\nx;y;Höhe (m)\r\n" + body(";", comma).replace("\n", "\r\n")
    path = save(tmp_path, text, encoding=encoding)
    assert read_text(path) == text.replace("\r", "")
    assert_truth(read_stations(path, value="HÖHE"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\n" + CLEAN.replace("8.5", "8.5 mV"), r"t.csv: row 13, column 'sp': '8.5 mV'"),
        (CLEAN.replace("8.5", "8,5"), "row 11 has more than.*decimal comma"),
        ("x,y,sp\n" + body(",", comma), "row 2 has more than.*decimal comma"),
        ("x y a b\n0 0 1 2\n0 1 3\n1 0 5 6\n1 1 7 8\n", r"row 3 has fewer.*Write \*"),
        ("Station No X Y a b\n1 0 0 1 2\n2 0 1 3 4\n", "header.*does not match its 5 columns"),
        ("# northing, then easting\n0 0 1\n0 1 3\n", "header.*does not match"),
        ("x\ty\tv\n0\t0\t1,234\n0\t1\t2,345\n", "row 2.*'1,234' is ambiguous.*XLSX"),
        ("x;y;v\n0;0;987\n0;1;1.020\n", "row 3.*'1.020' is ambiguous"),
        ("x;y;v\n0.5;0;1,234\n1.5;0;2,345\n", "'1,234' is ambiguous"),
        ('x,y,v,n\n0,0,1,"\n0,1,2,"\n1,1,3,\n', "row 2 opens a quotation mark"),
        ("x,y,soil\n0,0,loam\n0,1,clay\n", 'holds words.*kind = "nominal"'),
        ("x,y,v\n", "no rows of readings"),
        pytest.param("x y v\n" + "1 " * 20_000, "row 2 is over 20,000 characters", id="wide"),
        ("", "no rows of readings"),
        ("x,y\n0,0\n0,1\n", "no readings"),
        ("x,y,v\n0,0,\n0,1,\n", "no row has both"),
        ("x,y,v\n0,0,1\n0,0,2\n", "only one station"),
        ("a,b,c\n0,0,1\n0,1,2\n", "Set x .* and y .* 'a', 'b', 'c'"),
        ("1,0,0,1\n2,0,1,2\n", "Set x .* 'column 1'"),
        ("x,y,east,north,v\n0,0,5,5,1\n0,1,5,6,2\n", "which columns are the coordinates"),
        ("x,y,a,b\n0,0,1,2\n0,1,3,4\n", "Set value to one of 'a', 'b'"),
        ("x,y,a,b\n0,0,1 mV,2\n0,1,3 mV,4\n", "Set value to one of 'a', 'b'"),
        ("line,dist,v\n1,0,1\n1,5,2\n2,10,3\n", "which columns are the coordinates"),
        ("lon,lat,v\n14,45,1\n14,451,2\n15,45,3\n", "row 3.*no place on Earth"),
        ("x,y,v\n14.001,45.001,1\n14.002,45.001,2\n", "look like degrees"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_stations(save(tmp_path, text))


def test_three_decimals_follow_the_custom_of_the_separator(tmp_path):
    for text in ("x;y;v\n0;0;1,234\n1;0;2,500\n", "x y v\n0 0 1.234\n1 0 2.500\n"):
        assert read_stations(save(tmp_path, text)).values.tolist() == [[1.234, 2.5]]


def test_text_far_down_a_long_column_names_its_row(tmp_path):
    lines = [f"{i},0,{i}.5\n" for i in range(300_000)]
    table = read_table(save(tmp_path, "x,y,v\n" + "".join(lines) + "1,1,oops\n"))
    with pytest.raises(InputError, match="row 300002, column 'v'"):
        table.numbers("v")


@pytest.mark.parametrize(
    "header",
    [
        "NORTHING,EASTING",
        "UTM_N (m),UTM_E (m)",
        "y_coord,x_coord",
        "POINT_Y,POINT_X",
        "MGA-Y,MGA-X",
        "Norte,Este",
        "Coordenada Y,Coordenada X",
        "Y UTM33N,X UTM33N",
        "GPSNorthing,GPSEasting",
    ],
)
def test_coordinates_are_found_by_name_and_not_by_order(tmp_path, header):
    x, y, crs = coordinates(read_table(save(tmp_path, f"{header}\n10,1\n20,2\n,3\n")))
    assert (x.tolist(), y.tolist(), crs) == ([1, 2], [10, 20], None)


def test_degrees_are_wgs84_unless_projected_coordinates_stand_beside_them(tmp_path):
    x, y, crs = coordinates(read_table(save(tmp_path, "Lat,Long\n45.5,14.5\n")))
    assert (x[0], y[0], crs.to_epsg()) == (14.5, 45.5, 4326)
    both = read_table(save(tmp_path, "Lat,Long,X,Y\n45.5,14.5,460000,5040000\n"))
    assert coordinates(both)[0][0] == 460000
    assert coordinates(both, x="long")[2].to_epsg() == 4326
    with pytest.raises(InputError, match="x must run east"):
        coordinates(both, x="lat", y="long")


def test_columns_are_chosen_by_name_number_or_layer_name(tmp_path):
    header = "Line,Station No,Date,x,y,Elev,SP dry [mV],SP err,Total field"
    table = read_table(save(tmp_path, f"{header}\n1,1,2024-03-01,0,0,90,5,1,48000\n"))
    assert value_columns(table) == ["Elev", "SP dry [mV]", "Total field"]
    stations = readings_in(table, hint="sp_dry")
    assert (stations.value[0], stations.attrs["units"]) == (5, "mV")
    assert readings_in(table, hint="topography").value[0] == 90
    assert readings_in(table, value="9", hint="sp_dry").value[0] == 48000
    with pytest.raises(InputError, match="Did you mean 'Total field'"):
        readings_in(table, value="totl field")


def test_one_line_needs_only_a_distance(tmp_path):
    grid = read_stations(save(tmp_path, "Line,Distance (m),Tilt\n3,0,5\n3,10,-2\n3,20,7\n"))
    assert (grid.values.tolist(), grid.x.values.tolist()) == ([[5, -2, 7]], [0, 10, 20])


def test_feet_are_converted_unless_the_crs_is_in_feet(tmp_path):
    path = save(tmp_path, "x (ft),y (ft),v\n0,0,1\n100,0,2\n")
    np.testing.assert_allclose(read_stations(path).x, [0, 30.48], atol=1e-9)
    np.testing.assert_array_equal(read_stations(path, crs="EPSG:2236").x, [0, 100])
    np.testing.assert_allclose(coordinates(read_table(path))[0], [0, 30.48])


def test_spreadsheet_with_a_cover_page_and_numbers_typed_as_text(tmp_path):
    rows = [(None, x, y, comma(v) if v < 0 else v) for x, y, v in ROWS]
    data = [["Site A"], [], [None, "Easting", "Northing", "SP"], [None, "m", "m", "mV"], *rows]
    grid = read_stations(workbook(tmp_path, cover=[["Report"]], empty=[], data=data))
    assert_truth(grid)
    assert grid.attrs["units"] == "mV"
    with pytest.raises(InputError, match=r"row 17, column 'SP \(mV\)': 'wet'"):
        read_stations(workbook(tmp_path, data=[*data, [None, 1, 2, "wet"]]))


def test_several_sheets_of_stations_need_a_choice(tmp_path):
    path = workbook(tmp_path, wet=[("x", "y", "v"), (0, 0, 1)], dry=[("x", "y", "v"), *ROWS])
    with pytest.raises(InputError, match="Set 'sheet' to one of 'wet', 'dry'"):
        read_table(path)
    assert_truth(read_stations(path, sheet="Dry"))
    assert_truth(read_stations(path, sheet=2))


def test_points_of_a_vector_file(tmp_path):
    features = [
        {
            "type": "Feature",
            "properties": {"id": 1, "sp": v if v == v else None},
            "geometry": {"type": "Point", "coordinates": [x, y, 0]},
        }
        for x, y, v in ROWS
    ]
    crs = {"type": "name", "properties": {"name": "EPSG:32633"}}
    text = json.dumps({"type": "FeatureCollection", "crs": crs, "features": features})
    grid = read_stations(save(tmp_path, text, "t.geojson"))
    assert_truth(grid)
    assert "32633" in grid.spatial_ref.attrs["crs_wkt"]


def test_grids_with_the_extension_of_a_table_are_not_tables(tmp_path):
    assert is_table(save(tmp_path, CLEAN, "t.DAT"))
    assert not is_table(save(tmp_path, "ncols 2\nnrows 1\n", "t.txt"))
    assert not is_table(save(tmp_path, "! note\n@t HEADER, GRID, 4\n", "t.dat"))


@seeded
@given(
    st.lists(st.integers(-9_000_000, 9_000_000), min_size=12, max_size=12),
    st.sampled_from([(",", str), (";", comma), (";", german), ("\t", comma), (" ", str)]),
    st.permutations(range(12)),
    st.sampled_from(["utf-8", "utf-16", "cp1252"]),
)
def test_round_trip(tmp_path, numbers, style, order, encoding):
    values = (np.array(numbers) * 10 + 3) / 1000
    rows = [(*ROWS[i][:2], float(values[i])) for i in order]
    text = style[0].join("xyv") + "\n" + body(*style, rows=rows)
    table = read_table(save(tmp_path, text, encoding=encoding))
    np.testing.assert_array_equal(np.transpose([table.numbers(name) for name in "xyv"]), rows)


@seeded
@given(st.sampled_from(["clean", "decimal commas", "geosoft", "notes"]), st.floats(0, 1))
def test_truncated_table_keeps_its_whole_rows_or_is_refused(tmp_path, form, share):
    text = FORMS[form][: int(share * len(FORMS[form]))]
    try:
        stations = readings_in(read_table(save(tmp_path, text)))
    except InputError:
        return
    # Nothing in a text file shows that its very last number was cut short.
    changed = set(zip(stations.x, stations.y, stations.value, strict=True)) - set(ROWS)
    assert len(changed) <= 1
    assert {row[:2] for row in changed} <= {row[:2] for row in ROWS}


@seeded
@given(st.sampled_from(sorted(FORMS)), st.floats(0, 1), st.text('"\0\n\t ,;#/*é$', max_size=3))
def test_garbled_table_spoils_only_its_own_row_or_is_refused(tmp_path, form, share, junk):
    # From the first reading on: a garbled comment cannot be told from a title.
    cut = int(np.interp(share, [0, 1], [FORMS[form].index("5"), len(FORMS[form])]))
    path = save(tmp_path, FORMS[form][:cut] + junk + FORMS[form][cut:])
    try:
        stations = readings_in(read_table(path))
    except InputError:
        return
    assert len(set(zip(stations.x, stations.y, stations.value, strict=True)) - set(ROWS)) <= 2


@seeded
@given(st.floats(0, 1), st.binary(max_size=4), st.booleans())
def test_damaged_spreadsheet_is_read_whole_or_refused(tmp_path, share, junk, truncate):
    path = workbook(tmp_path, data=[("x", "y", "v"), *ROWS])
    data = path.read_bytes()
    cut = int(share * len(data))
    path.write_bytes(data[:cut] + junk + (b"" if truncate else data[cut + len(junk) :]))
    try:
        grid = read_stations(path)
    except InputError:
        return
    assert_truth(grid)


def test_a_coordinate_typed_once_a_line_does_not_lose_the_line(tmp_path):
    rows = [(x, y if x == X[0] else np.nan, value) for x, y, value in ROWS]
    with pytest.raises(InputError, match="8 readings have only one coordinate, the first in row 3"):
        read_stations(save(tmp_path, "x,y,sp\n" + body(rows=rows)))


def test_readings_without_coordinates_are_counted(tmp_path):
    table = read_table(save(tmp_path, CLEAN + ",,5\n500000,,6\n"))
    assert "lack of coordinates: 2" in readings_in(table).attrs["notes"][0]


def test_channel_that_starts_after_many_blanks_is_still_seen(tmp_path):
    rows = [f"{row % 30} {row // 30} {row % 7} {'*' if row < 500 else row}" for row in range(600)]
    table = read_table(save(tmp_path, "\n".join(["/ X Y MAG VLF", *rows]), "t.xyz"))
    assert value_columns(table) == ["MAG", "VLF"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@settings(seeded, max_examples=100)
@given(st.text("µ°Ω±²àñåãö–", min_size=1, max_size=12), st.sampled_from([0, 1, 400]))
def test_symbols_and_accents_are_read_as_written(tmp_path, encoding, heading, rows):
    written = (f"x,y,{heading}\n" + "0,10°,1.5\n" * rows).encode(encoding, "ignore")
    (tmp_path / "t.csv").write_bytes(written)
    assert read_text(tmp_path / "t.csv") == written.decode(encoding)


def test_a_start_that_ends_inside_a_letter_is_still_utf_8(tmp_path):
    (tmp_path / "t.csv").write_bytes("x,y,Высота,µGal".encode())
    assert read_text(tmp_path / "t.csv", 18) == "x,y,Высота,"


def test_bytes_that_are_no_text_are_refused(tmp_path):
    (tmp_path / "t.csv").write_bytes(np.random.default_rng(0).bytes(5000))
    with pytest.raises(InputError, match="not text in a known encoding"):
        read_text(tmp_path / "t.csv")
