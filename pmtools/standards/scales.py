"""Class scales: a standard's name, or limits given by hand."""

import math
import tomllib
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from pmtools.errors import UsageError, listing, suggestion

CONCENTRATION_DECIMALS = 6
# Half of the sixth decimal. A mean of exactly 35.5 must not change class by float noise.
FLOAT_NOISE = 5e-7
MAX_LIMITS = 30


@cache
def standards() -> dict[str, Any]:
    """The definition of each built-in standard, by name."""
    return tomllib.loads(Path(__file__).with_name("standards.toml").read_text(encoding="utf-8"))


def standard_names() -> list[str]:
    return list(standards())


def spell_number(number: float) -> str:
    """The shortest text that reads back as the same number, and is safe in a column name."""
    # Adding 0.0 turns -0.0 into 0.0.
    text = repr(float(number) + 0.0)
    return text.removesuffix(".0").replace("e+", "e")


def parse_scale(text: str) -> str:
    """A scale as column names spell it: 'th-2018', or '37_50' for the limits 37,50."""
    name = text.strip().lower()
    if name in standards():
        return name
    try:
        limits = [float(part) for part in name.replace("_", ",").split(",")]
    except ValueError:
        raise UsageError(
            f"unknown scale '{text}'{suggestion(name, standards())}; "
            f"give limits such as 37,50 or one of: {listing(standards(), 20)}"
        ) from None
    are_finite = all(math.isfinite(limit) for limit in limits)
    are_rising = all(low < high for low, high in pairwise(limits))
    if len(limits) > MAX_LIMITS or not are_finite or not are_rising:
        raise UsageError(f"the limits '{text}' must be at most {MAX_LIMITS} rising numbers, such as 37,50")
    return "_".join(map(spell_number, limits))


def plain_limits(scale: str) -> list[float]:
    """Those of a scale that is no standard, as `parse_scale` spells it."""
    return [float(limit) for limit in scale.split("_")]


def classify(concentration: pl.Expr, edges: Sequence[float]) -> pl.Expr:
    """Classes from 1 up; null where the concentration is."""
    edges_exceeded = pl.sum_horizontal([concentration > edge for edge in edges], ignore_nulls=False)
    return edges_exceeded.cast(pl.Int64) + 1


def class_numbers(concentrations: np.ndarray, edges: Sequence[float]) -> np.ndarray:
    """`classify` for an array of any shape, with NaN for missing."""
    flat = pl.Series(concentrations.ravel(), nan_to_null=True)
    classes = pl.select(classify(pl.lit(flat), edges)).to_series()
    return classes.cast(pl.Float64).to_numpy().reshape(concentrations.shape)


def no_standard_chosen() -> UsageError:
    return UsageError(f"choose a --standard: {listing(standard_names(), 20)}, or your own FILE.toml")
