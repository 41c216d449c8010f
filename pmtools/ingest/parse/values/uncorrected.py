"""Set aside the PM2.5 of a sensor that needs a correction, which the assemble stage applies after cleaning."""

import polars as pl

from pmtools.ingest.accounting.context import FileContext
from pmtools.ingest.corrections import EQUATION, PM25_RAW_B
from pmtools.ingest.parse.columns import ValueColumn
from pmtools.ingest.providers.description import Provider
from pmtools.ingest.spelling import fold, search
from pmtools.table.schema import PM25_RAW

_RAW_NAMES = {"pm25": PM25_RAW, "pm25_b": PM25_RAW_B}


def with_raw_set_aside(
    frame: pl.DataFrame, columns: list[ValueColumn], provider: Provider, context: FileContext
) -> pl.DataFrame:
    """Move `pm25` to `pm25_raw`, and name its equation. As only `pm25_raw` is ever corrected, nothing is twice."""
    headers = {column.name: column.header for column in columns if column.name in _RAW_NAMES}
    if not provider.corrections or not headers:
        return frame
    first_header = headers.get("pm25") or headers["pm25_b"]
    equation = _equation_for(first_header, provider)
    if "pm25_b" in headers and _equation_for(headers["pm25_b"], provider) != equation:
        context.explain(f"'{headers.pop('pm25_b')}' is on another scale than '{first_header}', and was left out")
        context.ledger.drop(frame["pm25_b"].count(), "values on another scale than the first channel's")
        frame = frame.drop("pm25_b")
    if equation is None:
        report = context.explain if context.options.feed else context.warn
        report(
            f"the US EPA has no correction for '{first_header}', so it is pm25 as it stands; "
            "to have one, download pm2.5_cf_1 and humidity"
        )
        return frame

    context.explain(f"'{first_header}' is kept as {PM25_RAW}, and pm25 is its correction by the equation {equation}")
    if PM25_RAW in frame.columns:
        context.ledger.drop(frame[PM25_RAW].count(), "values that the sensor's own column replaces", PM25_RAW)
    frame = frame.drop(PM25_RAW, strict=False).rename({name: _RAW_NAMES[name] for name in headers})
    has_reading = pl.any_horizontal(pl.col(_RAW_NAMES[name]).is_not_null() for name in headers)
    return frame.with_columns(
        pl.lit(None, pl.Float64).alias("pm25"),
        pl.when(has_reading).then(pl.lit(equation)).alias(EQUATION),
    )


def without_guessed_calibrations(frame: pl.DataFrame, columns: list[ValueColumn]) -> pl.DataFrame:
    """A model's output that is renamed to `pm25` is a calibrated value only where the sensor has a reading.

    Elsewhere the model has guessed from the weather, and nothing would mark that as other than measured.
    """
    is_fit = any(column.name == "pm25" and column.header.endswith(":fit") for column in columns)
    if not is_fit or PM25_RAW not in frame.columns:
        return frame
    return frame.with_columns(pm25=pl.when(pl.col(PM25_RAW).is_not_null()).then("pm25"))


def _equation_for(header: str, provider: Provider) -> str | None:
    for equation, pattern in provider.corrections.items():
        if search(pattern, fold(header)):
            return equation
    return None
