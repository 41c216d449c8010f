"""The table jobs that SQL can do, in DuckDB.

with_duckdb.py JOB IN OUT
"""

import sys
from itertools import pairwise

import duckdb

from benchmarks.peers.tables.us_aqi import KNOTS, POLLUTANTS

job, source, output = sys.argv[1:]
lags = ", ".join(
    f"case when lag(time, {n}) over w = time - interval {n} hour then lag(pm25, {n}) over w end lag{n}"
    for n in (1, 2, 3)
)


def describe(keys):
    return f"""select {keys}, name, count(value), avg(value), stddev(value), min(value), max(value),
        quantile_cont(value, [0.5, 0.95])
        from (unpivot rows on columns(lambda c: c not in ('station', 'time', 'split', 'lat', 'lon')))
        group by all order by all"""


def aqi():
    means = []
    indices = []
    for name, (hours, factor, limits) in POLLUTANTS.items():
        window = f"over (partition by station order by time range interval {hours - 1} hour preceding)"
        mean = f"{name}_mean"
        means.append(f"if(count({name}) {window} >= {0.75 * hours}, {factor} * avg({name}) {window}, null) {mean}")
        branches = [
            f"when {mean} <= {high} then {start} + ({mean} - {low}) * {(end - start) / (high - low)}"
            for (low, high), (start, end) in zip(pairwise(limits), pairwise(KNOTS), strict=True)
        ]
        indices.append(f"case {' '.join(branches)} end")
    return f"""select columns(lambda c: c not like '%_mean'), round(greatest({", ".join(indices)})) aqi
        from (select *, {", ".join(means)} from rows) order by station, time"""


QUERIES = {
    "describe": describe("station"),
    "describe_months": describe("station, month(time)"),
    "aqi": aqi(),
    "etl": "select distinct on (station, time) * from rows order by station, time",
    "daily": """select station, time::date as day,
        case when count(columns(* exclude (station, time, split))) >= 18
            then avg(columns(* exclude (station, time, split))) end,
        degrees(atan2(avg(ws * sin(radians(wd))), avg(ws * cos(radians(wd))))) direction
        from rows group by 1, 2 order by 1, 2""",
    "split": """select * exclude split, if(time >= (select quantile_disc(distinct time, 0.8) from rows),
        'test', 'train') split from rows order by station, time""",
    "lagfeat": f"""select *, {lags}, case when count(pm25) over day >= 18 then avg(pm25) over day end mean from rows
        window w as (partition by station order by time),
            day as (partition by station order by time range interval 23 hour preceding)
        order by station, time""",
    "evaluate": """select model, split, horizon, count(*), sqrt(avg((forecast - observed) ^ 2)),
        sqrt(avg((baseline - observed) ^ 2)), avg(abs(forecast - observed)), corr(forecast, observed)
        from rows where forecast + observed + baseline is not null group by all""",
}
duckdb.sql(f"create view rows as from '{source}'; copy ({QUERIES[job]}) to '{output}'")
