import struct

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from rasterio.crs import CRS

from geokarst._core.errors import InputError
from geokarst._core.grid import Grid
from geokarst._core.schema import parse
from geokarst.survey.labels.known import read_known
from geokarst.survey.labels.results import Wording
from geokarst.survey.recipe.labels import LabelsSection

WEST, SOUTH = 500_000, 5_100_000
GRID = Grid(WEST, SOUTH + 150, 5, 5, (30, 40), CRS.from_epsg(32633))
GROUND = GRID.wrap(np.full(GRID.shape, 300.0))
PLACES = [(WEST + 12 + 20 * i, SOUTH + 12 + 15 * i) for i in range(8)]
WALLS = [(40, 90), (120, 90), (120, 105), (40, 105), (40, 90)]
FRAME = [(10, 10), (190, 10), (190, 140), (10, 140), (10, 10)]
TRAVERSE = [(41, 92), (22, 61), (96, 23)]


@pytest.fixture
def known(tmp_path):
    def read(ground=GROUND, **section):
        section = parse(LabelsSection, section)
        return read_known(section, tmp_path.joinpath, GRID, ground=lambda: ground)

    return read


def table(folder, **fields):
    rows = zip(PLACES, *fields.values(), strict=False)
    lines = [",".join(map(str, [*row[1:], *row[0]])) for row in rows]
    (folder / "a.csv").write_text("\n".join([",".join([*fields, "x", "y"]), *lines]), "utf-8")
    return "a.csv"


def layer(folder, shapes, name="a.gpkg", fields=None, **options):
    fields = fields or {}
    values = [np.array(v, object if isinstance(v[0], str) else None) for v in fields.values()]
    pyogrio.raw.write(
        folder / name, shapely.to_wkb(shapes), values, list(fields),
        crs="EPSG:32633", geometry_type="Unknown", **options,
    )  # fmt: skip
    return name


def on_site(shape):
    return shapely.affinity.translate(shape, WEST, SOUTH)


def drawing(folder, *lines):
    codes = ["0", "SECTION", "2", "ENTITIES"]
    for name, points in lines:
        codes += ["0", "LWPOLYLINE", "8", name, "90", len(points)]
        codes += [code for x, y in points for code in ("10", WEST + x, "20", SOUTH + y)]
    (folder / "a.dxf").write_text("\n".join(map(str, [*codes, "0", "ENDSEC", "0", "EOF", ""])))
    return "a.dxf"


def plot(folder, *stations, origin=(WEST, SOUTH)):
    """Write one passage from rows of x, y and height, then left, up, down and right."""
    lines = []
    for x, y, *rest in stations:
        north, east, up, *sizes = (
            f"{m / 0.3048:.4f}" for m in (y + origin[1], x + origin[0], *rest)
        )
        lines.append(
            f"{'D' if lines else 'M'} {north} {east} {up} SA P {' '.join(sizes or ['-9'] * 4)}"
        )
    (folder / "a.plt").write_text("\n".join(lines))
    return "a.plt"


@pytest.mark.parametrize("as_vector", [False, True])
@pytest.mark.parametrize(
    ("heading", "void", "sound"),
    [
        ("result", "void", "sound"),
        ("cave", 1, 0),
        ("IsCave", True, False),
        ("Hit?", "Y", "N"),
        ("remarks", "Cavity", "No cavity"),
        ("type", "cave", "solid rock"),
        ("Befund", "Hohlraum", "kein Hohlraum"),
        ("label", "positive", "negative"),
        ("DN", 1, 0),
    ],
)
def test_only_the_void_rows_of_a_table_are_cave(tmp_path, known, as_vector, heading, void, sound):
    fields = {"name": list("ABCDEFGH"), heading: [void] * 3 + [sound] * 5}
    file = (
        layer(tmp_path, shapely.points(PLACES), fields=fields)
        if as_vector
        else table(tmp_path, **fields)
    )
    found = known(cave=file, no_cave=file)
    assert found.counts == {"cave": 3, "no_cave": 5}
    assert repr(heading) in found.notes[0]


@pytest.mark.parametrize(
    "fields",
    [
        {"class": [1, 1, 2, 2, 2, 2]},
        {"result": ["karst", "granite", "granite"]},
        {"log": ["void", "sound", "fractured"]},
        {"hole": ["A", "B", "C", "D"], "stanje": ["prazno", "prazno", "trdno", "trdno"]},
        {"class": [1, 2]},
        {"gridcode": [1, 2]},
        {"flooded": ["yes", "no", "no"]},
        {"type": ["cave", "limestone", "limestone"]},
        {"Name": ["BH1 void", "BH2 sound"]},
        {"notes": ["rods fell 2 m", "drilled to 20 m and no voids seen"]},
        {"void_height": [2.5, 0, 0, 1.2]},
    ],
)
def test_results_that_cannot_be_read_are_refused_by_column(tmp_path, known, fields):
    with pytest.raises(InputError, match=rf"a\.csv: column '{list(fields)[-1]}'"):
        known(cave=table(tmp_path, **fields))
    assert known(cave="a.csv", result=False).counts == {"cave": len(next(iter(fields.values())))}


def test_register_of_caves_is_all_cave_and_where_chooses_from_it(tmp_path, known):
    file = table(
        tmp_path,
        name=["Sound Hole", "Dry Pot", "No. 3 Cave", "Cave"],
        type=["Cave", "Pit", "Cave", "Pit"],
        gated=["yes", "no", "no", "no"],
        length=[0, 1, 20, 300],
    )
    assert known(cave=file).counts == {"cave": 4}
    assert known(cave=file, where={"Type": "pit", "length": [1, 20]}).counts == {"cave": 1}


def test_coded_raster_is_refused_until_its_codes_are_named(tmp_path, known):
    codes = np.zeros(GRID.shape, "uint8")
    codes[2:5, 3:9], codes[10:20, 20:24] = 1, 2
    with rasterio.open(
        tmp_path / "a.tif", "w", "GTiff", 40, 30, 1, GRID.crs, GRID.transform, "uint8"
    ) as file:
        file.write(codes, 1)
    with pytest.raises(InputError, match=r"a\.tif: it holds several codes \(1, 2\)"):
        known(cave="a.tif")
    found = known(cave="a.tif", where={"code": 1}, no_cave="a.tif", no_cave_where={"code": [2]})
    np.testing.assert_array_equal(found.labels, np.where(codes, 2.0 - codes, np.nan))


@pytest.mark.parametrize("walls", ["Walls", "0", "North passage"])
@pytest.mark.parametrize(
    ("name", "points"),
    [
        ("FRAME", FRAME),
        ("BBOX", FRAME),
        ("G-ANNO-TTLB", FRAME),
        ("Site boundary", FRAME),
        ("Surface", TRAVERSE),
        ("SurfaceLegs", TRAVERSE),
        ("North arrow", TRAVERSE),
        ("Grid", TRAVERSE),
        ("Gravity stations", TRAVERSE),
        ("Retaining wall", TRAVERSE),
        ("no_cave", TRAVERSE),
    ],
)
def test_furniture_of_a_drawing_is_left_out(tmp_path, known, walls, name, points):
    found = known(cave=drawing(tmp_path, (walls, WALLS), (name, points)))
    assert found.counts == {"cave": 48}
    assert name in found.notes[0]


def test_layer_that_could_be_anything_is_refused_until_chosen(tmp_path, known):
    file = drawing(tmp_path, ("Walls", WALLS), ("Layer7", TRAVERSE))
    with pytest.raises(InputError, match="which of its layers are cave: 'Layer7', 'Walls'"):
        known(cave=file)
    assert known(cave=file, where={"layer": "walls"}).counts == {"cave": 48}


@pytest.mark.parametrize("frame", [[FRAME], [FRAME[i : i + 2] for i in range(4)]])
def test_frame_on_the_layer_of_the_cave_is_refused(tmp_path, known, frame):
    with pytest.raises(InputError, match="23,400 m² encloses other features"):
        known(cave=drawing(tmp_path, ("0", WALLS), *(("0", side) for side in frame)))


@pytest.mark.parametrize(
    "frame",
    [
        [*FRAME[:2], (190, 60), (150, 60), (150, 140), *FRAME[3:]],
        [(max(x, 40), y) for x, y in FRAME],
        [(max(x, 55), y) for x, y in FRAME],
    ],
    ids=["bent", "touching", "cutting"],
)
def test_edge_of_the_site_is_refused_however_it_is_drawn(tmp_path, known, frame):
    with pytest.raises(InputError, match="encloses other features"):
        known(cave=drawing(tmp_path, ("0", WALLS), ("0", frame)))


@pytest.mark.parametrize(
    "fields",
    [
        {"is_surface": [False, True]},
        {"surface": ["No", "Yes"]},
        {"SURFACE": ["FALSE", "TRUE"]},
        {"duplicate": ["n", "y"]},
        {"surface": [0, -1]},
        {"type": ["passage", "surface"]},
        {"flags": ["", "SURFACE"]},
        {"Layer": ["Walls", "SurfaceLegs"]},
    ],
)
def test_line_that_a_field_puts_on_the_surface_is_left_out(tmp_path, known, fields):
    shapes = [on_site(shapely.Polygon(WALLS)), on_site(shapely.LineString(TRAVERSE))]
    assert known(cave=layer(tmp_path, shapes, fields=fields)).counts == {"cave": 48}


def test_doline_around_a_smaller_one_is_no_frame(tmp_path, known):
    dolines = shapely.buffer(shapely.points([PLACES[i] for i in (1, 1, 4, 7)]), [14, 5, 9, 9])
    assert len(known(cave=layer(tmp_path, dolines)).cave.geometries) == 4


def test_walls_around_their_centreline_are_no_frame(tmp_path, known):
    file = drawing(tmp_path, ("Walls", WALLS), ("CentreLine", [(45, 97), (115, 98)]))
    assert known(cave=file).counts == {"cave": 48}
    hall = drawing(tmp_path, ("Walls", FRAME), ("CentreLine", [(45, 97), (115, 98)]))
    assert known(cave=hall).counts == {"cave": 936}


def test_study_area_and_surface_shots_in_a_geopackage_are_left_out(tmp_path, known):
    layer(tmp_path, [on_site(shapely.Polygon(WALLS))], layer="outline")
    layer(tmp_path, [on_site(shapely.Polygon(FRAME))], layer="study_area")
    layer(
        tmp_path, [on_site(shapely.LineString(TRAVERSE))], fields={"_SURFACE": [1]}, layer="shots"
    )
    assert known(cave="a.gpkg").counts == {"cave": 48}


def test_other_themes_of_a_project_file_are_not_cave(tmp_path, known):
    layer(tmp_path, [on_site(shapely.Polygon(WALLS))], layer="Fault Chamber")
    layer(tmp_path, [on_site(shapely.LineString(TRAVERSE))], layer="faults")
    assert known(cave="a.gpkg").counts == {"cave": 48}
    bent = on_site(shapely.Polygon(FRAME) - shapely.box(100, 0, 200, 60))
    with pytest.raises(InputError, match=r"encloses other features.*Fault Chamber"):
        known(cave=layer(tmp_path, [bent], layer="red_line"))


def test_results_in_one_layer_do_not_drop_the_cave_in_another(tmp_path, known):
    layer(tmp_path, [on_site(shapely.Polygon(WALLS))], layer="outline")
    layer(tmp_path, shapely.points(PLACES[:2]), fields={"result": ["void", "sound"]}, layer="holes")
    assert known(cave="a.gpkg").counts == {"cave": 49}


def test_surveyed_widths_lie_to_the_left_and_right_of_the_leg(tmp_path, known):
    found = known(cave=plot(tmp_path, (20, 52, 290, 13, 2, 1, 2), (70, 52, 290, 13, 2, 1, 2)))
    walls = on_site(shapely.box(20, 50, 70, 65))
    inside = shapely.contains_xy(walls, GRID.x, GRID.y[:, None])
    np.testing.assert_array_equal(found.cave.cells[:, 4:14], inside[:, 4:14])
    assert found.cave.depths[["depth_m", "roof_m"]].round(2).drop_duplicates().values.tolist() == [
        [9.5, 8]
    ]


@pytest.mark.parametrize(("up", "end"), [(0, 80), (10, 100)])
def test_max_depth_cuts_a_passage_where_its_roof_passes_it(tmp_path, known, up, end):
    file = plot(tmp_path, (20.1, 52, 300, 0, up, 0, 0), (180, 52, 220, 0, up, 0, 0))
    cave = known(cave=file, max_depth=30).cave
    assert shapely.total_bounds(cave.geometries)[2] - WEST == pytest.approx(end, abs=1.5)
    assert cave.depths["roof_m"].max() <= 30


def test_max_depth_applies_to_any_file_with_heights(tmp_path, known):
    lines = [
        on_site(shapely.LineString([(11, y, z), (59, y, z)])) for y, z in [(22, 280), (72, 200)]
    ]
    assert known(cave=layer(tmp_path, lines), max_depth=30).counts == {"cave": 10}


@pytest.mark.parametrize(
    ("height", "ground", "cause"),
    [(290, None, "no elevation layer"), (0.1, GROUND, "300 m down"), (345, GROUND, "45 m above")],
)
def test_max_depth_that_cannot_apply_is_refused(tmp_path, known, height, ground, cause):
    file = plot(tmp_path, (20, 52, height), (70, 52, height))
    with pytest.raises(InputError, match=cause):
        known(ground, cave=file, max_depth=30)
    with pytest.raises(InputError, match="has no heights"):
        known(cave=drawing(tmp_path, ("Walls", WALLS)), max_depth=30)


def test_cave_in_a_local_frame_asks_for_pegs_and_follows_them(tmp_path, known):
    file = plot(tmp_path, (0, 0, 0), (47, 0, -3), origin=(0, 0))
    with pytest.raises(InputError, match=r"local frame\. Place it with pegs"):
        known(cave=file)
    cave = known(
        cave=file, pegs=[[0, 0, WEST + 22, SOUTH + 11], [50, 0, WEST + 22, SOUTH + 61]]
    ).cave
    assert np.argwhere(cave.cells.values).tolist() == [[row, 4] for row in range(18, 28)]
    assert cave.depths is None


def multipatch(folder, *strips):
    """Write a Shapefile of one triangle strip a record, as ESRI's description lays it out."""
    records, index, offset = b"", b"", 50
    for number, strip in enumerate(strips, 1):
        points = np.array(strip, float) + np.array([WEST, SOUTH, 0])
        box = struct.pack("<4d", *points[:, :2].min(axis=0), *points[:, :2].max(axis=0))
        body = struct.pack("<i", 31) + box + struct.pack("<4i", 1, len(points), 0, 0)
        body += points[:, :2].tobytes() + struct.pack("<2d", 0, 999) + points[:, 2].tobytes()
        records += struct.pack(">2i", number, len(body) // 2) + body
        index += struct.pack(">2i", offset, len(body) // 2)
        offset += 4 + len(body) // 2
    for suffix, content in [("shp", records), ("shx", index)]:
        header = struct.pack(">i20xi", 9994, 50 + len(content) // 2) + struct.pack(
            "<2i64x", 1000, 31
        )
        (folder / f"a.{suffix}").write_bytes(header + content)
    return "a.shp"


def test_multipatch_counts_by_its_plan_and_its_roof(tmp_path, known):
    def tube(south, roof):
        ring = [(south, roof), (south + 15, roof), (south + 15, roof - 9), (south, roof - 9)]
        return [(x, y, z) for y, z in [*ring, ring[0]] for x in (40, 120)]

    file = multipatch(tmp_path, tube(90, 275), tube(20, 200))
    assert known(cave=file).counts == {"cave": 96}
    assert known(cave=file, max_depth=30).counts == {"cave": 48}


def test_boreholes_in_a_drillers_words(tmp_path, known):
    file = table(
        tmp_path,
        **{
            "Hole ID": ["BH-01", "BH-02", "BH-03", "BH-04", "BH-05", "BH-06"],
            "Result": ["Void", "No void", "clay-filled cavity", "SOUND", "sound", ""],
            "Depth to void (ft)": [25, "", 40, "", "", ""],
            "Void base (m)": [11.9, "", 13.1, "", "", ""],
            "Depth to rock": [1, 2, 3, 1, 2, 3],
            "Total depth (m)": [15, 25, 18, "", 9, 2.5],
        },
    )
    found = known(boreholes=file)
    holes = found.boreholes
    assert holes["result"].tolist() == ["void", "sound", "void", "sound", "sound", ""]
    np.testing.assert_allclose(holes["void_top"][[0, 2]], [7.62, 12.192])
    np.testing.assert_array_equal(holes["depth"], [15, 25, 18, np.nan, 9, 2.5])
    # BH-05 stopped above a known void, so it could have missed one like it.
    np.testing.assert_array_equal(holes["label"], [1, 0, 1, 0, np.nan, np.nan])
    under = [found.labels.sel(x=x, y=y, method="nearest") for x, y in PLACES[:6]]
    np.testing.assert_array_equal(under, holes["label"])
    assert "'BH-05'" in found.notes[0]
    assert known(boreholes=file, max_depth=10).counts == {"cave": 1, "no_cave": 3}


@pytest.mark.parametrize("word", ["maybe", "void?", "not sound", "possible void", "clay", "2"])
def test_unknown_result_is_listed_until_the_recipe_explains_it(tmp_path, known, word):
    file = table(tmp_path, result=["void", word, "sound"])
    with pytest.raises(InputError, match=r"not known.*Write void") as error:
        known(boreholes=file)
    assert repr(word) in str(error.value)
    assert known(boreholes=file, sound=word.upper()).counts == {"cave": 1, "no_cave": 2}


@pytest.mark.parametrize(
    ("meaning", "results"),
    [
        ("void", "Cavity 7.0-11.9 m; hit; hit void; yes, at 7 m; 2 voids; water-filled cave"),
        ("sound", "void not found; solid rock, no voids; none; not hit; void-free; pas de vide"),
        ("sound", "sound to 20 m; no void to 20 m; nothing found; N; 0"),
        ("", "n.a.; n.d.; N/A; -"),
        (None, "void, no water; cavity, not filled; no rock; no hole; no large voids; No 3"),
        (None, "hit rock; hit water; 0 voids; void no 2; sound, void at 14 m"),
    ],
)
def test_a_result_means_what_a_driller_would_take_it_to(meaning, results):
    results = results.split("; ")
    assert {text: Wording().meaning(text) for text in results} == dict.fromkeys(results, meaning)


@pytest.mark.parametrize(
    ("heading", "metres"),
    [("Termination depth", 10), ("Depth (ft bgs)", 3.048), ("Final depth [m b.g.l.]", 10)],
)
def test_depth_of_a_hole_in_other_words(tmp_path, known, heading, metres):
    file = table(tmp_path, result=["sound"], dip=[-90], **{heading: [10]})
    assert known(boreholes=file).boreholes["depth"][0] == pytest.approx(metres)


def test_holes_join_a_mapped_cave_and_sound_ones_alone_give_no_labels(tmp_path, known):
    cave = drawing(tmp_path, ("Walls", WALLS))
    both = known(cave=cave, boreholes=table(tmp_path, result=["void", "sound"]))
    assert both.counts == {"cave": 49, "no_cave": 1}
    sound = known(boreholes=table(tmp_path, result=["sound", "sound"]))
    assert (sound.labels, sound.counts, len(sound.boreholes)) == (None, {"no_cave": 2}, 2)


def test_hole_that_is_logged_in_several_rows_is_one(tmp_path, known):
    rows = [
        f"A,{WEST + 9},{SOUTH + 9},{log}" for log in ("sound,,,4", "void,14,15,20", "void,6,7,")
    ]
    (tmp_path / "a.csv").write_text("\n".join(["name,x,y,result,void_top,void_base,depth", *rows]))
    assert known(boreholes="a.csv").boreholes.iloc[:, 3:].values.tolist() == [["void", 6, 7, 20, 1]]


def test_log_of_stretches_gives_each_hole_its_void_and_its_end(tmp_path, known):
    first, second = (f"{x},{y}" for x, y in PLACES[:2])
    rows = [f"A,{first},{log}" for log in ("0,7,sound", "7,9,void", "9,15,sound")]
    rows = ["hole,x,y,From (m),To (m),result", *rows, f"B,{second},0,4,sound"]
    (tmp_path / "a.csv").write_text("\n".join(rows))
    holes = known(boreholes="a.csv").boreholes[["void_top", "void_base", "depth", "label"]]
    np.testing.assert_array_equal(holes, [[7, 9, 15, 1], [np.nan, np.nan, 4, np.nan]])


def test_zeros_and_dates_are_not_depths_and_planned_holes_need_no_result(tmp_path, known):
    file = table(tmp_path, result=["void"], void_top=[0], void_base=[0], depth=[0], end=["3 May"])
    assert known(boreholes=file).boreholes[["void_top", "void_base", "depth"]].isna().all(axis=None)
    planned = known(boreholes=table(tmp_path, name=["A", "B"], result=["", ""]))
    assert (planned.labels, len(planned.boreholes)) == (None, 2)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"result": ["void"], "void_top": [293], "void_base": [290]}, "depths, not heights"),
        ({"result": ["void"], "void_top": [12], "depth": [10]}, "below the end of the hole"),
        ({"result": ["sound"], "void_top": [12]}, "is sound, but"),
        ({"result": ["void"], "Void top (m AOD)": [293]}, "heights above a datum"),
        ({"result": ["void"], "Inclination": [60]}, "'BH1' is inclined"),
        ({"depth": [12]}, "no column says what the holes found"),
    ],
)
def test_hole_that_contradicts_itself_is_refused(tmp_path, known, fields, cause):
    with pytest.raises(InputError, match=cause):
        known(boreholes=table(tmp_path, name=["BH1"], **fields))


@pytest.mark.parametrize("heading", ["Depth ft bgl", "Ft drilled", "DepthFt", "Bottom (ft)"])
def test_sound_hole_in_feet_is_as_short_as_it_was(tmp_path, known, heading):
    file = table(tmp_path, result=["void", "sound", "sound"], **{heading: [50, 10, 100]})
    holes = known(boreholes=file).boreholes
    np.testing.assert_allclose(holes["depth"][1:], [3.048, 30.48])
    np.testing.assert_array_equal(holes["label"], [1, np.nan, 0])


def test_depth_with_no_unit_beside_one_in_feet_is_refused(tmp_path, known):
    file = table(tmp_path, result=["void"], top=[5], **{"Depth (ft)": [30]})
    with pytest.raises(InputError, match="unit of 'top' is not clear"):
        known(boreholes=file)


def test_depth_with_no_unit_beside_coordinates_in_feet_is_refused(tmp_path, known):
    (tmp_path / "a.csv").write_text("x (ft),y (ft),depth,result\n1640500,16732400,30,void")
    with pytest.raises(InputError, match="coordinates are in feet"):
        known(boreholes="a.csv")


def test_log_headed_from_depth_and_to_depth(tmp_path, known):
    file = table(tmp_path, result=["void", "sound"], FromDepth=[5, 2], ToDepth=[7, 20])
    depths = known(boreholes=file).boreholes[["void_top", "void_base", "depth"]]
    np.testing.assert_array_equal(depths, [[5, 7, 7], [np.nan, np.nan, 20]])


@pytest.mark.parametrize(("heading", "angle"), [("Dip", "45 deg"), ("Dip", "−60"), ("Angle", 30)])
def test_inclined_hole_is_refused_however_its_angle_is_typed(tmp_path, known, heading, angle):
    with pytest.raises(InputError, match="is inclined"):
        known(boreholes=table(tmp_path, result=["void", "sound"], **{heading: [angle, 90]}))


@pytest.mark.parametrize("heading", ["Top (mOD)", "Top masl"])
def test_heights_are_not_taken_for_depths(tmp_path, known, heading):
    with pytest.raises(InputError, match="heights above a datum"):
        known(boreholes=table(tmp_path, result=["void"], **{heading: [95]}))


@pytest.mark.parametrize("heading", ["No void found", "Cavity not encountered"])
def test_yes_under_a_denial_is_not_taken_for_a_void(tmp_path, known, heading):
    with pytest.raises(InputError, match="says yes or no, but not of what"):
        known(cave=table(tmp_path, **{heading: ["yes", "no", "no"]}))
