"""How often each rule of the gate calls a PM2.5 reading suspect.

python -m benchmarks.trust.gate OBSERVATIONS...
"""

import sys
from pathlib import Path

import polars as pl

from pmtools.table.files.read import read
from pmtools.table.gate.suspect import Fault, find_suspect

SMOKE = 150


def main(paths: list[Path]) -> None:
    print("network", "readings", *Fault, f"readings above {SMOKE}", "of those suspect", sep=",")
    for path in paths:
        table = read([path]).table()
        suspects = find_suspect(table).of("pm25").readings
        counts = [suspects.filter(fault=fault.value).height for fault in Fault]
        values = table.frame["pm25"]
        in_smoke = suspects.filter(pl.col("value") > SMOKE).height
        print(path.stem, values.count(), *counts, (values > SMOKE).sum(), in_smoke, sep=",")


if __name__ == "__main__":
    main([Path(word) for word in sys.argv[1:]])
