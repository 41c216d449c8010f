"""`predict --at` at withheld stations, beside three ways to interpolate the same model's station forecasts.

    python -m benchmarks.accuracy.places FOLDER [--networks taiwan] [--model auto] [--validate]

FOLDER holds the tables of tools/pretraining/sources.toml. Every fourth station is withheld in turn, and PM2.5 is
forecast there for the year after the cut. The rivals are the nearest station, inverse squared distance, and ordinary
kriging with an exponential variogram that is fitted to the year before. RMSE is the mean over the horizons.
"""

import argparse
import logging
import tomllib
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy.optimize import curve_fit

import pmtools
from benchmarks.accuracy.cuts import MANIFEST, YEAR
from benchmarks.timing import call
from pmtools.table.stations.geography import distance_km

HORIZONS = "1,3,6,12,24"
FOLDS = 4
METHODS = ("forecast", "nearest", "inverse_distance", "kriging")
TIME = pl.col("time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--networks", nargs="*", default=["taiwan", "poland", "london"])
    parser.add_argument("--model", default="pretrained", choices=["pretrained", "auto"])
    parser.add_argument("--validate", action="store_true", help="score the months before each cut, for tuning")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    manifest = tomllib.loads(MANIFEST.read_text(encoding="utf-8"))
    for name in arguments.networks:
        rows = pl.read_parquet(
            arguments.folder / manifest[name]["file"], columns=["time", "station", "pm25", "lat", "lon"]
        )
        cut = datetime.fromisoformat(str(manifest[name]["cut"]))
        end = cut + YEAR
        if arguments.validate:
            cut, end = cut - YEAR / 3, cut
        rows = rows.filter(TIME.is_between(cut - YEAR, end, closed="left")).drop_nulls("pm25")
        timed = call(partial(all_folds, rows, cut, arguments.model))
        report(name, timed.output, rows.filter(cut <= TIME)["station"].n_unique(), timed.cpu_seconds)


def all_folds(rows: pl.DataFrame, cut: datetime, model_name: str) -> pl.DataFrame:
    stations = rows["station"].unique().sort().to_list()
    return pl.concat(one_fold(rows, cut, stations[fold::FOLDS], model_name) for fold in range(FOLDS))


def one_fold(rows: pl.DataFrame, cut: datetime, withheld: list[str], model_name: str) -> pl.DataFrame:
    split = pmtools.split(rows, cut, stations=withheld)
    # A station that opens after the cut has only test rows too, but belongs to the fold that withholds it.
    is_kept = ~pl.col("station").is_in(withheld)
    if model_name == "auto":
        model = pmtools.train("auto", split, pmtools.Request(horizon=HORIZONS))
        horizon = None
    else:
        model = pmtools.load("pretrained")
        horizon = HORIZONS
    is_first_row = TIME.min().over("station") == TIME
    split = split.with_columns(split=pl.when(is_kept & is_first_row).then(pl.lit("train")).otherwise("split"))
    ours = pmtools.predict(model, split, pmtools.Wanted(at="withheld", horizon=horizon)).drop_nulls("observed")

    kept = split.filter(is_kept)
    of_stations = pmtools.predict(model, kept, pmtools.Wanted(horizon=horizon)).filter(pl.col("status") != "suspect")
    wide = of_stations.pivot("station", index=["issued", "horizon"], values="forecast")
    where = {station: np.array(place) for station, *place in rows.select("station", "lat", "lon").unique().iter_rows()}
    sources = np.array([where[station] for station in wide.columns[2:]])
    variogram = fitted_variogram(kept.filter(cut > TIME), where)
    scored = []
    for (station,), own in ours.group_by("station"):
        own = own.join(
            wide.rename(lambda name: name if name in ("issued", "horizon") else f"at {name}"), on=["issued", "horizon"]
        )
        values = own.select("^at .*$").to_numpy()
        estimates = rivals(values, distance_km(where[station], sources), sources, variogram)
        scored.append(own.select("station", "horizon", "observed", "forecast", "q10", "q90").with_columns(**estimates))
    return pl.concat(scored)


def exponential(km: np.ndarray, nugget: float, sill: float, range_km: float) -> np.ndarray:
    return nugget + sill * (1 - np.exp(-km / range_km))


def fitted_variogram(training: pl.DataFrame, where: dict[str, np.ndarray]) -> np.ndarray:
    wide = training.pivot("station", index="time", values="pm25").drop("time")
    pairs = []
    for number, first in enumerate(wide.columns):
        for second in wide.columns[:number]:
            if (squares := ((wide[first] - wide[second]) ** 2).mean()) is not None:
                pairs.append((distance_km(where[first], where[second]), squares / 2))
    km, semivariance = np.array(pairs).T
    start = [semivariance.mean() / 2, semivariance.mean() / 2, np.median(km)]
    return curve_fit(exponential, km, semivariance, start, bounds=(1e-3, np.inf), maxfev=100_000)[0]


def rivals(values: np.ndarray, km: np.ndarray, sources: np.ndarray, variogram: np.ndarray) -> dict[str, np.ndarray]:
    """`values` is (forecasts, stations)."""
    is_present = np.isfinite(values)
    values = np.nan_to_num(values)
    inverse = is_present / (km + 0.01) ** 2
    among = exponential(distance_km(sources[:, None], sources[None]), *variogram) * (1 - np.eye(len(km)))
    weights = np.zeros(values.shape)
    patterns = pl.DataFrame(is_present).with_row_index().group_by(pl.exclude("index")).agg("index")
    for rows in patterns["index"].to_list():
        present = np.flatnonzero(is_present[rows[0]])
        equations = np.pad(among[np.ix_(present, present)], (0, 1), constant_values=1)
        equations[-1, -1] = 0
        weights[np.ix_(rows, present)] = np.linalg.solve(equations, [*exponential(km[present], *variogram), 1])[:-1]
    return {
        "nearest": values[np.arange(len(values)), inverse.argmax(axis=1)],
        "inverse_distance": (inverse * values).sum(axis=1) / inverse.sum(axis=1),
        "kriging": (weights * values).sum(axis=1),
    }


def report(name: str, scored: pl.DataFrame, station_count: int, seconds: float) -> None:
    by_horizon = scored.group_by("horizon").agg(((pl.col(METHODS) - pl.col("observed")) ** 2).mean().sqrt())
    ours, *others = by_horizon.select(METHODS).mean().row(0)
    coverage = scored.select(pl.col("observed").is_between("q10", "q90").mean()).item()
    of_rivals = ", ".join(f"{method} {rmse:.2f}" for method, rmse in zip(METHODS[1:], others, strict=True))
    print(
        f"{name}: RMSE {ours:.2f}, {1 - ours / min(others):.1%} below the best of {of_rivals}; "
        f"coverage {coverage:.1%}; "
        f"{scored['station'].n_unique()} of {station_count} stations within reach; {seconds:.0f} s of processor time",
        flush=True,
    )


if __name__ == "__main__":
    main()
