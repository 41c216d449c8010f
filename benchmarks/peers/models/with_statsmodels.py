"""ARIMA forecasts from every test hour. Stepping the filtered states on is far quicker than `append` and `forecast`.

with_statsmodels.py TABLE OUT COEFFICIENTS
"""

import json
import sys

import pandas as pd
from statsmodels.tsa.statespace.sarimax import SARIMAX

table, output, coefficients = sys.argv[1:]
fits = json.loads(coefficients)
parts = []
for station, rows in pd.read_parquet(table).groupby("station"):
    fit = fits[station]
    model = SARIMAX(rows["pm25"].to_numpy() - fit["intercept"], order=(len(fit["ar"]), fit["d"], len(fit["ma"])))
    test = (rows["split"] == "test").to_numpy()
    states = model.filter([*fit["ar"], *fit["ma"], 1], cov_type="none").predicted_state[:, 1:][:, test]
    for horizon in (1, 2, 3):
        forecast = (fit["intercept"] + model["design"] @ states)[0].clip(0)
        columns = {"station": station, "issued": rows["time"][test], "horizon": horizon, "peer": forecast}
        parts.append(pd.DataFrame(columns))
        states = model["transition"] @ states
pd.concat(parts).to_parquet(output, index=False)
