"""The scores that the benchmarks of skill print."""

import polars as pl

from pmtools.scoring.evaluation import evaluate

HORIZONS = [1, 3, 6, 12, 24]
KEYS = ["station", "issued", "horizon"]


def summary(forecasts: pl.DataFrame) -> str:
    """Skill at HORIZONS and its mean, and the lowest skill and the range of coverage over all horizons."""
    scores = evaluate(forecasts)
    skill = scores.filter(pl.col("horizon").is_in(HORIZONS))["skill"]
    by_horizon = " ".join(f"{each:.3f}" for each in skill)
    text = f"skill {by_horizon}, mean {skill.mean():.4f}, lowest {scores['skill'].min():.3f}"
    if "coverage" in scores.columns:
        text += f"; coverage {coverage_range(scores)}"
    return text


def coverage_range(scores: pl.DataFrame) -> str:
    return f"{scores['coverage'].min():.3f} to {scores['coverage'].max():.3f}"


def with_truth(path: str, ours: pl.DataFrame) -> pl.DataFrame:
    """A peer's forecasts, beside the observed values and the baseline from our own."""
    key_types = dict(ours.select(KEYS).schema)
    theirs = pl.read_parquet(path).cast(key_types).with_columns(pl.col("forecast").clip(lower_bound=0))
    return ours.select(*KEYS, "observed", "baseline").join(theirs, on=KEYS)
