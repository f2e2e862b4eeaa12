"""A table gives the same readings however it was saved, or a message that names the cause."""

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, settings

from geokarst._core.errors import InputError
from geokarst.survey.readers.stations import read_stations
from geokarst.survey.readers.table_readings import table_readings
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


@pytest.mark.parametrize(
    ("encoding", "headings"),
    [
        ("utf-8", "g (µGal),T (°C),ρ (Ωm)"),
        ("utf-8-sig", "g (µGal),T (°C),ρ (Ωm)"),
        ("utf-16", "g (µGal),Высота,ρ (Ωm)"),
        ("cp1252", "g (µGal),Höhe (m),Résistivité"),
        ("cp1250", "Točka,Nadmořská výška,Měření"),
        ("cp1251", "Пикет,Высота,Значение"),
    ],
)
def test_symbols_and_accents_are_read_as_written(tmp_path, encoding, headings):
    text = f"x,y,{headings}\n" + "0,10,1.5,2.5,3.5\n" * 40
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "t.csv") == text


def test_a_start_that_ends_inside_a_letter_is_still_utf_8(tmp_path):
    (tmp_path / "t.csv").write_bytes("x,y,Высота,µGal".encode())
    assert read_text(tmp_path / "t.csv", 18) == "x,y,Высота,"


def test_bytes_that_are_no_text_are_refused(tmp_path):
    (tmp_path / "t.csv").write_bytes(np.random.default_rng(0).bytes(5000))
    with pytest.raises(InputError, match="not text in a known encoding"):
        read_text(tmp_path / "t.csv")
