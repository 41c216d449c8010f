"""The five analyses of `pmtools plot` beside R's openair: whole commands from one CSV file to a PNG, and their numbers.

    RSCRIPT=/path/to/Rscript python -m benchmarks.speed.beside_openair OBSERVATIONS [REPEATS]

The table needs PM2.5, other pollutants, wind and two years. R needs the package openair.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from benchmarks.timing import ROOT, run
from pmtools.report.analyses import ANALYSES
from pmtools.report.plots.command import plot_table
from pmtools.table.files.read import read
from pmtools.table.schema import CSV_TIME_FORMAT

OPENAIR = ROOT / "benchmarks/peers/tables/with_openair.R"
RSCRIPT = os.environ.get("RSCRIPT", "Rscript")


def agreement(kind: str, ours: pl.DataFrame, theirs: pl.DataFrame) -> str:
    if kind == "variation":
        hours = ours.filter(cycle="hour")
        widths = (hours["high"] - hours["low"]) / (theirs["Upper"] - theirs["Lower"])
        difference = (hours["mean"] - theirs["Mean"]).abs().max()
        return f"means differ by {difference:.0e}; our intervals are {widths.mean():.1f} times as wide"
    if kind == "rose":
        petals = ours.drop_nulls("wd").group_by("wd").agg(pl.col("n").sum())
        both = petals.join(theirs.filter(pl.col("wd") > 0).with_columns(pl.col("wd") % 360), on="wd")
        return f"the counts of {both.height} directions differ by {(both['n'] - both['freqs']).abs().max()}"
    if kind == "polar":
        theirs = theirs.drop_nulls("z")
        ours = ours.drop_nulls("mean")
        angles = np.radians(ours["wd"].to_numpy())
        places = (ours["ws"].to_numpy() * [np.sin(angles), np.cos(angles)]).T
        nearest = theirs["z"].to_numpy()[KDTree(theirs.select("u", "v").to_numpy()).query(places)[1]]
        difference = np.median(abs(nearest / ours["mean"].to_numpy() - 1))
        return (
            f"surfaces correlate at {np.corrcoef(ours['mean'], nearest)[0, 1]:.2f}; median difference {difference:.0%}"
        )
    if kind == "trend":
        rows = ours.select("slope", "low", "high").row(0), theirs.select("slope", "lower", "upper").drop_nulls().row(0)
        return " against ".join(f"{slope:.1f} [{low:.1f} to {high:.1f}]" for slope, low, high in rows)
    both = ours.join(theirs, on=["x", "y"])
    return f"{both.height} correlations differ by {(both['pearson'] - both['cor']).abs().max():.0e}"


def main(path: Path, repeats: int) -> None:
    network = read([path]).frame()
    tables = {"one station": network.filter(station=network["station"][0]), "all stations": network}
    print("table,kind,pmtools (s),openair (s),times as fast,numbers")
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            table.write_csv(f"{folder}/obs.csv", datetime_format=CSV_TIME_FORMAT)
            for kind in ANALYSES:
                ours = run(f"pmtools plot {kind} {folder}/obs.csv -o {folder}/ours.png", repeats).seconds
                peer = f"{RSCRIPT} {OPENAIR} {kind} {folder}/obs.csv {folder}/theirs.png"
                theirs = run(peer, repeats).seconds
                their_numbers = pl.read_csv(f"{folder}/theirs.csv", null_values="NA", infer_schema_length=None)
                numbers = agreement(kind, plot_table(kind, table), their_numbers)
                print(f"{name},{kind},{ours:.2f},{theirs:.2f},{theirs / ours:.1f},{numbers}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 3)
