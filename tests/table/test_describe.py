"""`describe` beside a plain calculation for each group."""

from datetime import datetime, timedelta
from itertools import groupby
from statistics import mean, median, stdev

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pmtools

READINGS = st.lists(st.sampled_from([None, None, 0.1, 7.0, 12.5, 300.0]), min_size=2, max_size=9)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(READINGS, min_size=1, max_size=3), st.sampled_from([[], ["month"]]))
def test_each_group_is_described_as_if_it_were_alone(stations, by):
    # A month ends after the fourth hour.
    start = datetime(2024, 1, 31, 20)
    rows = [
        (f"s{number}", start + timedelta(hours=hour), pm25, pm10)
        for number, values in enumerate(stations)
        for hour, (pm25, pm10) in enumerate(zip(values, reversed(values), strict=True))
    ]
    schema = {"station": pl.String, "time": pl.Datetime, "pm25": pl.Float64, "pm10": pl.Float64}
    table = pl.DataFrame(rows, schema, orient="row").with_columns(month=pl.col("time").dt.strftime("%Y-%m"))
    described = pmtools.describe(table.drop("month"), by=by)
    assert described.height == 2 * table.n_unique(["station", *by])

    for found in described.iter_rows(named=True):
        group = table.filter(**{key: found[key] for key in ["station", *by]})
        values = group[found["variable"]]
        times = group["time"].filter(values.is_not_null())
        known = values.drop_nulls().to_list()
        gaps = [len(list(run)) for is_missing, run in groupby(values.is_null()) if is_missing]
        assert (found["first"], found["last"]) == (times.min(), times.max())
        assert (found["n"], found["coverage"]) == (len(known), len(known) / len(values))
        assert (found["gaps"], found["longest_gap"]) == (len(gaps), max(gaps, default=0))
        assert found["std"] == pytest.approx(stdev(known) if len(known) > 1 else None)
        expected = (
            [mean(known), min(known), median(known), np.percentile(known, 95), max(known)] if known else [None] * 5
        )
        assert [found[name] for name in ("mean", "min", "median", "p95", "max")] == pytest.approx(expected)
