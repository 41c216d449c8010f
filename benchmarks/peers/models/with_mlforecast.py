"""mlforecast with LightGBM, one model per horizon, given every covariate's last value.

with_mlforecast.py train TABLE MODEL | latest TABLE MODEL | backtest TABLE MODEL OUT | hourly TABLE MODEL
"""

import sys

import pandas as pd
from lightgbm import LGBMRegressor
from mlforecast import MLForecast
from mlforecast.lag_transforms import RollingMean, RollingStd

from benchmarks.timing import call

HORIZONS, SCORED = 24, (1, 3, 6, 12, 24)
KEYS = ["unique_id", "ds"]


def prepared(path, split=None):
    """Gaps carried forward, and covariates moved on one step, since mlforecast's rows are target times."""
    rows = pd.read_parquet(path).rename(columns={"station": "unique_id", "time": "ds", "pm25": "y"})
    rows = rows[rows["split"] == split] if split and "split" in rows else rows
    rows = rows.drop(columns=["split", "lat", "lon"], errors="ignore").set_index("ds")
    rows = rows.groupby("unique_id").apply(lambda part: part.asfreq("h").ffill().bfill(), include_groups=False)
    covariates = rows.columns.drop("y")
    rows[covariates] = rows.groupby("unique_id")[covariates].shift()
    rows = rows.reset_index()
    return rows.assign(site=rows["unique_id"].astype("category").cat.codes)


def train(table, model):
    windows = [RollingMean(6), RollingMean(24), RollingMean(168), RollingStd(24)]
    forecaster = MLForecast(
        {"forecast": LGBMRegressor(verbose=-1)},
        freq="h",
        lags=[*range(1, 25), 48, 168],
        lag_transforms={1: windows},
        date_features=["hour", "dayofweek", "month"],
    )
    rows = prepared(table, "train")
    # fit() would give each horizon the covariates of its own target time, which are not known at the issue time.
    x, y = forecaster.preprocess(rows, static_features=["site"], max_horizon=HORIZONS, return_X_y=True)
    x, known = x[forecaster.ts.features_order_], pd.notna(y)
    samples = ((h, x[known[:, h]], y[known[:, h], h]) for h in range(HORIZONS))
    # save() reads this, which only fit() sets.
    forecaster._cs_df = None
    forecaster.fit_models(generator_factory=lambda: samples).save(model)


def issue(forecaster, rows):
    newest = rows.groupby("unique_id").tail(1).drop(columns=["y", "site"])
    ahead = pd.concat(newest.assign(ds=newest["ds"] + pd.Timedelta(hours=h)) for h in range(1, HORIZONS + 1))
    return forecaster.predict(HORIZONS, new_df=rows, X_df=ahead)


def latest(table, model):
    issue(MLForecast.load(model), prepared(table)).to_csv(sys.stdout)


def hourly(table, model):
    """Seconds per call of predict, as when it is called for each hour in turn."""
    forecaster, rows = MLForecast.load(model), prepared(table).groupby("unique_id").tail(200)
    print(call(lambda: issue(forecaster, rows), 30).seconds)


def backtest(table, model, output):
    """The forecasts that hourly calls would give, from one table of features."""
    forecaster = MLForecast.load(model)
    x = forecaster.preprocess(prepared(table), static_features=["site"])
    x = x[x["ds"] > prepared(table, "train")["ds"].max()]
    origins = pd.DataFrame({"station": x["unique_id"], "issued": x["ds"] - pd.Timedelta(hours=1)})
    models, inputs = forecaster.models_["forecast"], x[forecaster.ts.features_order_]
    made = (origins.assign(horizon=h, forecast=models[h - 1].predict(inputs)) for h in SCORED)
    pd.concat(made).to_parquet(output, index=False)


if __name__ == "__main__":
    {"train": train, "latest": latest, "hourly": hourly, "backtest": backtest}[sys.argv[1]](*sys.argv[2:])
