"""Each table job as a pandas script.

with_pandas.py JOB IN OUT
"""

import sys

import numpy as np
import pandas as pd

from benchmarks.peers.tables.us_aqi import KNOTS, POLLUTANTS


def etl(rows):
    return rows.drop_duplicates(["station", "time"], keep="last").sort_values(["station", "time"])


def daily(rows):
    angle = np.radians(rows.pop("wd"))
    rows = rows.assign(u=rows["ws"] * np.sin(angle), v=rows["ws"] * np.cos(angle))
    days = rows.groupby(["station", rows["time"].dt.floor("D")])[rows.select_dtypes("number").columns]
    means = days.mean().assign(rain=days.sum()["rain"]).where(days.count() >= 18)
    return means.assign(wd=np.degrees(np.arctan2(means.pop("u"), means.pop("v"))) % 360).reset_index()


def split(rows):
    times = np.sort(rows["time"].unique())
    return rows.assign(split=np.where(rows["time"] >= times[int(0.8 * len(times))], "test", "train"))


def lagfeat(rows):
    def features(station):
        grid = station.set_index("time")["pm25"].asfreq("h")
        made = {f"lag{lag}": grid.shift(lag) for lag in (1, 2, 3)} | {"mean": grid.rolling(24, 18).mean()}
        return station.join(pd.DataFrame(made), on="time")

    return pd.concat(features(station) for _, station in rows.groupby("station"))


def fuzzify(rows):
    from sklearn.tree import DecisionTreeClassifier

    def cut(x, y, otherwise):
        tree = DecisionTreeClassifier(criterion="entropy", max_depth=1).fit(x[:, None], y).tree_
        return tree.threshold[0] if tree.node_count > 1 else otherwise

    following = rows.groupby("station")["pm25"].shift(-1)
    classes = pd.cut(following, [-np.inf, 25, 37, 50, 90, np.inf], labels=False).where(rows["split"] == "train")
    for name in ("pm25", "pm10", "co"):
        for lower in range(4):
            pair = classes.isin([lower, lower + 1]) & rows[name].notna()
            x, y = rows.loc[pair, name].to_numpy(), classes[pair].to_numpy()
            if len(set(y)) == 2:
                middle = cut(x, y, x.mean())
                low, high = (cut(x[side], y[side], middle) for side in (x <= middle, x > middle))
                rows[f"{name}{lower}"] = np.interp(rows[name], [low, high], [0, 1])
    return rows


def describe(rows, *periods):
    """`describe()` itself loops over the groups, and takes far longer with many stations."""
    groups = rows.select_dtypes("number").drop(columns=["lat", "lon"], errors="ignore")
    groups = groups.groupby([rows["station"], *periods])
    statistics = {name: groups.agg(name) for name in ("count", "mean", "std", "min", "median", "max")}
    statistics["p95"] = groups.quantile(0.95)
    return pd.DataFrame({name: values.stack() for name, values in statistics.items()}).reset_index()


def describe_months(rows):
    return describe(rows, rows["time"].dt.month)


def aqi(rows):
    indices = {}
    for name, (hours, factor, limits) in POLLUTANTS.items():
        means = rows.groupby("station").rolling(f"{hours}h", on="time", min_periods=round(0.75 * hours))[name].mean()
        indices[name] = np.interp(means * factor, limits, KNOTS).round()
    indices = pd.DataFrame(indices)
    index = indices.max(axis=1)
    classes = pd.cut(index, KNOTS, labels=False, include_lowest=True)
    return rows.assign(aqi=index, aqi_class=classes, aqi_pollutant=indices.fillna(-1).idxmax(axis=1))


def evaluate(rows):
    rows = rows.dropna(subset=["forecast", "observed", "baseline"])
    errors = rows[["forecast", "baseline"]].sub(rows["observed"], axis=0)
    keys = [rows["model"], rows["split"], rows["horizon"]]
    scores = errors.pow(2).groupby(keys).mean().pow(0.5).join(errors.abs().groupby(keys).mean(), rsuffix="_mae")
    return scores.join(rows.groupby(keys).apply(lambda part: part["forecast"].corr(part["observed"])).rename("r"))


if __name__ == "__main__":
    job, source, output = sys.argv[1:]
    table = pd.read_parquet(source) if source.endswith("parquet") else pd.read_csv(source, parse_dates=["time"])
    result = globals()[job](table)
    result.to_parquet(output) if output.endswith("parquet") else result.to_csv(output, index=False)
