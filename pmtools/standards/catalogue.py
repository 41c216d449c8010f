"""The standards as tables, for a person or a website's legend."""

import polars as pl

from pmtools.standards.index import Standard, load_standard
from pmtools.standards.rating import class_columns
from pmtools.standards.scales import standard_names


def standard_table() -> pl.DataFrame:
    """A row for each built-in standard."""
    return pl.DataFrame(
        {
            "name": standard.name,
            "title": standard.title,
            "averaging": standard.averaging,
            "valid_hours": standard.valid_hours,
            "pollutants": " ".join(standard.pollutants),
            "source": standard.source,
            "status": standard.status,
        }
        for standard in map(load_standard, standard_names())
    )


def class_table(standard: Standard) -> pl.DataFrame:
    """A row for each class, with its top as an index and in µg/m³. The last class has no top."""
    tables = standard.pollutants
    fullest = max(tables.values(), key=lambda table: len(table.limits))
    class_count = len(fullest.limits) + 1
    numbers = pl.DataFrame({"number": range(1, class_count + 1)})
    classes = numbers.select(**class_columns(standard, pl.col("number")))

    tops = []
    if standard.knots:
        knot_at = dict(zip(fullest.band_tops, standard.knots, strict=False))
        tops.append(pl.Series("aqi_top", [knot_at[limit] for limit in fullest.limits]))
    for pollutant, table in tables.items():
        tops.append(pl.Series(f"{pollutant}_top", table.class_tops, dtype=pl.Float64))
    return classes.with_columns(column.extend_constant(None, class_count - len(column)) for column in tops)
