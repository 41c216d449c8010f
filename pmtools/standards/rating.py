"""Add a standard's index, class, label, colour and dominant pollutant to a table."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import reduce

import numpy as np
import polars as pl

from pmtools.errors import at_stations
from pmtools.progress import log
from pmtools.standards.averaging import REACH, require_step, standard_means
from pmtools.standards.daily_rows import daily_inputs, daily_values
from pmtools.standards.index import Standard
from pmtools.standards.latest import Latest
from pmtools.standards.monitors import (
    Monitor,
    failed_rows,
    has_particles,
    impossible_readings,
    partial_classes,
    reach,
    reading_times,
)
from pmtools.standards.scales import CONCENTRATION_DECIMALS, FLOAT_NOISE
from pmtools.table.gate.filled import with_filled_back
from pmtools.table.gate.neighbours import Neighbours
from pmtools.table.gate.suspect import Suspects, find_suspect
from pmtools.table.grid import PRESENT, Table, without_placeholder
from pmtools.table.schema import PARTICLES, RUN_ETL, require
from pmtools.table.source import Source
from pmtools.table.time.steps import DAY


def rate_observations(standard: Standard, source: Source, latest: Latest | None = None) -> Iterator[pl.DataFrame]:
    """Hourly rows are averaged as the standard says; daily rows are taken as they stand.

    Suspect readings enter no mean, and a row whose newest reading is suspect gets no class. `failed_rows` gives
    the other reasons for which a row loses its class.
    """
    step = source.step()
    require_step(step)
    if step == DAY:
        standard = standard.for_days()
    inputs = _inputs(standard, source, step)
    pollutants = [name for name in standard.pollutants if name in inputs]
    impossible = impossible_readings(source, pollutants)
    if latest:
        source = latest.known_rows(source, step, [inputs[name] for name in pollutants])
    network = Neighbours(source.data.lazy())
    found = []
    newest_rows = []
    times_read = []
    notes: dict[str, list[str]] = defaultdict(list)
    for table in source.by_station(step):
        suspects = find_suspect(table, network, pollutants)
        blocking = suspects.as_newest_at(table, np.arange(table.frame.height), reach(step))
        is_suspect = blocking.faults_by_row(table.frame.height).is_not_null().to_numpy()
        monitors = {name: Monitor.of(table, inputs[name], impossible.get(name)) for name in pollutants}
        means = _means(standard, suspects.removed_from(table), inputs)
        means = without_lone_gases(means, has_particles(monitors, step))
        failures = failed_rows(monitors, means, step, is_suspect, is_live=latest is not None)
        is_blocked = pl.Series(reduce(np.logical_or, failures.values(), is_suspect))
        # Another pollutant's class alone could be far too good.
        kept_means = means.select(pl.when(~is_blocked).then(pl.all()))
        if latest:
            has_mean = kept_means.select(pl.any_horizontal(pl.col(pollutants).is_not_null())).to_series()
            rows = _newest_rows(table, has_mean | is_blocked)
            found.append(blocking.on_rows(rows))
            newest = with_filled_back(table.frame[rows].drop(PRESENT))
            newest_rows.append(newest.with_columns(*rate(standard, kept_means[rows]), standard_column(standard)))
            times_read.append(reading_times(table, monitors, means, rows))
        else:
            rows = np.flatnonzero(table.frame[PRESENT].to_numpy())
            found.append(suspects)
            yield table.with_columns(*rate(standard, kept_means), standard_column(standard)).rows()
        for note, applies in (failures | partial_classes(monitors, kept_means)).items():
            notes[note] += table.frame["station"].gather(rows[applies[rows]]).unique(maintain_order=True).to_list()
    Suspects.joined(found).warn("and so not rated")
    for note, stations in notes.items():
        if stations:
            log.warning(note.format(at=at_stations(stations)))
    if latest:
        yield without_placeholder(latest.without_old_classes(pl.concat(newest_rows), pl.concat(times_read), step))


def _inputs(standard: Standard, source: Source, step: timedelta) -> dict[str, str]:
    """For each of the standard's `columns` that can be rated, the table's column that it is made from."""
    if step == DAY:
        inputs = daily_inputs(standard, source)
    else:
        inputs = {name: each.pollutant for name, each in standard.columns.items() if each.pollutant in source.columns}
    if not inputs:
        require(source.columns, list(standard.pollutants), RUN_ETL)
    return inputs


def _means(standard: Standard, table: Table, inputs: dict[str, str]) -> pl.DataFrame:
    if table.step >= DAY:
        return daily_values(standard, table, inputs)
    # The stations lie end to end, with REACH missing hours before each and after the last.
    positions = np.arange(table.frame.height) + REACH * (table.station_index + 1)
    means = {}
    for name, pollutant in inputs.items():
        hours = np.full(positions[-1] + 1 + REACH, np.nan)
        hours[positions] = table.values(pollutant)
        means[name] = standard_means(standard, name, hours, positions, table.times)
    return pl.DataFrame(means, nan_to_null=True)


def _newest_rows(table: Table, is_judged: pl.Series) -> np.ndarray:
    """Each station's newest row that has a class, or that has lost it to a suspect reading or a failed monitor."""
    rows = (is_judged & table.frame[PRESENT]).arg_true().to_numpy()
    newest: np.ndarray = rows[np.diff(table.station_index[rows], append=-1) != 0].astype(np.int64)
    return newest


def rate(standard: Standard, means: pl.DataFrame) -> pl.DataFrame:
    """From means in some of the standard's `columns`, the rating of the worst in each row. A row with none gets nulls.

    A column for each pollutant will do. Its further columns, such as `o3:dailymax1h`, can only raise the rating.
    """
    ratings = [_rate_column(standard, means, name) for name in means.columns]
    worst = reduce(_worse_of, ratings)
    return worst.select(
        pl.col("aqi"),
        **class_columns(standard, pl.col("aqi_class")),
        aqi_pollutant=pl.col("aqi_pollutant"),
        aqi_concentration=pl.col("aqi_concentration"),
        aqi_inputs=_pollutants_rated(standard, means),
    )


def without_lone_gases(means: pl.DataFrame, has_particles: np.ndarray) -> pl.DataFrame:
    """Where a station measures particles but lacks their mean, the gases' class alone could be far too good."""
    particles = [name for name in means.columns if name in PARTICLES]
    if not particles or len(particles) == means.width:
        return means
    is_complete = pl.any_horizontal(pl.col(particles).is_not_null()) | pl.lit(pl.Series(~has_particles))
    return means.select(pl.when(is_complete).then(pl.all()))


def _pollutants_rated(standard: Standard, means: pl.DataFrame) -> pl.Series:
    """Such as 'pm25 pm10 o3'. For speed, each row looks its text up, by a number with a bit for each pollutant."""
    names = [name for name in standard.pollutants if name in means.columns]
    bits = [means[name].is_not_null().to_numpy() * 2**bit for bit, name in enumerate(names)]
    # Each pollutant doubles the list: '', 'pm25', then 'pm10' and 'pm25 pm10', and so on.
    texts = [""]
    for name in names:
        texts += [f"{text} {name}".strip() for text in texts]
    return pl.Series([None, *texts[1:]], dtype=pl.String).gather(sum(bits, np.zeros(means.height, int)))


def _rate_column(standard: Standard, means: pl.DataFrame, name: str) -> pl.DataFrame:
    table = standard.columns[name]
    mean = pl.col(name)
    if name != table.pollutant:
        # A further table adds to the pollutant's main one, and so needs that one's mean.
        main = pl.col(table.pollutant)
        counts = main.is_not_null()
        if table.start:
            counts &= mean > table.edge_above(table.start)
        if table.takes_over:
            counts &= main > table.edge_above(table.start)
        means = means.select(pl.when(counts).then(mean))
    return means.select(
        aqi=standard.index(mean, name),
        aqi_class=standard.classes(mean, name),
        aqi_pollutant=pl.when(mean.is_not_null()).then(pl.lit(table.pollutant)),
        aqi_concentration=mean.round(CONCENTRATION_DECIMALS),
        severity=standard.severity(mean, name).fill_null(0),
    )


def _worse_of(first: pl.DataFrame, second: pl.DataFrame) -> pl.DataFrame:
    """Row by row, the rating with the higher index. Where the indices tie or one is null, severity decides."""
    indices_differ = (second["aqi"] != first["aqi"]).fill_null(False)
    has_higher_index = second["aqi"] > first["aqi"]
    is_more_severe = second["severity"] - first["severity"] > FLOAT_NOISE
    second_is_worse = has_higher_index.zip_with(indices_differ, is_more_severe)
    return pl.DataFrame(second[name].zip_with(second_is_worse, first[name]) for name in first.columns)


def class_columns(standard: Standard, classes: pl.Expr) -> dict[str, pl.Expr]:
    """The class numbers, with their labels and colours."""

    def text_of_class(texts: Sequence[str]) -> pl.Expr:
        by_number = dict(enumerate(texts, start=1))
        return classes.replace_strict(by_number, default=None, return_dtype=pl.String)

    return {
        "aqi_class": classes,
        "aqi_label": text_of_class(standard.labels),
        "aqi_colour": text_of_class(standard.colours),
    }


def standard_column(standard: Standard) -> pl.Expr:
    return pl.lit(standard.name).alias("aqi_standard")
