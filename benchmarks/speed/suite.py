"""Time the commands and models beside their peers, and print the Markdown tables of docs/benchmarks.md.

    PEER_PYTHON=/path/to/python python -m benchmarks.speed.suite FOLDER --data DATA [--parts models] [--only rf]

FOLDER keeps the inputs between runs. DATA holds beijing.parquet, the 12 raw files under beijing/, and hcmc/.
The month is one synthetic station-month, the town 10 stations by 90 days, the country 1,000 by 30 days, and the
national table 1,000 by three years.
"""

import argparse
import logging
import math
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.speed.inputs import Inputs
from benchmarks.speed.network_jobs import Job, network_jobs, table_peers
from benchmarks.timing import ROOT, Run, call, figure, median, peer, print_heading, print_row, run, script
from pmtools.models.registry import MODELS

PARTS = ("commands", "national", "network", "models", "single")
# A job that is quicker than this is run three times, and the median counts.
REPEAT_BELOW_SECONDS = 1.0
# A slower command takes just as long from Python.
CALL_BELOW_SECONDS = 10
# Our flags: the table that they read, the peers' name for the job, and the peers that have it.
FILTERS = {
    "etl": ("obs", "etl", ("pandas", "DuckDB")),
    "etl --every 1d": ("obs", "daily", ("pandas", "DuckDB")),
    "split --test 20%": ("obs", "split", ("pandas", "DuckDB")),
    "lagfeat --lags 1..3 --rolling 24": ("obs", "lagfeat", ("pandas", "DuckDB")),
    "fuzzify --columns pm25,pm10,co": ("obs", "fuzzify", ("pandas",)),
    "describe": ("obs", "describe", ("pandas", "DuckDB")),
    "predict small.model --all": ("obs", "", ()),
    "evaluate --split all": ("forecast", "evaluate", ("pandas", "DuckDB")),
}
AUTO = ("train auto --horizon 1..24 obs.parquet -o auto.model", "predict auto.model obs.parquet -o out.parquet")
OTHERS = (
    "--help",
    "inspect small.model",
    "explain small.model obs.parquet",
    "select --pearson obs.parquet -o out.parquet",
    "cluster -k 3 obs.parquet -o out.parquet",
    "report forecast.parquet -o out.html",
    "plot forecast forecast.parquet -o out.png",
    "compare mlr xgb obs.parquet -o out.csv",
)
TRAINING_PEERS = ("mlr", "rf", "xgb", "svr", "ann", "ann-ovr", "arima", "tes")
# statsforecast cannot forecast from every origin without a loop of its own; see arima_origins.py.
FORECASTING_PEERS = ("mlr", "rf", "xgb", "svr", "ann", "ann-ovr")
# The papers made these for daily data.
DAILY_MODELS = ("ffbp", "grnn", "svr", "anfis", "ann-tes", "mlr-tes")
SINGLE_JOBS = (
    "etl_beijing {data}/beijing",
    "ann_ovr {data}/beijing.parquet",
    "grnn_search",
    "ffbp_search",
    "arima_origins {data}/beijing",
    f"anfis_mackey_glass {ROOT}/tests/oracles/mackey_glass.csv",
    "six_models {data}/hcmc",
)


@dataclass(frozen=True)
class Suite:
    inputs: Inputs
    # Whether a row with this name is wanted.
    is_wanted: Callable[[str], object]
    # Give processor time, which a busy machine changes less.
    cpu: bool
    failures: list[str] = field(default_factory=list)

    def commands(self) -> None:
        print_heading("Job", "Month: ours / pandas / DuckDB", "Beijing, Parquet", "Beijing, CSV")
        columns = [("month", "parquet"), ("beijing", "parquet"), ("beijing", "csv")]
        for flags in filter(self.is_wanted, FILTERS):
            cells = [self.cell(*self.filter_runs(flags, size, suffix)) for size, suffix in columns]
            print_row(short(flags), *cells)
        for flags in filter(self.is_wanted, AUTO):
            cells = [self.cell(self.measure(size, f"pmtools {flags}")) for size in ("month", "beijing")]
            print_row(short(flags), *cells, "")

        print_heading("On Beijing", "Seconds")
        imports = f"{sys.executable} -c 'import typer, polars, numpy'"
        print_row("Importing typer, polars and numpy", self.cell(self.measure("beijing", imports)))
        for flags in filter(self.is_wanted, OTHERS):
            # With a cache, `compare` would resume.
            line = f"rm -rf cache; XDG_CACHE_HOME=$PWD/cache pmtools {flags}"
            print_row(short(flags), self.cell(self.measure("beijing", line)))

    def national(self, size: str) -> None:
        print_heading("Job", f"{size.title()}, Parquet: ours / DuckDB", "Our peak, GB")
        for flags in filter(self.is_wanted, [*FILTERS, *AUTO]):
            if flags in FILTERS:
                # pandas needs more memory than many machines have for this table.
                runs = self.filter_runs(flags, size, "parquet", without="pandas")
            else:
                runs = [self.measure(size, f"pmtools {flags}")]
            print_row(short(flags), self.cell(*runs), f"{runs[0].megabytes / 1024:.1f}")

    def network(self) -> None:
        print_heading("Job", "Town: command / Python", "Peers", "Country: command / Python", "Peers", "Peers' names")
        for town, country in zip(network_jobs(), network_jobs(), strict=True):
            if self.is_wanted(town.name):
                cells = [*self.network_cells(town, "town"), *self.network_cells(country, "country")]
                print_row(town.name, *cells, " / ".join(town.peers))

    def network_cells(self, job: Job, size: str) -> list[str]:
        ours = [self.measure(size, job.line)]
        if job.function and ours[0].seconds < CALL_BELOW_SECONDS:
            ours.append(repeated_if_quick(lambda: call(job.function)))
        return [self.cell(*ours), self.cell(*(self.measure(size, line) for line in job.peers.values()))]

    def models(self) -> None:
        print_heading("Model", "Train", "Peer", "Predict", "Peer")
        for name in filter(self.is_wanted, MODELS):
            if name in ("auto", "pretrained"):
                continue
            table = "daily.parquet" if name in DAILY_MODELS else "obs.parquet"
            lines = [
                f"pmtools train {name} {table} -o out.model",
                peer("models.with_models", "train", name, table, "peer.model") if name in TRAINING_PEERS else None,
                f"pmtools predict out.model {table} -o out.parquet",
                peer("models.with_models", "predict", name, table, "peer.model out.parquet")
                if name in FORECASTING_PEERS
                else None,
            ]
            cells = [self.cell(self.measure("beijing", line)) if line else "" for line in lines]
            print_row(f"`{name}` *" if name in DAILY_MODELS else f"`{name}`", *cells)

    def single(self) -> None:
        print_heading("Script in `benchmarks/speed/single/`", "Job", "Ours", "Peer")
        for job in filter(self.is_wanted, SINGLE_JOBS):
            line = script(f"speed.single.{job.format(data=self.inputs.data)}")
            print(self.run(line).output, end="", flush=True)

    def filter_runs(self, flags: str, size: str, suffix: str, without: str = "") -> list[Run]:
        """Ours, and then each peer's, from a file to a file."""
        table, job, names = FILTERS[flags]
        source = f"{table}.{suffix}"
        output = f"out.{suffix}"
        peers = table_peers(job, source, output)
        lines = [f"pmtools {flags} {source} -o {output}", *(peers[name] for name in names if name != without)]
        return [self.measure(size, line) for line in lines]

    def measure(self, size: str, line: str) -> Run:
        self.inputs.enter(size)
        self.inputs.make_for(line)
        return repeated_if_quick(lambda: self.run(line))

    def run(self, line: str) -> Run:
        """A job that fails shows as nan, and is reported after the others have run."""
        try:
            return run(line)
        except RuntimeError as failure:
            self.failures.append(str(failure))
            return Run(math.nan, math.nan, "", math.nan)

    def cell(self, *runs: Run) -> str:
        return " / ".join(figure(each.cpu_seconds if self.cpu else each.seconds) for each in runs)


def repeated_if_quick(timer: Callable[[], Run]) -> Run:
    first = timer()
    if first.seconds < REPEAT_BELOW_SECONDS:
        return median([first, timer(), timer()])
    return first


def short(flags: str) -> str:
    """A job's name: its command, with what tells it from the others."""
    for kept in ("etl --every 1d", "train auto", "predict auto", "compare mlr xgb"):
        if flags.startswith(kept):
            return f"`{kept}`"
    return f"`{flags.split()[0]}`"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=[*PARTS, "tenth"], default=PARTS, help="tenth: 100 stations")
    parser.add_argument("--only", default="", help="a regular expression that a job must match")
    parser.add_argument("--cpu", action="store_true", help="give processor time")
    arguments = parser.parse_args()
    if not arguments.data and {"commands", "models", "single"}.intersection(arguments.parts):
        parser.error("commands, models and single need --data")
    logging.disable(logging.WARNING)
    inputs = Inputs(arguments.folder.resolve(), arguments.data and arguments.data.resolve())
    suite = Suite(inputs, re.compile(arguments.only).search, arguments.cpu)
    for part in arguments.parts:
        if part in ("national", "tenth"):
            suite.national(part)
        else:
            getattr(suite, part)()
    if suite.failures:
        sys.exit("\n".join(suite.failures))


if __name__ == "__main__":
    main()
