"""An office's four lines, from an empty folder to a forecast. Every reading is made up."""

import math
from datetime import datetime
from pathlib import Path

import polars as pl
from commands import sh


def with_daily_waves(reply):
    """The made-up Air4Thai has no PM10. Waves are easy to learn, so both targets beat persistence."""
    for station in reply.body["stations"]:
        for row in station["data"]:
            wave = math.sin(datetime.fromisoformat(row["DATETIMEDATA"]).hour * math.pi / 12)
            row.update(PM25=round(40 + 10 * wave, 1), PM10=round(90 + 20 * wave, 1))
        station["data"] = station["data"][-16 * 24 :]
    return reply


def test_from_two_downloads_to_one_table_of_both_targets(services):
    services.script("History", with_daily_waves)
    Path("stations.csv").write_text("station,lat,lon\n35t,18.84,98.97\n")
    sh("pmtools fetch observations stations.csv --update archive/")
    sh("pmtools fetch guidance stations.csv --update guidance/")
    trained = sh(
        "pmtools train auto --target pm25,pm10 --horizon 1..72 --guidance guidance/ archive/ --unless-worse "
        "-o hourly.model --effort quick"
    )
    sh("pmtools predict hourly.model archive/ --guidance guidance/ --latest -o hourly.csv")

    warnings = trained.stderr.splitlines()
    assert len(set(warnings)) == len(warnings)
    forecasts = pl.read_csv("hourly.csv")
    assert forecasts.select("target", "horizon").rows() == [
        (target, horizon) for target in ("pm25", "pm10") for horizon in range(1, 73)
    ]
    assert forecasts["status"].is_in(["ok", "degraded"]).all()
    assert forecasts.filter(target="pm25")["forecast"].is_between(25, 55).all()
    assert forecasts.filter(target="pm10")["forecast"].is_between(60, 120).all()
