"""The strongest peer found: a LightGBM model for each horizon, which learns the change from the last value.

with_lightgbm.py TABLE OUT [GUIDANCE]
"""

import sys

import lightgbm
import numpy as np
import pandas as pd

LEAVES = {1: 63, 3: 63, 6: 31, 12: 15, 24: 15, 36: 15}
NOT_COVARIATES = ["time", "station", "split", "pm25", "lat", "lon", "utc_offset"]

table, output, *guidance_file = sys.argv[1:]


def with_wind_components(frame):
    if "wd" not in frame:
        return frame
    direction = np.radians(frame.pop("wd"))
    return frame.assign(wd_sin=np.sin(direction), wd_cos=np.cos(direction))


def wide(name):
    return rows.pivot(index="time", columns="station", values=name).asfreq("h").astype("float32")


def at_every_station(by_time):
    return np.repeat(np.asarray(by_time, "float32"), level.shape[1])


def hourly_guidance(path):
    """A row for each hour of each period, with the one that overrules the others last."""
    periods = with_wind_components(pd.read_parquet(path)).sort_values(["issued", "hours"], ascending=[True, False])
    hours = periods.loc[periods.index.repeat(periods.pop("hours"))]
    hours["time"] += pd.to_timedelta(hours.groupby(level=0).cumcount(), "h")
    hours["station"] = level.columns.get_indexer(hours["station"])
    return hours


def known_ahead(guidance, lead):
    """For each issue hour and station, the newest guidance for `lead` hours later."""
    is_issued = guidance["issued"] <= guidance["time"] - pd.Timedelta(hours=lead - 1)
    newest = guidance[is_issued].drop(columns="issued").groupby(["time", "station"]).last()
    wanted = pd.MultiIndex.from_product([level.index + pd.Timedelta(hours=lead), range(level.shape[1])])
    return newest.reindex(wanted).to_numpy("float32")


def guidance_inputs(by_lead, horizon):
    """Each variable at the target's hour, and its means over the last 6 and 12 hours before it and since the issue."""
    known = np.ma.masked_invalid([values for lead, values in by_lead.items() if lead <= horizon])
    return [known[-count:].mean(axis=0).filled(np.nan) for count in (1, 2, 4, len(known))]


rows = with_wind_components(pd.read_parquet(table))
level = wide("pm25")
network = level.mean(axis=1)
inputs = [level, level.rsub(network, axis=0)]
for lag in (1, 2, 3, 6, 12, 23):
    inputs += [level.diff(lag), at_every_station(network.diff(lag))]
for name in rows.columns.difference(NOT_COVARIATES):
    values = wide(name)
    inputs += [values, *(values.diff(lag) for lag in (1, 3, 24)), at_every_station(values.mean(axis=1))]
station = np.tile(np.arange(level.shape[1], dtype="float32"), len(level))
inputs += [at_every_station(level.index.hour), at_every_station(level.index.month), station]
past = np.column_stack([np.asarray(each).ravel() for each in inputs])

issued = level.index.repeat(level.shape[1])
now = level.to_numpy().ravel()
cut = rows.loc[rows["split"] == "test", "time"].min()
is_test = (issued >= cut) & ~np.isnan(now)
keys = {"station": level.columns[station[is_test].astype(int)], "issued": issued[is_test]}
if guidance_file:
    guidance = hourly_guidance(guidance_file[0])
    by_lead = {lead: known_ahead(guidance, lead) for lead in (1, *range(3, max(LEAVES) + 1, 3))}
forecasts = []
for horizon, leaves in LEAVES.items():
    x = np.hstack([past, *guidance_inputs(by_lead, horizon)]) if guidance_file else past
    change = level.shift(-horizon).to_numpy().ravel() - now
    is_train = (issued + pd.Timedelta(hours=horizon) < cut) & ~np.isnan(change)
    model = lightgbm.LGBMRegressor(
        n_estimators=200, learning_rate=0.06, num_leaves=leaves, min_child_samples=200, colsample_bytree=0.5, verbose=-1
    )
    model.fit(x[is_train], change[is_train])
    forecasts.append(pd.DataFrame(keys | {"horizon": horizon, "forecast": now[is_test] + model.predict(x[is_test])}))
pd.concat(forecasts).to_parquet(output, index=False)
