"""The jobs on a network of stations, each as a pandas script.

with_pandas_network.py JOB IN OUT [OTHER]
"""

import math
import sys

import numpy as np
import pandas as pd


def fill(rows, output):
    """Each station from ten well-correlated others. With all of them, a thousand stations take hours."""
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    wide = rows.pivot(index="time", columns="station", values="pm25")
    imputer = IterativeImputer(n_nearest_features=10, skip_complete=True, keep_empty_features=True, random_state=0)
    wide[:] = imputer.fit_transform(wide)
    rows.drop(columns="pm25").join(wide.stack().rename("pm25"), on=["time", "station"]).to_parquet(output)


def places(rows, output, sites):
    """The stations' forecasts, from stdin, weighted by inverse squared distance."""
    wide = pd.read_csv(sys.stdin.buffer).pivot_table("forecast", "time", "station")
    stations = rows.groupby("station")[["lat", "lon"]].first().loc[wide.columns]
    sites = pd.read_csv(sites, index_col="station")
    north = sites[["lat"]].to_numpy() - stations["lat"].to_numpy()
    east = (sites[["lon"]].to_numpy() - stations["lon"].to_numpy()) * np.cos(np.radians(stations["lat"].mean()))
    weights = pd.DataFrame(1 / (north**2 + east**2 + 1e-9), sites.index, wide.columns).T
    (wide.fillna(0) @ weights / (wide.notna() @ weights)).stack().to_csv(output)


def station_map(rows, output):
    from matplotlib.figure import Figure

    stations = rows.groupby("station")[["lat", "lon", "pm25"]].mean()
    figure = Figure(layout="constrained")
    axes = figure.subplots()
    figure.colorbar(axes.scatter("lon", "lat", c="pm25", data=stations))
    figure.savefig(output, dpi=150)


def compare(rows, output, rival):
    """RMSE on the shared test rows, a Diebold-Mariano test, and a bootstrap of whole days."""
    keys = ["station", "time", "horizon"]
    both = rows[rows["split"] == "test"].merge(pd.read_parquet(rival)[[*keys, "forecast"]], on=keys)
    models = ["forecast_x", "forecast_y", "baseline"]
    losses = both[models].sub(both["observed"], axis=0).pow(2).dropna()
    difference = (losses["forecast_x"] - losses["forecast_y"]).groupby(both["time"]).mean().to_numpy()
    centred = difference - difference.mean()
    lags = range(1, 25)
    variance = centred @ centred + 2 * sum((1 - lag / 25) * centred[lag:] @ centred[:-lag] for lag in lags)
    p_value = math.erfc(abs(difference.sum()) / math.sqrt(2 * variance))

    days = losses.groupby(both["time"].dt.floor("D")).mean().to_numpy()
    drawn = np.sqrt(days[np.random.default_rng(0).integers(len(days), size=(2000, len(days)))].mean(axis=1))
    low, high = np.quantile(drawn - drawn[:, :1], [0.025, 0.975], axis=0)
    pd.DataFrame({"rmse": losses.mean() ** 0.5, "low": low, "high": high, "p_value": p_value}).to_csv(output)


if __name__ == "__main__":
    job, source, *others = sys.argv[1:]
    globals()[job](pd.read_parquet(source), *others)
