"""Ordinary tables, however they were saved, typed or packed."""
# ruff: noqa: E501

import gzip
from pathlib import Path

import polars as pl
import pytest
from downloads import zipped
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from pmtools.errors import DataError, PmtoolsError
from pmtools.ingest.accounting.ledger import Ledger
from pmtools.ingest.assemble import row_store
from pmtools.ingest.read import text as text_reading

CLEAN = (
    "time,station,pm25,temp,co,note\n"
    "2024-03-13 01:00,007,10.5,-2.5,1200,ok\n"
    "2024-03-13 02:00,007,,3.5,900,ok\n"
    "2024-03-13 13:00,São Paulo,12.25,4.5,800,Faë Mätä-Niçnögô\n"
)
HEADER, BODY = CLEAN.split("\n", 1)
SEMICOLONS = CLEAN.replace(",", ";")


def dated(layout):
    return CLEAN.replace("2024-03-13", layout)


VARIANTS = {
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal comma": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "thousands spaces": CLEAN.replace("1200", "1\u00a0200"),
    "minus sign": CLEAN.replace("-2.5", "−2.5"),
    "missing word": CLEAN.replace(",,", ",#N/A,"),
    "sentinel": CLEAN.replace(",,", ",9999,"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.encode("cp1252"),
    "separate accents": CLEAN.replace("ã", "a\u0303"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",007", ', "007"'),
    "names": "Date/Time,Site,PM₂.₅ (µg/m³),Temperature [°C],CO_ugm3,note\n" + BODY,
    "titles": "Air report; March\nExported,2024-04-01\nDate,last month\n\n" + CLEAN,
    "units row": f"{HEADER}\n,,µg/m³,°C,mg/m³,\n" + BODY.replace("1200", "1.2").replace("900", ".9").replace("800", ".8"),
    "empty rows": CLEAN.replace("ok\n", "ok\n\n,,,,,\n  \n"),
    "footer": CLEAN + "Total,,22.75,5.5,2900,\nSource: the city\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "header twice": CLEAN + CLEAN,
    "unsorted": "\n".join([HEADER, *BODY.splitlines()[::-1]]),
    "unnamed time": CLEAN.removeprefix("time"),
    "row numbers": "No," + HEADER + "\n" + "".join(f"{n},{line}\n" for n, line in enumerate(BODY.splitlines())),
    "derived columns": CLEAN.replace("\n", ",1\n").replace("note,1", "note,pm25:lag1h"),
    "date and time": CLEAN.replace("time,", "date,time,").replace("-13 ", "-13,"),
    "date and hour": CLEAN.replace("time,", "date,hour,").replace("-13 ", "-13,").replace(":00", "00"),
    "parts": CLEAN.replace("time,", "year,month,day,hour,").replace("2024-03-13 ", "2024,Mar,13,").replace(":00", ""),
    "twelve hours": CLEAN.replace(" 01:00", " 1:00 AM").replace(" 13:00", " 1:00 p.m."),
    "spreadsheet drift": CLEAN.replace(" 02:00", " 01:59:59.997"),
    "compact": dated("20240313").replace("13 ", "13").replace(":00", ""),
    "day first": dated("13/03/2024"),
    "month first": dated("3/13/24"),
    "dots": dated("13.03.2024"),
    "month name": dated("13-Mar-24"),
    "month name first": dated("March 13 2024"),
    "buddhist era": dated("13/3/2567"),
    "thai month": dated("13 มี.ค. 2567"),
    "serial": CLEAN.replace("2024-03-13 01:00", "45364.04167").replace("2024-03-13 02:00", "45364.08333").replace("2024-03-13 13:00", "45364.54167"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip in zip": zipped({"in.zip": zipped({"a.csv": CLEAN}), "README.txt": "Hello", "__MACOSX/._a": "x"}),
}  # fmt: skip


def test_the_clean_table(etl, rows):
    assert rows(etl(CLEAN)) == [
        ("2024-03-13 01:00", "007", 10.5, 1200, -2.5, "ok"),
        ("2024-03-13 02:00", "007", None, 900, 3.5, "ok"),
        ("2024-03-13 13:00", "São Paulo", 12.25, 800, 4.5, "Faë Mätä-Niçnögô"),
    ]


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_gives_the_clean_table_silently(etl, caplog, name):
    assert_frame_equal(etl(VARIANTS[name]), etl(CLEAN))
    assert caplog.text == ""


def test_parquet_and_json(etl):
    table = etl(CLEAN)
    table.write_parquet("a.parquet")
    for other in (Path("a.parquet"), table.write_ndjson(), table.write_json()):
        assert_frame_equal(etl(other), table)


@pytest.mark.parametrize(
    ("encoding", "station"),
    [("cp949", "장림동"), ("cp950", "仁武"), ("cp874", "ดินแดง"), ("gb18030", "奥体中心 万寿西宫")],
)
def test_east_asian_encodings(etl, caplog, encoding, station):
    text = f"time,station,pm25\n2024-01-01,{station},1\n".encode(encoding)
    assert etl(text, encoding=encoding)["station"][0] == station
    assert caplog.text == ""
    try:
        etl(text)
    except DataError as refusal:
        assert "--encoding" in str(refusal)
    else:
        assert "--encoding" in caplog.text


def test_a_guessed_encoding_stands_where_the_column_names_bear_it_out(etl, caplog):
    assert etl("날짜,측정소명,pm25\n2024-01-01,장림동,1\n".encode("cp949"))["station"][0] == "장림동"
    assert caplog.text == ""


@pytest.mark.parametrize("station", ["復興", "仁武", "古亭", "楠梓"])
def test_a_year_of_taiwans_in_big5(etl, caplog, station):
    """Nearly all of such a file is digits, which read as well in a Western encoding."""
    lines = ["日期,測站,測項," + ",".join(str(hour) for hour in range(1, 25))]
    for day in range(1, 32):
        for item, base in (("AMB_TEMP", 12), ("CH4", 1), ("CO", 0), ("PM2.5", 40)):
            values = [f"{base + (day * hour % 89) / 10:g}" for hour in range(1, 25)]
            lines.append(",".join([f"2011/1/{day}", station, item, *values]))
    text = "\r\n".join(lines) + "\r\n"
    table = etl(text.encode("cp950"))
    assert table["station"].unique().to_list() == [station]
    assert_frame_equal(table, etl(text))
    assert caplog.text == ""


@pytest.mark.parametrize("station", ["Töölö", "Łódź", "Ñuñoa", "Şişli", "Itagüí", "Đà Nẵng", "ดินแดง", "仁武", "장림동"])
def test_utf_8_is_not_taken_for_another_encoding(etl, caplog, station):
    rows = "".join(f"2024-01-{day:02},{station},{day}\n" for day in range(1, 32))
    assert etl(f"time,station,pm25\n{rows}")["station"][0] == station
    assert caplog.text == ""


def test_a_files_encoding_is_chosen_once(etl, monkeypatch):
    """The first chunk is ASCII, and the last alone would read as well in another encoding."""
    monkeypatch.setattr(text_reading, "CHUNK_BYTES", 600)
    plain = "".join(f"2024-01-01,s{n},1\n" for n in range(99))
    text = f"time,station,pm25\n{plain}2024-01-01,São Paulo é aqui,1\n{plain}2024-01-01,Ã©,1\n"
    assert {"São Paulo é aqui", "Ã©"} < set(etl(text.encode("cp1252"))["station"])


def test_thai_far_down_a_file_is_not_read_as_western_in_silence(etl, caplog):
    rows = "".join(f"2024-01-01,s{n},1\n" for n in range(99))
    etl(f"time,station,pm25\n{rows}2024-01-01,ดินแดง,1\n".encode("cp874"))
    assert "--encoding" in caplog.text


def test_a_named_encoding_is_not_second_guessed(etl):
    assert etl("time,station,pm25\n2024-01-01,Málaga,1\n", encoding="cp1252")["station"][0] == "MÃ¡laga"
    with pytest.raises(DataError, match="it is not text in utf-8"):
        etl(CLEAN.encode("cp1252"), encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (dated("01/02/2024"), "'01/02/2024 01:00' could be day-first or month-first; add --date-order"),
        (dated("24-03-13"), "could begin or end with the year"),
        ("time,pm25\n13/01/2024,1\n01/14/2024,2\n", "different orders"),
        ('time,co\n2024-01-01,"1,200"\n', "'1,200' could have decimals or thousands; add --decimal"),
        ("time;co\n2024-01-01;1.200\n", "could have decimals or thousands"),
        (CLEAN.replace("10.5", "10,5"), "line 2 has more cells than the header"),
        (CLEAN.replace("10.5", "1O.5"), "line 2: pm25 '1O.5' is not a number"),
        (CLEAN.replace("03-13 02", "02-30 02"), "line 3: '2024-02-30 02:00' is not a time"),
        (CLEAN.replace("2024-03-13 02:00", ""), "line 3: it has values but no time"),
        (CLEAN.replace("02:00,007", "02:00,"), "line 3 has no station"),
        (
            "time,pm25\n" + "".join(f"2024-03-13 {n}:00,1\n" for n in range(9)) + "2204-03-13 09:00,1\n",
            "jumps .* to 2204",
        ),
        ("date,pm25\n24/03/13,1\n24/03/14,2\n", "could begin or end with the year"),
        (dated("13/3/67"), "could be Buddhist"),
        ("time,who,pm25\n" + "".join(f"2024-01-0{1 + n // 2},{'AB'[n % 2]},{n}\n" for n in range(6)), "who=station"),
        (CLEAN.replace("temp", "PM2.5"), "'pm25' and 'PM2.5' are both pm25"),
        (CLEAN.replace("pm25", "pm25 (ppb)"), "pm25 is in 'ppb', which is no unit of it"),
        (CLEAN.replace("10.5", '"10.5'), "quote is opened and not closed"),
        ("a,b\n1,2\n", "no column of times"),
        (HEADER + "\n", "no rows"),
        (gzip.compress(CLEAN.encode())[:-9], "cannot be unpacked"),
        (b"PAR1 and then nothing", "cannot be read"),
        (zipped({"a": zipped({"b": zipped({"c": zipped({"d": CLEAN})})})}), "archives deep"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_doubt_is_named(etl, text, message):
    with pytest.raises(DataError, match=message):
        etl(text)


def test_an_archive_cannot_unpack_without_end(etl):
    with pytest.raises(DataError, match="unpacks to over 200 times its size"):
        etl(gzip.compress(gzip.compress(bytes(80 * 2**20), 1)))


def test_overrides(etl, rows):
    text = "Wann;Feinstaub;CO;Kommentar\n01/02/2024;1.200;2;a\n02/02/2024;-7;3;b\n"
    table = etl(
        {"nord_2024.csv": text},
        rename={"Wann": "time", "Feinstaub": "pm10", "Kommentar": ""},
        forced_units={"co": "mg/m3"},
        date_order="dmy",
        decimal=",",
        missing=["-7"],
        station_from_name="^([a-z]+)_",
    )
    assert rows(table) == [("2024-02-01 00:00", "nord", 1200, 2000), ("2024-02-02 00:00", "nord", None, 3000)]


def test_another_file_settles_the_order_of_dates(etl, rows):
    table = etl("date,pm25\n01/02/2024,1\n", "date,pm25\n13/02/2024,2\n")
    assert rows(table) == [("2024-02-01 00:00", 1), ("2024-02-13 00:00", 2)]


def test_layouts(etl, rows):
    expected = [("2024-01-01 00:00", "A", 1), ("2024-01-01 00:00", "B", 2)]
    assert rows(etl("date,site,pollutant,value\n2024-01-01,A,PM2.5,1\n2024-01-01,B,PM2.5,2\n")) == expected
    assert rows(etl("date,A,B\n2024-01-01,1,2\n", variable="pm25")) == expected
    hours = ",".join(f"H{hour:02}" for hour in range(24))
    table = etl({"pm10.csv": f"date,{hours}\n2024-01-01,{','.join(map(str, range(24)))}\n"})
    assert table["pm10"].to_list() == table["time"].dt.hour().to_list() == list(range(24))


def test_nitric_oxide_is_not_a_row_number(etl):
    assert etl("time,NO\n2024-01-01,1\n2024-01-02,2\n")["no"].to_list() == [1, 2]
    assert etl("time,No\n2024-01-01,1.5\n2024-01-02,2\n")["no"].to_list() == [1.5, 2]


def test_one_hour_of_many_stations_still_has_row_numbers(etl):
    assert "no" not in etl("No,time,station,pm25\n7,2024-01-01,A,1\n7,2024-01-01,B,1\n").columns


def test_an_index_or_a_maximum_keeps_its_own_name(etl):
    assert etl("time,pm10,PM2.5 (AQI)\n2024-01-01,1,2\n").columns == ["time", "pm10", "PM2.5 (AQI)"]


def test_a_folder_skips_what_is_no_table_and_says_so(etl, caplog):
    Path("raw").mkdir()
    for name, text in {"a.csv": CLEAN, "prices.csv": "Date,Open\n2020-01-01,3\n", "notes.md": "x"}.items():
        Path("raw", name).write_text(text, encoding="utf-8")
    assert_frame_equal(etl(Path("raw")), etl(CLEAN))
    assert "skipped raw/prices.csv" in caplog.text


def test_batches_give_the_same_table(etl, monkeypatch):
    lines = [
        f'{1 + hour // 24:02}/01/2024 {hour % 24}:00,s{station},{(hour * station) % 17},"a\nb"\n'
        for hour in range(24 * 14, -1, -1)
        for station in range(5)
    ]
    text = "time,station,pm25,note\n" + "".join(lines)
    whole, days = etl(text), etl(text, every="1d")
    monkeypatch.setattr(text_reading, "CHUNK_BYTES", 9000)
    monkeypatch.setattr(row_store, "BATCH_ROWS", 500)
    assert_frame_equal(etl(text), whole)
    assert_frame_equal(etl(text, every="1d"), days)


CELLS = [
    *("time", "date", "hour", "year", "month", "day", "station", "pm25", "wd", "CO (ppm)", "value", "parameter", "lat"),
    *("unit", "split", "timezone", "utc_offset", "_file", "*", "", '"', "NA", "1", "24", "-1", "1,5", "1e999", "9" * 25),
    *("2024-01-01", "2024-01-01 24:00", "2024-01-01T03:00Z", "13/01/2024", "0001-01-01", "9999-12-31", "NNE", "é\0"),
]  # fmt: skip


def survives(etl, data, **keys):
    ledger = Ledger()
    try:
        table = etl(data, ledger=ledger, **keys)
    except PmtoolsError:
        return
    assert ledger.unaccounted == 0
    keys = table.select(pl.col("^(station|time)$"))
    assert len(table) and not keys.is_duplicated().any() and not table["time"].has_nulls()


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from(CELLS[:20]), max_size=4),
    st.lists(st.lists(st.sampled_from(CELLS), min_size=1, max_size=5), max_size=4),
    st.sampled_from([{}, {"every": "1d"}, {"zone": "Europe/Paris"}, {"feed": True}, {"variable": "pm25"}]),
)
def test_any_cells_give_a_table_or_our_own_error(etl, names, lines, keys):
    rows = [["time", *names], *(["2024-01-01 01:00", *line][len(line) % 3 == 0 :][: len(names) + 1] for line in lines)]
    survives(etl, "".join(",".join(row) + "\n" for row in rows), **keys)


@settings(max_examples=150)
@given(st.sampled_from(list(VARIANTS)), st.integers(0, 200), st.integers(0, 20), st.binary(max_size=4))
def test_any_damage_gives_a_table_or_our_own_error(etl, name, start, length, patch):
    data = VARIANTS[name].encode() if isinstance(VARIANTS[name], str) else VARIANTS[name]
    survives(etl, data[:start] + patch + data[start + length :])
