"""`pmtools etl` against a pandas script on the Beijing files, as whole processes.

    PEER_PYTHON=/path/to/python python -m benchmarks.speed.single.etl_beijing FOLDER

FOLDER holds the 12 PRSA_Data_*.csv files of UCI data set 501. The peer needs pandas and pyarrow.
"""

import argparse
import shlex
import sys
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.timing import figure, in_turns, peer, print_row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    files = [str(path) for path in sorted(arguments.folder.rglob("PRSA_Data_*.csv"))]
    if not files:
        parser.error(f"{arguments.folder} holds no PRSA_Data_*.csv files")

    with tempfile.TemporaryDirectory() as scratch:
        our_table = f"{scratch}/pmtools.parquet"
        their_table = f"{scratch}/pandas.parquet"
        lines = [
            f"pmtools etl {shlex.join(files)} -o {our_table}",
            peer("tables.beijing_with_pandas", shlex.join(files), their_table),
        ]
        ours, theirs = in_turns(lines, arguments.runs)
        if not pl.read_parquet(our_table)["pm25"].equals(pl.read_parquet(their_table)["PM2.5"]):
            sys.exit("the two tables differ")
    print_row(
        "`etl_beijing.py`",
        "The 12 raw files to Parquet",
        f"{figure(ours.seconds)} s",
        f"pandas, with no checks: {figure(theirs.seconds)} s",
    )


if __name__ == "__main__":
    main()
