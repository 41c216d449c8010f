"""Replay a month through examples/cron/, one run each morning, and count its warnings beside the bad days.

    python -m benchmarks.trust.replay_office medellin.parquet 2025-03 --standard co-2017 --limit 37
    python -m benchmarks.trust.replay_office thailand.parquet 2024-03 --standard th-2023 --limit 37.5 --data daily

The models learn from what came before the month. Each run stops the replay if its page, data, feed and CAP messages
disagree. A bad day is one on which some station of an area passed the limit, by `pmtools aqi`.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
from datetime import date, datetime, timedelta
from pathlib import Path
from xml.etree import ElementTree

import polars as pl

import pmtools
from benchmarks.timing import ROOT

EXAMPLE = ROOT / "examples" / "cron"
NAMESPACES = {"atom": "http://www.w3.org/2005/Atom", "cap": "urn:oasis:names:tc:emergency:cap:1.2"}
CERTAINTIES = {"Likely": "warning", "Possible": "watch", "Unlikely": None}


def check_site(www: Path) -> dict:
    """The bulletin, once the other files are found to say the same."""
    bulletin = json.loads((www / "bulletin.json").read_bytes())
    today = bulletin["updated"][:10]
    in_data = {(area["region"], day["date"]): day["level"] for area in bulletin["areas"] for day in area["days"]}

    messages = {message["id"]: message for message in bulletin["messages"]}
    in_feed = {}
    for entry in reversed(ElementTree.parse(www / "feed.atom").findall("atom:entry[atom:category]", NAMESPACES)):
        alert = ElementTree.parse(www / entry.find("atom:link", NAMESPACES).get("href"))
        level = CERTAINTIES[alert.findtext(".//cap:certainty", namespaces=NAMESPACES)]
        assert entry.find("atom:category", NAMESPACES).get("term") == (level or "all_clear")
        region = messages[alert.findtext("cap:identifier", namespaces=NAMESPACES)]["region"]
        in_feed[region, alert.findtext(".//cap:onset", namespaces=NAMESPACES)[:10]] = level
    assert all(in_feed.get(key) == level for key, level in in_data.items()), today

    lead = (www / "index.html").read_text(encoding="utf-8").partition("<section>")[2].partition("</section>")[0]
    days = [day for area in bulletin["areas"] for day in area["days"]]
    assert re.findall(r'"level (\w+)"', lead) == [day["level"] for day in days if day["level"]], today
    assert re.findall(r'"badge c(\d+)', lead) == [str(day["worst"]["aqi_class"]) for day in days], today
    for day in days:
        if bulletin["classes"][day["worst"]["aqi_class"] - 1]["is_over_limit"]:
            assert day["level"], today
    return bulletin


def bad_days(observations: pl.DataFrame, standard: str, bulletin: dict) -> set[tuple[str | None, str]]:
    first_over = next(each["aqi_class"] for each in bulletin["classes"] if each["is_over_limit"])
    rated = pmtools.aqi(observations.select("time", "station", "pm25"), standard, averaging="day")
    region_of = {station["station"]: station["region"] for station in bulletin["stations"]}
    bad = rated.filter(pl.col("aqi_class") >= first_over).select("station", pl.col("time").dt.date()).unique()
    return {(region_of.get(station), str(day)) for station, day in bad.iter_rows()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("observations", type=Path)
    parser.add_argument("month", type=lambda text: date.fromisoformat(f"{text}-01"))
    parser.add_argument("--standard", required=True)
    parser.add_argument("--limit", required=True)
    parser.add_argument("--data", default="hourly", choices=("hourly", "daily"))
    parser.add_argument("--at", default="07:20", help="the time of each morning's run")
    arguments = parser.parse_args()
    observations = pl.read_parquet(arguments.observations)
    days = [arguments.month + timedelta(days=number) for number in range(31)]
    days = [day for day in days if day.month == arguments.month.month]
    settings = {"STANDARD": arguments.standard, "LIMITS": f"pm25={arguments.limit}", "DATA": arguments.data}
    settings |= {"TITLE": arguments.observations.stem, "LANGUAGES": "en"}

    with tempfile.TemporaryDirectory() as scratch:
        office = Path(shutil.copytree(EXAMPLE, Path(scratch, "office")))

        def run(script: str, now: str = "") -> int:
            return subprocess.run([office / script], env={**os.environ, **settings, "NOW": now}).returncode

        def store(rows: pl.DataFrame) -> None:
            rows.write_parquet(office / "rows.parquet")
            subprocess.run(["pmtools", "etl", "rows.parquet", "--update", "archive/"], cwd=office, check=True)

        start = datetime.combine(days[0], datetime.min.time())
        store(observations.filter(pl.col("time") < start))
        run("retrain.sh")
        # `--now` hides what had not been measured by then.
        store(observations.filter(pl.col("time").is_between(start, start + timedelta(days=36))))
        messages = {}
        exits = []
        for day in days:
            exits.append(run("publish.sh", f"{day}T{arguments.at}"))
            bulletin = check_site(office / "www")
            messages |= {message["id"]: message for message in bulletin["messages"]}
        run("verify.sh")
        print(pl.read_csv(office / "scores.csv").write_csv())

    in_month = {str(day) for day in days}
    ever_bad = bad_days(observations, arguments.standard, bulletin)
    bad = {key for key in ever_bad if key[1] in in_month}
    print(f"exit 3 on {exits.count(3)} of {len(exits)} mornings; {len(bad)} bad days")
    for name, levels in (("warning", ["warning"]), ("watch or warning", ["watch", "warning"])):
        warned = {(each["region"], each["date"]) for each in messages.values() if each["level"] in levels}
        warned = {key for key in warned if key[1] in in_month}
        print(f"{name}: {len(warned)} days, of which {len(warned & bad)} were bad")
    days_after = {(region, str(date.fromisoformat(day) + timedelta(days=1))) for region, day in ever_bad}
    by_persistence = {key for key in days_after if key[1] in in_month}
    print(f"the day after a bad one: {len(by_persistence)} days, of which {len(by_persistence & bad)} were bad")


if __name__ == "__main__":
    main()
