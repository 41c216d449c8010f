"""`pmtools lagfeat`: add lags, windows, calendar and neighbour columns."""

from collections.abc import Iterator

import polars as pl

from pmtools.errors import UsageError
from pmtools.features.derive import derive
from pmtools.features.lags.naming import calendar_names, circular_names, history_names, lead_names
from pmtools.features.lags.neighbours import nearest_stations, own_inputs, require_stations
from pmtools.features.names import CALENDAR_PERIODS, STATISTICS, parse
from pmtools.features.request import Request, expand_columns, resolve
from pmtools.flags import Names, Steps, as_list, as_text, check_choice, check_whole_number
from pmtools.table.inputs import AnyTable, as_source, in_memory
from pmtools.table.source import Source
from pmtools.table.stations.commas import whole_names


def lagfeat_batches(
    observations: AnyTable,
    *,
    columns: Names = None,
    lags: Steps = None,
    rolling: Steps = None,
    stats: Names = "mean",
    diff: Steps = None,
    calendar: Names = None,
    circular: bool = False,
    neighbours: Names = None,
    site: str | None = None,
    nearest: int | None = None,
    neighbours_only: bool = False,
    target: str | None = None,
    leads: Steps = None,
) -> Iterator[pl.DataFrame]:
    """Add lags, windows, calendar and neighbour columns. The keywords are the flags of `pmtools lagfeat`."""
    columns = as_list(columns)
    stats = as_list(stats)
    calendar = as_list(calendar)
    neighbours = as_list(neighbours)
    lags = as_text(lags)
    rolling = as_text(rolling)
    diff = as_text(diff)
    leads = as_text(leads)
    site = as_text(site)

    _check_neighbour_flags(neighbours, site, nearest, neighbours_only)
    needs_columns = any([lags, rolling, diff, leads, neighbours, nearest])
    if not any([needs_columns, calendar, circular, columns, site]):
        raise UsageError("nothing to add; ask for --lags, --rolling, --diff, --calendar, --neighbours or --leads")
    for statistic in stats:
        check_choice("--stats", statistic, STATISTICS)
    for part in calendar:
        check_choice("--calendar", part, list(CALENDAR_PERIODS))

    source = as_source(observations)
    step = source.step()
    columns = expand_columns(columns, source.columns)
    if neighbours:
        neighbours = whole_names(neighbours, source.stations)
    if needs_columns and not columns:
        columns = [_resolve_target(source, target)]
    if site:
        require_stations([site], source.stations)
    if site and nearest:
        neighbours = nearest_stations(source, site, nearest, columns)
    # A site is not its own neighbour, so the same list of neighbours can be given for each of them in turn.
    neighbours = [station for station in neighbours if station != site]

    wanted = [
        *columns,
        *history_names(columns, step, lags, rolling, stats, diff, neighbours),
        *calendar_names(calendar, circular),
        *lead_names(columns, step, leads),
    ]
    if circular:
        wanted += circular_names([*source.columns, *wanted])
    added = [name for name in wanted if name not in source.columns]
    dropped = own_inputs([*source.columns, *added], _resolve_target(source, target)) if neighbours_only else []
    return _batches(source, added, dropped, site)


lagfeat = in_memory(lagfeat_batches)


def _check_neighbour_flags(neighbours: list[str], site: str | None, nearest: int | None, neighbours_only: bool) -> None:
    if nearest is not None:
        check_whole_number("--nearest", nearest, 1)
        if neighbours or not site:
            raise UsageError("--nearest finds one station's neighbours; give --site STATION, and no --neighbours")
    if neighbours_only and not (neighbours or nearest):
        raise UsageError("--neighbours-only needs --neighbours, or --site with --nearest")


def _resolve_target(source: Source, asked: str | None) -> str:
    return resolve(Request(asked), source.columns, source.step()).target


def _batches(source: Source, added: list[str], dropped: list[str], site: str | None) -> Iterator[pl.DataFrame]:
    # Taken from the whole table, since one site's rows may lie further apart.
    step = source.step()
    neighbours = sorted({station for name in added for station in parse(name).stations})
    if neighbours:
        require_stations(neighbours, source.stations)
    if site:
        source = Source(source.data.filter(pl.col("station").is_in([site, *neighbours])), source.format)
    batches = (derive(table, added).drop(*dropped).rows() for table in source.by_station(step, context=neighbours))
    if site:
        return (rows.filter(station=site) for rows in batches)
    return batches
