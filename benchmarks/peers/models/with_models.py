"""One-step models in scikit-learn, XGBoost and statsforecast, from a table to a saved model and back.

with_models.py train MODEL TABLE SAVED | predict MODEL TABLE SAVED OUT
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd


def estimator(name, rows):
    """As near to pmtools' defaults as the library allows."""
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    if name == "mlr":
        from sklearn.linear_model import LinearRegression

        return LinearRegression()
    if name == "rf":
        from sklearn.ensemble import RandomForestRegressor

        return RandomForestRegressor(
            100, min_samples_leaf=5, max_features=0.5, max_samples=min(rows, 20_000), n_jobs=-1
        )
    if name == "xgb":
        from xgboost import XGBRegressor

        return XGBRegressor(n_estimators=300, learning_rate=0.05)
    if name == "svr":
        from sklearn.svm import SVR

        return make_pipeline(StandardScaler(), SVR())
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    if name == "ann":
        return make_pipeline(StandardScaler(), MLPRegressor(hidden_layer_sizes=(64, 32), early_stopping=True))
    return make_pipeline(StandardScaler(), OneVsRestClassifier(MLPClassifier((6, 3), "logistic")))


def main(action, name, table, saved, output=None):
    rows = pd.read_parquet(table)
    x = rows.select_dtypes("number").drop(columns=["lat", "lon"], errors="ignore")
    if action == "predict":
        test = rows["split"] == "test"
        forecast = pickle.loads(Path(saved).read_bytes()).predict(x.ffill().bfill()[test])
        rows.loc[test, ["station", "time"]].assign(forecast=forecast).to_parquet(output)
        return
    training = rows["split"] == "train"
    if name in ("arima", "tes"):
        from statsforecast import StatsForecast
        from statsforecast.models import AutoARIMA, HoltWinters

        series = rows[training].assign(y=rows["pm25"].ffill().bfill())[["station", "time", "y"]]
        model = AutoARIMA(max_p=2, max_q=2, max_d=1, seasonal=False) if name == "arima" else HoltWinters(24)
        StatsForecast([model], "h", n_jobs=-1).fit(series, id_col="station", time_col="time").save(saved)
        return
    y = rows.groupby("station")["pm25"].shift(-1)
    usable = training & y.notna() & x.notna().all(axis=1)
    y = np.searchsorted([25, 37, 50, 90], y[usable]) if name == "ann-ovr" else y[usable]
    Path(saved).write_bytes(pickle.dumps(estimator(name, len(y)).fit(x[usable], y)))


if __name__ == "__main__":
    main(*sys.argv[1:])
