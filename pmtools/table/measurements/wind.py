"""Averages of wind direction. Angles are averaged as vectors: 355°, 5° and 15° give 5°."""

from collections.abc import Callable

import polars as pl

# A summed vector that is shorter than this has no direction.
CALM = 1e-9


def wind_vector(direction: pl.Expr, speed: pl.Expr, combine: Callable[[pl.Expr], pl.Expr]) -> tuple[pl.Expr, pl.Expr]:
    """The east and north parts of the wind, each put through `combine`, such as a sum or a rolling mean."""
    angle = direction.radians()
    return combine(speed * angle.sin()), combine(speed * angle.cos())


def compass_direction(east: pl.Expr, north: pl.Expr) -> pl.Expr:
    return pl.arctan2(east, north).degrees() % 360


def mean_direction(direction: pl.Expr, speed: pl.Expr | None = None) -> pl.Expr:
    """The mean over a group of rows, weighted by speed if the group has any. Winds that cancel give null."""
    angle = direction.radians()
    return mean_of_parts(angle.sin(), angle.cos(), speed)


def mean_of_parts(sine: pl.Expr, cosine: pl.Expr, speed: pl.Expr | None = None) -> pl.Expr:
    """The same from the directions' sines and cosines, which for speed a large table can hold as columns."""
    unweighted = direction_of_sum(sine.sum(), cosine.sum())
    if speed is None:
        return unweighted
    has_speed = (speed * sine).count() > 0
    weighted = direction_of_sum((speed * sine).sum(), (speed * cosine).sum())
    return pl.when(has_speed).then(weighted).otherwise(unweighted)


def direction_of_sum(east: pl.Expr, north: pl.Expr) -> pl.Expr:
    """Of winds that have been added up. Null if they cancel."""
    # Rounding keeps a north wind at 0 rather than 359.99…
    degrees = compass_direction(east, north).round(10) % 360
    return pl.when(east.abs() + north.abs() > CALM).then(degrees)
