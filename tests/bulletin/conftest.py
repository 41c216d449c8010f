"""Forecast tables that are written out by hand, so that the right answers can be too."""

import json
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl
import pytest
from commands import sh

ISSUED = datetime(2024, 3, 10, 6)
HOUR, DAY = timedelta(hours=1), timedelta(days=1)


class Office:
    """Publishes www/ by Thailand's standard, whose limit for PM2.5 is 37.5."""

    def daily(self, values, station="A", issued=ISSUED, target="pm25:daily", chances=None, **columns):
        """From today on."""
        midnight = issued.replace(hour=0)
        rows = pl.DataFrame({"horizon": range(len(values)), "forecast": [float(value) for value in values]})
        rows = rows.with_columns(time=midnight + pl.col("horizon") * DAY)
        if chances:
            rows = rows.with_columns(pl.Series("p_over_37.5", chances, pl.Float64))
        return self._labelled(rows, station, issued, target, columns)

    def hourly(self, values, station="A", issued=ISSUED, target="pm25", **columns):
        rows = pl.DataFrame({"horizon": range(1, len(values) + 1), "forecast": [float(value) for value in values]})
        return self._labelled(
            rows.with_columns(time=issued + pl.col("horizon") * HOUR), station, issued, target, columns
        )

    def _labelled(self, rows, station, issued, target, columns):
        columns = {"station": station, "issued": issued, "target": target, "status": "ok", "utc_offset": 7.0} | columns
        return rows.with_columns(age_hours=0.0, **{name: pl.lit(value) for name, value in columns.items()})

    def run(self, *tables, flags="-o www/", code=0, standard="th-2023"):
        rows = pl.concat(tables, how="diagonal_relaxed")
        rows.write_csv("forecasts.csv")
        now = (rows["issued"].max() + HOUR).isoformat() + f"{rows['utc_offset'][0]:+03.0f}:00"
        return sh(f"pmtools bulletin forecasts.csv --standard {standard} --now {now} {flags}", code=code)

    def read(self, name="bulletin.json"):
        text = Path("www", name).read_text(encoding="utf-8")
        return json.loads(text) if name.endswith("json") else text

    def messages(self):
        return [(each["change"], each["level"], each["date"][-2:]) for each in self.read()["messages"]]


@pytest.fixture
def office():
    return Office()
