"""Calendar periods: whole days, and the parts that `--by` takes, which mean the same in every command."""

import polars as pl

# A season is named by its months, which holds in either hemisphere.
SEASONS = pl.Enum(["DJF", "MAM", "JJA", "SON"])
_SEASON_OF_MONTH = {month: SEASONS.categories[month % 12 // 3] for month in range(1, 13)}

PERIODS = {
    "year": pl.col("time").dt.year(),
    "season": pl.col("time").dt.month().replace_strict(_SEASON_OF_MONTH, return_dtype=SEASONS),
    "month": pl.col("time").dt.strftime("%Y-%m"),
    # Monday is 1.
    "weekday": pl.col("time").dt.weekday(),
    "hour": pl.col("time").dt.hour(),
}


def are_midnights(times: pl.Series) -> bool:
    """Such times stand for whole days."""
    return (times.dt.truncate("1d") == times).all()
