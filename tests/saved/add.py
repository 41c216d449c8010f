"""Keep a small model and its forecasts, which every later version must reproduce.

    python tests/saved/add.py MODEL...

Files that exist are never replaced: they stand for what users have stored.
"""

import sys
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))


def main(names):
    import polars as pl
    from contract_cases import CASES, fit_case, network

    from pmtools.forecasting.model_file.container import save
    from pmtools.forecasting.targets.prediction import predict
    from pmtools.forecasting.trained import FORMAT
    from pmtools.forecasting.wanted import Wanted

    for name in names:
        observations = HERE / ("synthetic-daily.parquet" if CASES[name].daily_data else "synthetic-hourly.parquet")
        if not observations.exists():
            network(CASES[name].daily_data).write_parquet(observations)
        path = HERE / f"{name}.{FORMAT}.model"
        if path.exists():
            sys.exit(f"{path} exists, and must stay as it is")
        rows = pl.read_parquet(observations)
        model = fit_case(name, rows)
        save(model, path)
        predict(model, rows, Wanted(rows["time"].max())).write_csv(path.with_suffix(".csv"))


if __name__ == "__main__":
    main(sys.argv[1:])
