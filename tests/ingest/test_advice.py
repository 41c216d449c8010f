"""Each flag that a message suggests is taken from that message and followed, and must give the right data."""

import re
import shlex
from pathlib import Path

import downloads
import pytest
from downloads import text, timed, workbook, zipped
from pipes import error, sh
from pipes import table as table_of

import pmtools
from pmtools.errors import PmtoolsError

FLAG = r"(--[a-z-]+)(?: ('[^']*'|[^\s;]+))?"
SWITCHES = ("--station-from-name", "--complete", "--withdraw")


def keywords(flags):
    """What the command passes to the library for these flags."""
    found = {}
    for flag, argument in flags:
        key = flag.removeprefix("--").replace("-", "_")
        if flag in SWITCHES:
            found[key] = True
            continue
        [value] = shlex.split(argument if len(argument) == 1 else argument.rstrip(",."))
        if key in ("rename", "unit"):
            pairs = value.split(",") if value.count("=") > 1 else [value]
            found.setdefault(key, {}).update(pair.rsplit("=", 1) for pair in pairs)
        else:
            found[key] = int(value) if key == "stuck" else value
    return found


def run(paths, caplog, **flags):
    """The table or None, and all that was said."""
    caplog.clear()
    try:
        return pmtools.etl(*paths, **flags), "\n".join(caplog.messages)
    except PmtoolsError as refusal:
        return None, str(refusal)


def case(files, expected, choice=(0,), fill=None, given=None, again=False):
    """`choice` numbers the flags, of those in the message, that hold for the file. `fill` is what only the user knows.

    With `again`, a message may remain.
    """
    return files if isinstance(files, dict) else {"a.csv": files}, expected, choice, fill or {}, given or {}, again


STATIONS = timed("North,South", ["10,20", "11,21"])
BY_STATION = {"station": ["North", "North", "South", "South"], "pm25": [10, 11, 20, 21]}
DAYS = ("2022-01-01", "2022-01-02", "2022-01-03")
AUTUMN = text("time,pm25", *(f"2024-10-27 0{hour}:00,{n}" for n, hour in enumerate([0, 1, 1, 2])))
SPRING = timed("pm25", [1, 2, 3], start="2024-03-31")


def repeated(header, *kinds):
    return text(
        f"date,{header}",
        *(f"{day},{kind},{10 * k + n}" for k, kind in enumerate(kinds, 1) for n, day in enumerate(DAYS)),
    )


CASES = {
    "stations as columns": case(STATIONS, BY_STATION),
    "the same in a zip": case({"a.zip": zipped({"a.csv": STATIONS})}, BY_STATION),
    "the same beside other files": case({"a.zip": zipped({"a.csv": STATIONS, "b.csv": STATIONS})}, BY_STATION),
    "the same under an unknown name for the time": case(STATIONS.replace("time", "Czas"), BY_STATION),
    "stations named for their pollutant": case(timed("NO2 Kerb,NO2 Park", ["10,20"]), {"no2": [10, 20]}),
    "variables as columns": case(timed("Fein,Grob", ["10,20"]), {"pm25": [10]}, [1], {"COLUMN": "Fein"}),
    "variables of named stations": case(timed("site,Fein,Grob", ["A,1,2"]), {"pm25": [1]}, fill={"COLUMN": "Fein"}),
    "one unknown column": case(timed("Staub", [10, 11]), {"pm25": [10, 11]}),
    "unknown columns of pollutants": case(timed("PM10 B,NO2 kerb", ["1,2"]), {"pm10": [1], "no2": [2]}, [0, 1]),
    "a provider's unknown column": case("측정일시,측정소명,먼지\n20220101,다,5\n20220102,다,6\n", {"pm25": [5, 6]}),
    "a missed pollutant": case(timed("pm10,PM2.5 sensor's B", ["1,2"]), {"pm25": [2], "pm10": [1]}),
    "two columns of one pollutant": case(timed("pm25,PM2.5 (µg/m³)", ["1,2"]), {"pm25": [1]}),
    "levels without a pollutant": case(downloads.SINCA, {"pm25": [31, 42.5, 53.25, None]}),
    "no column of values": case(timed("site,parameter,x", ["A,pm10,4"]), {"pm10": [4]}),
    "a flag for a table that has stations": case(
        repeated("site,x", "A", "B"), {"pm25": [10, 11, 12, 20, 21, 22]}, given={"variable": "pm25"}
    ),
    "a flag for several codes": case(
        timed("parameter,value", ["F,1", "G,2"]), {"pm25": [1, None]}, [1], {"NAME": "F"}, {"variable": "pm25"}
    ),
    "another pollutant among the stations": case(
        timed("North,NO2 kerb", ["1,2"]), {"station": ["North"]}, given={"variable": "pm25"}
    ),
    "repeats of stations": case(repeated("who,pm25", 901, 902), {"station": ["901"] * 3 + ["902"] * 3}),
    "the same with nothing known": case(repeated("who,x", 901, 902), {"x": [10, 11, 12, 20, 21, 22]}, again=True),
    "the same in a long table": case(
        repeated("who,parameter,value", "A,pm25", "B,pm25"), {"pm25": [10, 11, 12, 20, 21, 22]}
    ),
    "repeats of coded pollutants": case(repeated("what,North", "F", "G"), {"pm25": [10, 11, 12]}, [1, 2]),
    "the same under a known name": case(repeated("parameter,North", "F", "G"), {"pm25": [10, 11, 12]}, [0, 1]),
    "repeats of instruments": case(repeated("site,unit no,pm25", "A,1", "A,2"), {"pm25": [15, 16, 17]}),
    "a few repeats of instruments": case(
        text("date,site,unit no,pm25", "2022-01-01,A,1,4", "2022-01-01,A,2,6", "2022-01-02,A,1,7"), {"pm25": [5, 7]}
    ),
    "statistics beside a column of pollutants": case(
        timed("parameter,daily_mean,daily_max", ["pm25,5,9"]), {"pm25": [5]}, fill={"COLUMN": "daily_mean"}
    ),
    "a long table's unknown columns, which are no stations": case(
        timed("parameter,mean_conc,n_obs", ["pm25,5,24"]), {"pm25": [5]}, fill={"COLUMN": "mean_conc"}
    ),
    "one unknown column beside the pollutants": case(timed("Punto,Compuesto,Medida", ["A,PM10,5"]), {"pm10": [5]}),
    "one station beside the pollutants": case(
        timed("note,parameter,North", ["dry,PM10,5"]), {"station": ["North"]}, [1]
    ),
    "two stations' columns of one pollutant": case(
        timed("North PM2.5,South PM2.5,South PM10", ["1,2,3"]), {"pm25": [1, 2]}, given={"rename": {"South PM10": ""}}
    ),
    "a flag whose 0 means valid": case(timed("pm25,validity", ["1,0", "2,0"]), {"pm25": [1, 2]}),
    "CO in ppm": case(timed("co", [2.445]), {"co": [2801]}, [1]),
    "repeats of hours": case(
        text("date,h,pm25", *(f"{day},{hour},{hour + 1}" for day in DAYS[:2] for hour in range(24))),
        {"pm25": [*range(1, 25)] * 2},
    ),
    "the clocks went back": case(AUTUMN, {"pm25": [0, 1, 2, 3]}, fill={"--zone": "--zone Europe/London"}),
    "the clocks did not go forward": case(SPRING, {"pm25": [1, 2, 3]}, given={"zone": "Europe/London"}),
    "nor back": case(SPRING.replace("03-31", "10-27"), {"pm25": [1, 2, 3]}, given={"zone": "Europe/London"}),
    "files that are stations": case(
        {"North.csv": timed("pm25", [10, 11]), "South.csv": timed("pm25", [20, 21])}, BY_STATION
    ),
    "files that are corrections": case({"a.csv": timed("pm25", [1]), "b.csv": timed("pm25", [2])}, {"pm25": [2]}, [1]),
    "a file without a station": case(
        {"North.csv": timed("pm25", [10, 11]), "South.csv": timed("site,pm25", ["S,20", "S,21"])}, BY_STATION
    ),
    "a row without a station": case(
        timed("site,pm25", ["A,1", ",2"]), {"station": ["A", "A"]}, fill={"--station": "--station A"}
    ),
    "days beside hours": case(
        {"a.csv": "date,site,pm25\n2024-01-01,A,1\n2024-01-02,A,2\n", "b.csv": timed("site,pm25", ["B,3", "B,5"] * 12)},
        {"pm25": [1, 2, 4]},
    ),
    "days among hours": case(downloads.MIXED_PERIODS, {"pm10": [41]}),
    "day or month first": case("date,pm25\n01/02/2024,1\n", {"time": ["2024-02-01 00:00"]}),
    "month or day first": case("date,pm25\n01/02/2024,1\n", {"time": ["2024-01-02 00:00"]}, [1]),
    "short years": case("date,pm25\n13-03-24,1\n", {"time": ["2024-03-13 00:00"]}),
    "six digits": case("date,pm25\n220713,1\n", {"time": ["2022-07-13 00:00"]}),
    "hours to 24": case("date,hour,pm25\n2024-01-01,24,1\n", {"time": ["2024-01-01 23:00"]}),
    "an unknown name for the time": case(
        "Wann,pm25\n1 Feb 2024,1\n", {"time": ["2024-02-01 00:00"]}, fill={"COLUMN": "Wann"}
    ),
    "a zone that is none": case(
        timed("pm25,timezone", ["1,local"]), {"utc_offset": [7]}, fill={"--zone": "--zone +07:00"}
    ),
    "decimals or thousands": case("time;co\n2024-01-01;1.200\n", {"co": [1200]}, [1]),
    "a word for missing": case(timed("pm25", [1, "Zero cal"]), {"pm25": [1, None]}),
    "an unknown unit": case(timed("no2 (parts/billion)", [24.45]), {"no2": [46.01]}, fill={"UNIT": "ppb"}),
    "impossible values": case(timed("pm25,pres", ["1,101.3", "2,101.2"]), {"pres": [1013, 1012]}, fill={"UNIT": "kPa"}),
    "CO without a unit": case(timed("co", [1.5, 0.4]), {"co": [1500, 400]}),
    "CO in a unit that it rules out": case(timed("CO (µg/m³)", [1.5, 0.4]), {"co": [1500, 400]}),
    "ozone in ppm": case(timed("o3", [0.02445, 0.0489, 0.02445]), {"o3": [48, 96, 48]}),
    "units that the download does not state": case(
        "name,datetime,temp,feelslike,windspeed,sealevelpressure\nTown,2024-03-14T01:00:00,18.5,18,21.6,1015\n",
        {"ws": [6], "temp": [18.5], "pres": [1015]},
    ),
    "the US index": case("date, pm25\n2024/3/1, 100\n", {"pm25": [35.4]}, again=True),
    "a sensor that is sound": case(timed("pm25", [1, *[7] * 50]), {"pm25": [1, *[7] * 50]}),
    "Thai text": case(
        timed("site,pm25", ["ดินแดง,1"]).encode("cp874"),
        {"station": ["ดินแดง"]},
        fill={"--encoding, such as utf-8,": "--encoding"},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_following_the_advice_gives_the_right_data(rows, caplog, name):
    files, expected, choice, fill, given, again = CASES[name]
    for path, content in files.items():
        Path(path).write_bytes(content.encode() if isinstance(content, str) else content)
    _, message = run(files, caplog, **given)
    assert "check the download" not in message
    for placeholder, answer in fill.items():
        message = message.replace(placeholder, answer)
    if "drop --variable" in message:
        given = {}
    suggested = re.findall(FLAG, message)

    table, message = run(files, caplog, **given, **keywords(suggested[number] for number in choice))
    assert table is not None, message
    assert {name: [row[0] for row in rows(table, name)] for name in expected} == expected
    assert again or message == ""


STORED = timed("site,pm25", ["A,10", "A,11"])
# The archive's text, then the feed's, the flag's number, what only the user knows, and the archive's values after.
FEEDS = {
    "no line end": (STORED, timed("site,pm25", ["A,10", "A,11", "A,12"]).rstrip(), 0, {}, [10, 11, 12]),
    "a code for missing": (STORED, timed("site,pm25", ["A,10", "A,-999"]), 0, {}, [10, None]),
    "a finer step": (
        timed("site,pm25", ["A,10", "A,11"] * 12),
        timed("site,pm25", ["A,20", "A,22"] * 6, 15, "2024-01-02"),
        0,
        {},
        [10, 11] * 12 + [21] * 3,
    ),
    "hours to 24": (STORED, "date,hour,site,pm25\n2024-01-01,23,A,5\n2024-01-01,24,A,6\n", 0, {}, [10, 11, 5, 6]),
    "another unit": (STORED, timed("site,pm25", ["A,0.01", "A,0.011", "A,0.012"]), 0, {"UNIT": "mg/m3"}, [10, 11, 12]),
    "no station": (STORED, timed("pm25", [10, 11, 12]), 0, {"--station in": "--station A"}, [10, 11, 12]),
    "no zone": (
        timed("site,pm25,utc_offset", ["A,10,7", "A,11,7"]),
        timed("site,pm25", ["A,10", "A,11", "A,12"]),
        0,
        {"--zone": "--zone +07:00 "},
        [10, 11, 12],
    ),
}


@pytest.mark.parametrize("name", FEEDS)
def test_following_the_advice_on_a_feed_gives_the_right_archive(caplog, name):
    stored, feed, choice, fill, expected = FEEDS[name]
    Path("a.csv").write_text(stored)
    Path("feed.csv").write_text(feed)
    pmtools.etl("a.csv").write_parquet("archive.parquet")
    _, message = run(["feed.csv"], caplog, update="archive.parquet")
    for placeholder, answer in fill.items():
        message = message.replace(placeholder, answer)
    flags = keywords([re.findall(FLAG, message)[choice]])
    table, message = run(["feed.csv"], caplog, update="archive.parquet", **flags)
    assert table is not None, message
    assert table["pm25"].to_list() == expected


@pytest.mark.parametrize(
    ("weather", "fill", "expected"),
    [
        ("time,temp\n2023-12-31T17:00Z,1\n2023-12-31T18:00Z,2\n", "--zone +07:00", [1, 2]),
        ("date,temp\n2023-12-31,1\n2024-01-01,2\n", "", [1, 1]),
        (
            "time,site,lat,lon,temp\n2024-01-01 00:00,x,0,0,1\n2024-01-01 00:00,y,9,9,2\n",
            "--stations places.csv",
            [2, None],
        ),
    ],
)
def test_following_the_advice_on_weather(caplog, weather, fill, expected):
    Path("a.csv").write_text(STORED)
    Path("w.csv").write_text(weather)
    Path("places.csv").write_text("station,lat,lon\nA,9,9\n")
    _, message = run(["a.csv"], caplog, weather="w.csv")
    flag, argument = re.findall(FLAG, message)[0]
    assert fill.startswith(flag) or not fill
    table, _ = run(["a.csv"], caplog, weather="w.csv", **keywords([fill.split() or (flag, argument)]))
    assert table["temp"].to_list() == expected


def test_sheets_are_not_named_after_their_file(caplog):
    sheets = {name: [["date", "pm25"], ["2024-01-01", level]] for name, level in (("North", 1), ("South", 2))}
    book = workbook("a.xlsx", **sheets)
    _, message = run([book], caplog)
    table, _ = run([book], caplog, **keywords(re.findall(FLAG, message)[:1]))
    assert table.select("station", "pm25").rows() == [("North", 1), ("South", 2)]


@pytest.mark.parametrize(
    ("files", "harmful"),
    [
        ([timed("site,pm25", ["A,1", "B,2", ",3"])], "--station"),
        ([timed("site,pm25", ["A,1", "B,2"]), timed("pm25", [3])], "--station-from-name"),
        ([timed("pm25", [1, 2, 3]) + timed("pm25", [7, 8, 9])], "--repeats"),
        ([repeated("who,pm25", "A", "B")], "--repeats"),
        ([timed("pm25", [1, 2, 3]) + "2024-01-01 01:00:00,5\n"], "--zone"),
        ([timed("site,x,y", ["A,1,2"])], "--variable"),
        ([timed("AQI", [50])], "--"),
        ([timed("type,North,South", ["AQI,50,60"])], "--"),
        ([timed("pm10,PM2.5 max", ["1,2"])], "--"),
    ],
)
def test_a_flag_that_would_give_wrong_data_is_not_suggested(caplog, files, harmful):
    paths = [Path(f"{number}.csv") for number in range(len(files))]
    for path, content in zip(paths, files, strict=True):
        path.write_text(content)
    assert harmful not in run(paths, caplog)[1]


def test_advice_can_be_pasted_into_a_shell():
    Path("a.csv").write_text(repeated("Mess-Stelle (Nr.),pm25", 901, 902))
    [flag] = re.findall(r"add (--rename '[^']*')", error("pmtools etl a.csv"))
    assert table_of(f"pmtools etl a.csv {flag}")["station"].unique().sort().to_list() == ["901", "902"]

    Path("b.csv").write_text(timed("pm25", [3]))
    Path("c.csv").write_text(timed("site,pm25", ["A,1", "B,2"]))
    [command] = re.findall("`(.*)`", error("pmtools etl b.csv c.csv"))
    sh(command.replace("NEW", "named.csv"))
    assert table_of("pmtools etl named.csv c.csv")["station"].to_list() == ["A", "B", "NAME"]
