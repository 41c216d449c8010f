"""What a plot through time shows, whether matplotlib, the terminal or the report draws it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

import numpy as np
import polars as pl

from pmtools.errors import DataError, UsageError, listing
from pmtools.features.derive import derive
from pmtools.features.names import extend, parse
from pmtools.report.labels import axis_title, horizon_unit, lead_time, quantity, target_of
from pmtools.report.plots.bands import Bands, forecast_bands, observation_bands
from pmtools.report.plots.selection import at_horizons, forecast_rows, newest_issue, select_columns
from pmtools.report.plots.stations import in_order, station_names
from pmtools.scoring.published import observations_for, targets_of
from pmtools.scoring.repeats import refuse_repeats
from pmtools.table.gate.filled import interval_columns, is_filled, marked_measurements, with_filled_back
from pmtools.table.inputs import warn_of_filled
from pmtools.table.schema import default_target
from pmtools.table.source import Source
from pmtools.table.time.steps import DAY

# The name of the line of observations.
OBSERVED = "observed"
FILLED = "filled"
# The observations that led up to a forecast are shown for this share of its length.
HISTORY_SHARE = 0.25
# And for at least a day or, where the steps are days, for this many.
MIN_HISTORY_DAYS = 14


@dataclass(frozen=True)
class Interval:
    """The 80% interval. Each bound is (points,)."""

    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class Line:
    name: str
    # Each (points,). A gap in time is a point whose value is NaN, so that no line is drawn across it.
    times: np.ndarray
    values: np.ndarray
    interval: Interval | None = None

    @classmethod
    def of(cls, name: str, rows: pl.DataFrame, column: str, with_interval: bool = False) -> "Line":
        """One column through time. Of rows with the same time, the last is drawn."""
        rows = rows.drop_nulls(column).unique("time", keep="last", maintain_order=True).sort("time")
        times = rows["time"].to_numpy()
        gaps = _positions_after_gaps(times)

        def with_gaps(values: pl.Series) -> np.ndarray:
            return np.insert(values.to_numpy().astype(float), gaps, np.nan)

        interval = None
        if with_interval and rows["q10"].count() > 0:
            interval = Interval(with_gaps(rows["q10"]), with_gaps(rows["q90"]))
        return cls(name, np.insert(times, gaps, times[gaps]), with_gaps(rows[column]), interval)

    @property
    def is_observed(self) -> bool:
        return self.name == OBSERVED

    @property
    def values_and_bounds(self) -> np.ndarray:
        """Every number that an axis must make room for."""
        if self.interval is None:
            return self.values
        return np.concatenate([self.values, self.interval.low, self.interval.high])


@dataclass(frozen=True)
class Panel:
    # A station's id, or a column's title.
    title: str
    lines: list[Line]
    # Only where the panel shows the forecast of one issue time.
    issued: datetime | None = None
    # Only where each model has panels of its own.
    model: str | None = None
    # A line through directions would cross the panel whenever they pass north.
    shows_directions: bool = False


@dataclass(frozen=True)
class Timeline:
    title: str
    axis_title: str
    panels: list[Panel]
    bands: Bands | None = None
    # The values are class numbers, not concentrations.
    shows_classes: bool = False
    # All panels show the same quantity, so they get the same vertical axis.
    same_quantity: bool = True
    # Of the stations that have a name, by their ids.
    names: dict[str, str] = field(default_factory=dict)

    @cached_property
    def is_daily(self) -> bool:
        times = (line.times for panel in self.panels for line in panel.lines)
        return all((each == each.astype("datetime64[D]")).all() for each in times)

    def name_of(self, station: str) -> str:
        return self.names.get(station, station)

    def heading(self, panel: Panel) -> str:
        return ", ".join(part for part in (self.name_of(panel.title), panel.model) if part)

    @cached_property
    def coloured_names(self) -> list[str]:
        """The models or stations whose lines get a colour each, in the order of the colours."""
        names = (line.name for panel in self.panels for line in panel.lines if not line.is_observed)
        return list(dict.fromkeys(names))


def forecast_timeline(
    forecasts: pl.DataFrame,
    horizon: Sequence[int] = (),
    issued: datetime | None = None,
    scale: str | None = None,
    observations: pl.DataFrame | None = None,
    by: Sequence[str] = (),
) -> Timeline:
    """One horizon through time or, from a table of several, each station's newest forecast."""
    if set(by) - {"model", "station"}:
        raise UsageError(f"`plot forecast` can be drawn apart only --by model, not by {listing(by)}")
    rows = forecast_rows(forecasts)
    # Beside an archive, these are published forecasts, and an office may well publish one twice.
    if observations is None and "model" in forecasts.columns and "issued" in forecasts.columns:
        refuse_repeats(rows.lazy())
    bands = forecast_bands(rows, scale)
    shown = at_horizons(rows, horizon)
    one_issue = issued is not None or not _is_one_horizon_through_time(shown)
    if one_issue:
        shown = newest_issue(shown, issued)
    shown = shown.sort("issued", maintain_order=True)

    observed = _observed_in_forecasts(rows) if observations is None else _observed_in_table(rows, observations, bands)
    observed_by_station = observed.partition_by("station", as_dict=True)
    shown_by_station = shown.partition_by("station", as_dict=True)
    panels = [
        _station_panel(shown_by_station[station,], observed_by_station.get((station,)), one_issue)
        for station in in_order(shown["station"].unique())
    ]
    if "model" in by:
        panels = [own for panel in panels for own in _panel_for_each_model(panel)]

    target = target_of(rows)
    names = station_names(observations, forecasts)
    when = f"forecast issued {_issue_time(shown)}" if one_issue else lead_time(shown)
    if _has_only_classes(rows):
        what = f"{quantity(target)} class"
        return Timeline(f"{what}, {when}", what, panels, bands, shows_classes=True, names=names)
    return Timeline(f"{quantity(target)}, {when}", axis_title(target), panels, bands, names=names)


def series_timeline(observations: pl.DataFrame, columns: Sequence[str] = (), scale: str | None = None) -> Timeline:
    """One column with a panel for each station, or several columns with a panel each."""
    table, names = select_columns(with_filled_back(observations), columns)
    marked = marked_measurements(observations)
    has_filled_line = len(names) == 1 and names[0] in marked
    if not has_filled_line:
        warn_of_filled([name for name in marked if name in {parse(each).source for each in names}])
    rows_by_station = {station: table.station(station).frame for station in in_order(table.spans)}
    called = station_names(observations)
    if len(names) == 1:
        name = names[0]
        lines_of = _observed_and_filled if has_filled_line else _observed
        panels = [
            Panel(station, lines_of(rows, name), shows_directions=name == "wd")
            for station, rows in rows_by_station.items()
            # A station that does not measure it gets no empty panel.
            if rows[name].count() > 0
        ]
        bands = observation_bands(observations, name, scale, table.step)
        return Timeline(quantity(name), axis_title(name), panels, bands, names=called)

    labels = [called.get(station, station) for station in rows_by_station]
    title = "Observations"
    if len(labels) == 1:
        # One station needs no legend.
        title = f"Observations at {labels[0]}" if labels[0] else title
        labels = [OBSERVED]
    panels = []
    for name in names:
        lines = [Line.of(label, rows, name) for label, rows in zip(labels, rows_by_station.values(), strict=True)]
        panels.append(Panel(axis_title(name), lines, shows_directions=name == "wd"))
    return Timeline(title, "", panels, same_quantity=False)


def _observed(rows: pl.DataFrame, name: str) -> list[Line]:
    return [Line.of(OBSERVED, rows, name)]


def _observed_and_filled(rows: pl.DataFrame, name: str) -> list[Line]:
    """From one station's rows, which have every step. What `fill` wrote is a line of its own, with its interval."""
    times = rows["time"].to_numpy()

    def where(condition: pl.Expr, column: str) -> np.ndarray:
        return rows.select(pl.when(condition).then(column).cast(pl.Float64, strict=False)).to_series().to_numpy()

    ends = [where(is_filled(name), column) for column in interval_columns(name) if column in rows.columns]
    filled = Line(FILLED, times, where(is_filled(name), name), Interval(*ends) if len(ends) == 2 else None)
    return [Line(OBSERVED, times, where(~is_filled(name), name)), filled]


def _positions_after_gaps(times: np.ndarray) -> np.ndarray:
    """Where the step from the time before is longer than usual."""
    steps = np.diff(times)
    if len(steps) == 0:
        return np.array([], dtype=int)
    return np.flatnonzero(steps > np.median(steps)) + 1


def _has_only_classes(forecasts: pl.DataFrame) -> bool:
    return "forecast" not in forecasts.columns


def _is_one_horizon_through_time(forecasts: pl.DataFrame) -> bool:
    if "horizon" in forecasts.columns and forecasts["horizon"].n_unique() > 1:
        return False
    most_issues: int = forecasts.select(pl.col("issued").n_unique().over("model", "station").max()).item()
    return most_issues != 1


def _station_panel(forecasts: pl.DataFrame, observed: pl.DataFrame | None, one_issue: bool) -> Panel:
    """From one station's forecasts, in order of issue, and its observations."""
    lines = []
    if observed is not None:
        start = _history_start(forecasts) if one_issue else forecasts["time"].min()
        in_view = observed.filter(pl.col("time").is_between(start, forecasts["time"].max()))
        lines.append(Line.of(OBSERVED, in_view, "observed"))

    column = "class" if _has_only_classes(forecasts) else "forecast"
    with_interval = "q10" in forecasts.columns and "q90" in forecasts.columns
    for (model,), rows in forecasts.group_by("model", maintain_order=True):
        lines.append(Line.of(str(model), rows, column, with_interval))

    return Panel(
        title=str(forecasts["station"][0]),
        lines=[line for line in lines if len(line.times) > 0],
        issued=forecasts["issued"][-1] if one_issue else None,
    )


def _panel_for_each_model(panel: Panel) -> list[Panel]:
    observed = [line for line in panel.lines if line.is_observed]
    panels = [replace(panel, lines=[*observed, line], model=line.name) for line in panel.lines if not line.is_observed]
    return panels or [panel]


def _issue_time(forecasts: pl.DataFrame) -> str:
    """The newest. The midnight that stands for a whole day goes unsaid."""
    text = f"{forecasts['issued'][-1]:%Y-%m-%d %H:%M}"
    return text.removesuffix(" 00:00") if _is_daily(forecasts) else text


def _history_start(forecasts: pl.DataFrame) -> datetime:
    """From when the observations that led up to a forecast are shown."""
    issued: datetime = forecasts.select(pl.col("issued").min()).item()
    last: datetime = forecasts.select(pl.col("time").max()).item()
    forecast_length = last - issued
    shortest = MIN_HISTORY_DAYS * DAY if _is_daily(forecasts) else DAY
    return issued - max(HISTORY_SHARE * forecast_length, shortest)


def _is_daily(forecasts: pl.DataFrame) -> bool:
    if horizon_unit(forecasts):
        return horizon_unit(forecasts) == "1d"
    return (forecasts["time"] == forecasts["time"].dt.truncate(DAY)).all()


def _observed_in_forecasts(forecasts: pl.DataFrame) -> pl.DataFrame:
    """`station`, `time` and `observed`, from the forecast table's own columns."""
    column = "observed_class" if _has_only_classes(forecasts) else "observed"
    observed = pl.col(column) if column in forecasts.columns else pl.lit(None, pl.Float64)
    return forecasts.select("station", "time", observed=observed)


def _observed_in_table(forecasts: pl.DataFrame, observations: pl.DataFrame, bands: Bands | None) -> pl.DataFrame:
    """`station`, `time` and `observed`, as daily means or as classes if the forecasts are."""
    target = targets_of(Source(forecasts), None, default_target(observations.columns))[0]
    table = observations_for(forecasts, Source(observations), target)
    if table is None:
        stations = listing(forecasts["station"].unique().sort())
        raise DataError(f"the observations have no station {stations}; check the names")

    needs_daily_means = table.step < target.step
    steps = []
    if bands and _has_only_classes(forecasts):
        steps.append(f"class_{bands.scale}")
    column = extend(target.column_at(table.step), *steps)
    observed = derive(table, [column]).frame.select("station", "time", observed=column)
    if needs_daily_means:
        # Every hour holds its day's mean, and one point a day is enough.
        observed = observed.filter(pl.col("time") == pl.col("time").dt.truncate(DAY))
    return observed
