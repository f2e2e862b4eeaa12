"""The times, stations, heights and errors of a table's readings."""

import datetime as dt

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geokarst._core.errors import InputError
from geokarst.survey.readers.table_readings import table_readings
from geokarst.survey.readers.tabular.details import find_column, metres, seconds
from geokarst.survey.readers.tabular.tables import read_table, text_table
from geokarst.survey.readers.tabular.times import read_times

START = dt.datetime(2025, 10, 22, 23, 14)
MOMENTS = [START + dt.timedelta(minutes=7 * step) for step in range(12)]


def times(heading, cells):
    rows = "".join(f"S{number};{cell};1.5\n" for number, cell in enumerate(cells))
    return read_times(text_table(f"Station;{heading};SP\n{rows}"))


def minutes(found):
    return ((found.values - found.values[0]) / np.timedelta64(1, "m")).tolist()


@pytest.mark.parametrize(
    ("heading", "spelling"),
    [
        ("Time", "%Y-%m-%dT%H:%M:%S.000"),
        ("Timestamp", "%Y%m%d%H%M%S"),
        ("DateTime", "%Y%m%dT%H%M%S"),
        ("Date", "%m/%d/%Y %I:%M %p"),
        ("Date/Time", "%a, %d %b %Y %H:%M"),
        ("Date;Time", "%Y/%m/%d;%H:%M:%S"),
        ("Date;Time", "%d/%m/%y;%Hh%M"),
        ("Date;Time", "%d-%b-%y;%H%M%S.0"),
        ("Date;Time", "%B %d, %Y;%H%M"),
        ("Date;GPS time", "%Y%m%d;%H.%M.%S"),
        ("Date;Time", "2025-10-22;%H:%M"),
        ("Datum;Uhrzeit", "%d.%m.%Y;%H.%M"),
        ("Year;Month;Day;Hour;Minute", "%Y;%m;%d;%H;%M"),
    ],
)
def test_spellings_of_dated_times(heading, spelling):
    found = times(heading, [moment.strftime(spelling) for moment in MOMENTS])
    np.testing.assert_array_equal(found.values, np.array(MOMENTS, "datetime64[ns]"))
    assert (found.doubt, found.utc_offset) == ("", None)


@pytest.mark.parametrize(
    ("origin", "unit"),
    [
        (dt.datetime(1970, 1, 1), 1),
        (dt.datetime(1970, 1, 1), 0.001),
        (dt.datetime(1899, 12, 30), 86400),
    ],
)
def test_unix_and_spreadsheet_numbers(origin, unit):
    found = times("Time", [(moment - origin).total_seconds() / unit for moment in MOMENTS])
    np.testing.assert_array_equal(found.values, np.array(MOMENTS, "datetime64[ns]"))


@pytest.mark.parametrize(
    ("heading", "unit"), [("Clock", 1), ("Time", 3600), ("Time", 86400), ("Time (min)", 60)]
)
def test_numbers_since_midnight(heading, unit):
    found = times(heading, [(3600 * m.hour + 60 * m.minute) / unit for m in MOMENTS])
    assert minutes(found) == list(range(0, 84, 7))
    assert "no dates" in found.doubt


def test_spreadsheet_cells_of_dates_and_times(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Station", "Date", "Time", "SP"])
    for moment in MOMENTS:
        book.active.append(["A", moment.date(), moment.time(), 1])
    book.save(tmp_path / "t.xlsx")
    found = read_times(read_table(tmp_path / "t.xlsx"))
    np.testing.assert_array_equal(found.values, np.array(MOMENTS, "datetime64[ns]"))


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(0, 1439), st.lists(st.integers(1, 150), min_size=1, max_size=25), st.booleans())
def test_a_clock_may_pass_midnight_in_either_order_of_rows(start, steps, newest_first):
    elapsed = np.cumsum([start, *steps])[:: -1 if newest_first else 1]
    found = times("Time", [f"{minute // 60 % 24}:{minute % 60:02}" for minute in elapsed])
    assert minutes(found) == (elapsed - elapsed[0]).tolist()


@pytest.mark.parametrize(
    ("clock", "hours"),
    [
        ("10 11 12 1 2 3", "10 11 12 13 14 15"),
        ("9 10 11 13 15 8 9 10 12 14", "9 10 11 13 15 32 33 34 36 38"),
        ("13 14 15 16 17 8 9 10 11 12", "13 14 15 16 17 8 9 10 11 12"),
        ("23 1 22 2 0 21", "23 25 22 26 24 21"),
        ("8 16 9 15 10 14", "8 16 9 15 10 14"),
    ],
    ids=["twelve hours", "two days", "afternoon first", "shuffled night", "shuffled day"],
)
def test_a_clock_without_dates(clock, hours):
    hours = np.array(hours.split(), int)
    found = times("Time", [f"{hour}:30" for hour in clock.split()])
    assert minutes(found) == (60 * (hours - hours[0])).tolist()


def test_day_and_month_in_doubt_keep_the_intervals():
    for dates in (["01/02/2024", "02/02/2024"], ["02/01/2024", "02/02/2024"]):
        found = times("Date;Time", [f"{dates[0]};23:00", f"{dates[1]};01:00"])
        assert minutes(found) == [0, 120]
        assert f"row 2, column 'Date': '{dates[0]}' could have the day or the month" in found.doubt


def test_stated_zone_and_a_change_to_summer_time():
    found = times("Time", ["2025-03-30T01:50+01:00", "2025-03-30T03:10+02:00"])
    assert (minutes(found), found.utc_offset) == ([0, 20], 1)


def test_one_typographic_minus_is_not_taken_for_windows_text(tmp_path):
    rows = [f"A{i},2025-10-22,{9 + i:02}:03:10,{107.25 * i}" for i in range(1, 12)]
    text = "\n".join(["Station,Date,Time,SP (mV)", "Base,2025-10-22,09:03:10,−12.5", *rows])
    (tmp_path / "t.csv").write_text(text, "utf-8")
    assert read_table(tmp_path / "t.csv").numbers("SP (mV)")[0] == -12.5


def test_blank_and_wrong_times():
    assert np.isnat(times("Time", ["10:00", "", "10:05"]).values).tolist() == [False, True, False]
    assert times("Time (s)", [60, 60]) is None
    assert times("Date", ["2025-10-22", "2025-10-23"]) is None
    for cell in ("10:75", "lunch", "2025-02-30 10:00"):
        with pytest.raises(InputError, match=f"row 3, column 'Time': '{cell}' is no date or time"):
            times("Time", ["10:00", cell, "10:05"])


def test_a_unit_alone_can_head_the_readings():
    table = text_table("stn,Clock,mV\nB,21:00,59.0\nB,21:01,58.0\n0,21:06,58.0\n")
    assert table_readings(table, {}, placed=False).attrs["units"] == "mV"


def test_details_are_found_by_name():
    header = "ID,Stn No,Line,Elev (ft),Instrument height,GPS height,SP,SP err,Counts,Live time (ms)"
    table = text_table(f"{header}\n1,0.50,L1,100,0.2,35,5,1,70,1500\n")
    found = [find_column(table, what, value="SP") for what in ("station", "line", "error")]
    assert found == ["Stn No", "Line", "SP err"]
    assert find_column(table, "error", value="Counts") is None
    assert find_column(table, "station", "id") == "ID"
    assert find_column(table, "height", value="Elev (ft)") is None
    assert metres(table, find_column(table, "height")) == pytest.approx([30.48])
    assert seconds(table, find_column(table, "per")) == [1.5]


@pytest.mark.parametrize(
    ("header", "error"), [("g,sd,z", "sd"), ("g,sd,sp", None), ("g,error (%),z", None)]
)
def test_a_bare_error_belongs_to_the_only_measurement(header, error):
    assert find_column(text_table(f"x,y,{header}\n0,0,1,2,3"), "error", value="g") == error


@pytest.mark.parametrize("separator", ",;\t ")
@pytest.mark.parametrize("names", [["A1", "Base", "A2"], ["1E2", "10E1", "2E2"], ["1", "0.5", "2"]])
def test_list_of_named_stations(separator, names):
    rows = [("Operator", 7), ("Station", "SP"), *zip(names, [1.5, 2, -3], strict=True)]
    table = text_table("".join(f"{name}{separator}{value}\n" for name, value in rows))
    assert (table.text("Station").tolist(), table.numbers("SP").tolist()) == (names, [1.5, 2, -3])


@pytest.mark.parametrize(
    ("heading", "error"), [("SD (µGal)", 0.005), ("SD (%)", 1.0), ("SD (mGal)", 5), ("SD", 5)]
)
def test_errors_take_the_units_of_the_readings(heading, error):
    table = text_table(f"x,y,g (mGal),{heading}\n0,0,-20,5\n0,5,20,5")
    readings = table_readings(table, {"value": "g", "error": heading})
    np.testing.assert_allclose(readings["error"], error)
