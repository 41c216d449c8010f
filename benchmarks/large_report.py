"""The time of `report` on the latest forecast of 1,000 synthetic stations."""

import tempfile

from timing import run

with tempfile.TemporaryDirectory() as folder:
    run(
        f"cd {folder} && pmtools sample --stations 1000 --days 14 -o obs.parquet && "
        "pmtools train persistence --horizon 1..24 obs.parquet -o m.model && "
        "pmtools predict m.model obs.parquet --latest --now 2022-01-15T00:10 -o latest.csv"
    )
    result = run(f"cd {folder} && pmtools report latest.csv --observations obs.parquet --scale us-2024 -o r.html", 3)
    print(f"{result.seconds:.1f} s, {result.megabytes:.0f} MB")
