"""Beijing's raw files as one table. It does less than etl: no compass winds, no checks, and no search for repeats.

beijing_with_pandas.py FILE... OUT
"""

import sys

import pandas as pd

*files, output = sys.argv[1:]
frame = pd.concat(map(pd.read_csv, files))
parts = ["year", "month", "day", "hour"]
frame["time"] = pd.to_datetime(frame[parts])
frame.drop(columns=["No", *parts]).sort_values(["station", "time"]).to_parquet(output, index=False)
