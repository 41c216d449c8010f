"""`pmtools split`: choose the test rows. They are whole times, the same for every station, or whole stations."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from numbers import Integral, Real
from typing import Literal, get_args

import numpy as np
import polars as pl

from pmtools.errors import DataError, UsageError, listing, suggestion
from pmtools.flags import as_list, check_choice, wrong_choice
from pmtools.progress import log
from pmtools.table.gate.filled import BOTH_SIDES, names_aside
from pmtools.table.grid import Table
from pmtools.table.inputs import AnyTable, as_source, in_memory
from pmtools.table.source import Source
from pmtools.table.stations.commas import whole_names
from pmtools.table.time.steps import DURATION, refuse_zone

# What a random split draws: whole weeks, or single times.
RandomUnit = Literal["weeks", "rows"]
DEFAULT_SHARE = 0.2
# What `cluster` calls its regions.
_CLUSTER_NAME = r"^([HML]PR|PR\d+)$"
DATE_EXCLUDES_SHARE = "--test-from fixes the test rows; drop --test and --random"


def split_in_batches(
    observations: AnyTable,
    test: datetime | float | None = None,
    random: RandomUnit | None = None,
    seed: int = 0,
    stations: Sequence[str] | float = (),
) -> Iterator[pl.DataFrame]:
    """The table with a `split` column that says train or test.

    `test` is the first test time, or the share of times to hold out. A share is taken from the end of the table,
    unless `random` says to draw "weeks" or "rows". `stations` names some to hold out at all times, or is the share
    of them to draw. With neither `test` nor `stations`, the last 20% of the times are held out.
    """
    holds_out_times = test is not None or random is not None or not stations
    test = DEFAULT_SHARE if test is None else test
    _check_flags(test, random, seed)
    source = as_source(observations)
    refuse_fitted(source.columns)
    warn_if_filled(source.data)
    test_stations = _choose_test_stations(source, stations, seed) if stations else []
    test_times = source.times.clear()
    if holds_out_times:
        test_times = choose_test_times(source.times, test, random, seed)
        refuse_clustered(source.data.lazy(), test_times)
        how = f"as random {random}" if random else f"from {test_times[0]}"
        log.info(f"held out {len(test_times):,} of {len(source.times):,} times, {how}")
    return (mark(table, test_times, test_stations).rows() for table in source.by_station())


split = in_memory(split_in_batches)


def _choose_test_stations(source: Source, asked: Sequence[str] | float, seed: int) -> list[str]:
    known = source.stations
    if len(known) < 2:
        raise DataError("--stations needs a table of several stations")
    if isinstance(asked, float):
        if not 0 < asked < 1:
            raise _not_a_share(str(asked))
        chosen = pl.Series(known).filter(_drawn_at_random(pl.Series(known), asked, seed)).to_list()
    else:
        chosen = whole_names(as_list(asked), known)
    for name in chosen:
        if name not in known:
            raise DataError(f"--stations: no station '{name}'{suggestion(name, known)}; there are: {listing(known)}")
    if set(chosen) == set(known):
        raise DataError("that leaves no station to train on; hold out fewer")
    log.info(f"held out {len(chosen):,} of {len(known):,} stations: {listing(chosen)}")
    return chosen


def withheld_stations(source: Source) -> list[str]:
    """Those that have test rows only."""
    if "split" not in source.columns or "station" not in source.columns:
        return []
    by_station = source.data.lazy().group_by("station").agg(is_withheld=pl.col("split").eq_missing("test").all())
    return sorted(by_station.filter("is_withheld").collect()["station"])


def _check_flags(test: datetime | float, random: str | None, seed: int) -> None:
    check_choice("--random", random, get_args(RandomUnit))
    if not isinstance(seed, Integral) or seed < 0:
        raise UsageError(f"--seed takes a whole number from 0, not {seed!r}")
    if isinstance(test, datetime):
        refuse_zone(test, test.isoformat())
        if random:
            raise UsageError(DATE_EXCLUDES_SHARE)
    elif not isinstance(test, Real):
        raise UsageError(f"`test` takes a share such as 0.2, or a datetime, not {test!r}")
    elif not 0 < test < 1:
        raise _not_a_share(str(test))


def parse_share(text: str) -> float:
    """Read '20%' or '0.2'."""
    spelled = text.strip()
    try:
        share = float(spelled.removesuffix("%"))
    except ValueError:
        raise _not_a_share(text) from None
    if spelled.endswith("%"):
        share /= 100
    if not 0 < share < 1:
        raise _not_a_share(text)
    return share


def _not_a_share(text: str) -> UsageError:
    return UsageError(f"'{text}' is not a share between 0 and 100%; write it like 20%")


def refuse_fitted(columns: list[str], fix: str = "split before fitting, selecting or adding targets") -> None:
    """New test rows must not be chosen from a table that an earlier stage has learnt from."""
    # The steps `fit` and `lead` are recognised by their text, because the parser of derived names
    # (features/names.py) is in a layer above this one and cannot be imported here.
    # Targets come last, so that the message names a model's output if there is one.
    for name in sorted(columns, key=lambda name: ":lead" in name):
        steps = name.split(":")[1:]
        if "fit" in steps:
            raise DataError(f"'{name}' comes from a model that may have seen the new test rows; {fix}")
        # A target column is the only trace that `select` leaves.
        if re.search(rf":lead{DURATION}$", name):
            raise DataError(f"'{name}' suggests that `select` or `fuzzify` has seen the new test rows; {fix}")


def warn_if_filled(rows: pl.DataFrame | pl.LazyFrame) -> None:
    """Only a warning: no filled value is a target or is scored, so the leak is through a few inputs alone."""
    columns = rows.collect_schema()
    names = names_aside(columns)
    # Forecasting refuses a table that was filled from both sides, however it is split.
    if names and BOTH_SIDES not in columns:
        log.warning(
            f"`fill` may have learnt {listing(names)} from the new test rows, which makes scores a little optimistic; "
            "run `pmtools split` before `fill`"
        )


def refuse_clustered(
    rows: pl.LazyFrame, test_times: pl.Series, fix: str = "run `pmtools split` before `cluster`, and not after it"
) -> None:
    """The means of regions must not be tested on rows that helped to choose the regions."""
    columns = rows.collect_schema().names()
    if "station" not in columns or "region" not in columns:
        return
    # `cluster --average` names each series after its region. A station list's regions have names of their own.
    station = pl.col("station")
    means = rows.filter(station == pl.col("region").cast(pl.String), station.str.contains(_CLUSTER_NAME))
    is_seen = pl.col("time").is_in(test_times.implode())
    if "split" in columns:
        is_seen &= pl.col("split").ne_missing("test")
    seen = means.filter(is_seen).select(station.unique()).collect().to_series().to_list()
    # With -k 1, which gives PR1 alone, there was nothing to choose.
    if seen and seen != ["PR1"]:
        raise DataError(f"`cluster` has seen the new test rows in choosing these regions; {fix}")


def choose_test_times(
    times: pl.Series, test: datetime | float = DEFAULT_SHARE, random: str | None = None, seed: int = 0
) -> pl.Series:
    """The times from a date on, or a share of them: the latest, or drawn as whole 'weeks' or single 'rows'."""
    times = times.unique().sort()
    if isinstance(test, datetime):
        is_test = times >= test
    elif random is None:
        is_test = times.is_in(_last_share(times, test).implode())
    elif random == "weeks":
        is_test = _drawn_at_random(times.dt.truncate("1w"), test, seed)
    elif random == "rows":
        is_test = _drawn_at_random(times, test, seed)
    else:
        raise wrong_choice("--random", random, get_args(RandomUnit))

    if is_test.all() or not is_test.any():
        lacking = "training" if is_test.all() else "test"
        raise DataError(f"that leaves no {lacking} rows: the table runs from {times[0]} to {times[-1]}")
    return times.filter(is_test)


def _drawn_at_random(blocks: pl.Series, share: float, seed: int) -> pl.Series:
    """Given the block that each time lies in, whether that block is among a random share of them."""
    distinct = blocks.unique().sort()
    shuffled = distinct[np.random.default_rng(seed).permutation(len(distinct))]
    return blocks.is_in(_last_share(shuffled, share).implode())


def _last_share(values: pl.Series, share: float) -> pl.Series:
    return values.tail(max(1, round(share * len(values))))


def mark(table: Table, test_times: pl.Series, test_stations: Sequence[str] = ()) -> Table:
    """The table with a `split` column."""
    is_test = pl.col("time").is_in(test_times.implode()) | pl.col("station").is_in(list(test_stations))
    return table.with_columns(pl.when(is_test).then(pl.lit("test")).otherwise(pl.lit("train")).alias("split"))
