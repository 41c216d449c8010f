"""Tell the tables given to `compare` apart: observations, and the forecasts of each model in the others."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from pmtools.errors import DataError, listing
from pmtools.features.names import parse
from pmtools.flags import as_list
from pmtools.scoring.published import with_numeric_types
from pmtools.scoring.rows.choosing import stated_targets
from pmtools.table.files.read import joined
from pmtools.table.inputs import AnyTable, InputFiles, as_source, opened
from pmtools.table.schema import MEASUREMENTS, POLLUTANTS
from pmtools.table.source import Source

# One table, or several by name. A forecast table without `model` goes by its name.
Tables = AnyTable | Mapping[str, AnyTable]


@dataclass(frozen=True)
class Entrant:
    """One model's forecasts, with only the columns that it fills."""

    label: str
    rows: pl.DataFrame
    # The name of the table that it came in.
    table: str


def named_files(paths: Sequence[Path]) -> dict[str, AnyTable]:
    """Each file by its name without the suffix. Pipes, and files of one name, are numbered."""
    stems = [path.name.removesuffix(".gz").rsplit(".", 1)[0] if path.is_file() else "" for path in paths]
    counts = Counter(stems)
    tables: dict[str, AnyTable] = {}
    for number, (path, stem) in enumerate(zip(paths, stems, strict=True), start=1):
        name = stem if stem and counts[stem] == 1 else f"{stem or 'table'} {number}"
        tables[name] = InputFiles([path])
    return tables or {"forecast": InputFiles(None)}


def sort_out(tables: Tables, target: str | None) -> tuple[Source | None, dict[str, Source]]:
    """The observations as one table, if there are any, and the forecast tables by name."""
    named = tables if isinstance(tables, Mapping) else {"forecast": tables}
    sources = {name: opened(table) for name, table in named.items()}
    forecasts = {name: source for name, source in sources.items() if _holds_forecasts(source.columns)}
    observations = {name: source for name, source in sources.items() if name not in forecasts}
    if len(sources) > 1:
        targets = [*as_list(target), *(name for source in forecasts.values() for name in stated_targets(source))]
        _require_measurements(observations, targets)
    return as_source(joined(list(observations.values()))) if observations else None, forecasts


def _require_measurements(observations: Mapping[str, Source], targets: Sequence[str]) -> None:
    """Forecasts under another name, such as `yhat`, would pass for observations and be left out of the contest."""
    measurements = {*MEASUREMENTS, *(parse(name).source for name in targets)}
    for name, source in observations.items():
        if not measurements & set(source.columns):
            raise DataError(
                f"{name} holds neither forecasts nor observations; name a forecast table's columns `time`, `forecast` "
                f"and, if it has them, `station` and `observed`. It has: {listing(source.columns, 12)}"
            )


def _holds_forecasts(columns: list[str]) -> bool:
    """Observations may have a column `class` or `forecast` of their own, but none of a forecast table's others."""
    has_value = "forecast" in columns or "class" in columns
    has_others = any(name in columns for name in ("model", "issued", "horizon", "observed", "observed_class"))
    return (has_value and has_others) or ("forecast" in columns and not set(columns) & set(POLLUTANTS))


def entrants_of(tables: Mapping[str, Source]) -> list[Entrant]:
    """A model's rows in several tables are joined, unless they forecast the same thing: those are rival runs."""
    by_label: dict[str, list[Entrant]] = {}
    model_counts: Counter[str] = Counter()
    for name, source in tables.items():
        if "time" not in source.columns:
            raise DataError(f"{name} has no column 'time', so its forecasts cannot be matched with the others'")
        rows = with_numeric_types(source.frame())
        model = pl.col("model").fill_null(name) if "model" in rows.columns else pl.lit(name)
        for own in _by_model(rows.with_columns(model=model)):
            label = str(own["model"][0])
            filled = own.select(column for column in own.columns if own[column].count())
            by_label.setdefault(label, []).append(Entrant(label, filled, name))
            model_counts[name] += 1

    entrants = []
    for label, runs in by_label.items():
        if not _overlap(runs):
            entrants.append(replace(runs[0], rows=pl.concat([run.rows for run in runs], how="diagonal_relaxed")))
            continue
        for run in runs:
            is_alone = model_counts[run.table] == 1 and run.table not in set(by_label) - {label}
            entrants.append(replace(run, label=run.table if is_alone else f"{label} ({run.table})"))
    return entrants


def _by_model(rows: pl.DataFrame) -> list[pl.DataFrame]:
    # Most tables are of one model, and partitioning would copy them.
    if rows.height and (rows["model"] == rows["model"][0]).all():
        return [rows]
    return rows.partition_by("model")


def _overlap(runs: list[Entrant]) -> bool:
    """Whether two of them forecast the same thing."""
    if len(runs) == 1:
        return False
    names = ("station", "issued", "horizon", "time", "target")
    keys = [name for name in names if all(name in run.rows.columns for run in runs)]
    # The same quantity may have been classed on different scales.
    quantity = pl.selectors.by_name("target", require_all=False).str.replace(r":class_.*", "")
    distinct = [run.rows.select(keys).with_columns(quantity).unique() for run in runs]
    return bool(pl.concat(distinct).is_duplicated().any())
