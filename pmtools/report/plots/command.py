"""The `plot` command: check the options, choose the rows, and call the function of the kind that was asked for."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, get_args

import polars as pl

from pmtools.errors import UsageError, suggestion
from pmtools.features.regions.clustering import LINKAGES
from pmtools.flags import check_choice, check_whole_number
from pmtools.report.analyses import ANALYSES
from pmtools.report.plots import KINDS
from pmtools.report.plots.drawing.printing import Printing, printed_as
from pmtools.report.plots.selection import select_rows
from pmtools.report.plots.timelines.data import Timeline
from pmtools.report.plots.timelines.forecasts import forecast_timeline
from pmtools.report.plots.timelines.observations import series_timeline
from pmtools.scoring.rows.choosing import of_targets
from pmtools.scoring.rows.scorable import Split
from pmtools.table.inputs import AnyTable, as_source
from pmtools.table.stations.commas import whole_names

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The options that only some kinds take. A kind takes those that its function has as parameters.
OWN_OPTIONS = (
    *("columns", "horizon", "issued", "observations", "scale", "metrics", "by", "split"),
    *("k", "linkage", "surface", "outline", "calm", "months"),
)
TERMINAL_KINDS: dict[str, Callable[..., Timeline]] = {"forecast": forecast_timeline, "series": series_timeline}

Result = TypeVar("Result")


@dataclass(frozen=True, kw_only=True)
class PlotOptions:
    """The flags of `pmtools plot`, as values."""

    # Every kind takes these five. An `until` at midnight takes in that whole day.
    stations: Sequence[str] = ()
    target: str | None = None
    start: datetime | None = None
    until: datetime | None = None
    title: str | None = None
    # And these three, for print. A size is such as '85x60mm' or '8.5cm', and a font's is in points.
    size: str | None = None
    dpi: int | None = None
    font_size: float | None = None

    columns: Sequence[str] = ()
    horizon: Sequence[int] = ()
    issued: datetime | None = None
    observations: AnyTable | None = None
    scale: str | None = None
    metrics: Sequence[str] = ()
    by: Sequence[str] = ()
    split: Split | None = None
    k: int | None = None
    linkage: str | None = None
    calm: float | None = None
    surface: bool = False
    outline: Path | None = None
    months: str | None = None


def plot(kind: str, table: AnyTable, options: PlotOptions | None = None) -> "Figure":
    """Draw a table as a matplotlib figure of one of the `KINDS`."""
    options = options or PlotOptions()
    _check_kind(kind)
    printing = Printing.of(options.size, options.dpi, options.font_size)
    # Only this kind's module is imported, so that a plot starts sooner.
    draw: Callable[..., Figure] = getattr(import_module(f"pmtools.report.plots.{KINDS[kind]}"), kind)
    from pmtools.report.plots.drawing.fitting import fit_for_print
    from pmtools.report.plots.drawing.layout import set_title

    with printed_as(printing):
        figure = _run(kind, draw, table, options)
        if options.title is not None:
            set_title(figure, options.title)
        if printing != Printing():
            fit_for_print(figure)
    return figure


def plot_table(kind: str, table: AnyTable, options: PlotOptions | None = None) -> pl.DataFrame:
    """The numbers that one of the `ANALYSES` draws."""
    options = options or PlotOptions()
    _check_kind(kind)
    if kind not in ANALYSES:
        raise UsageError(f"`plot {kind}` gives no table, as {', '.join(ANALYSES)} do; write a .png, .svg or .pdf")
    for name in ("title", "size", "dpi", "font_size"):
        if getattr(options, name) is not None:
            raise UsageError(f"a table does not use {_flag(name)}; drop it")
    calculate: Callable[..., pl.DataFrame] = getattr(import_module(f"pmtools.report.analyses.{kind}"), kind)
    return _run(kind, calculate, table, options)


def plot_in_terminal(kind: str, table: AnyTable, options: PlotOptions, format: str | None = None) -> None:
    """Print a plot in characters. A picture is refused, whether the kind needs one or a flag asks for it."""
    from pmtools.report.plots.timelines.terminal import show_timeline

    _check_kind(kind)
    is_for_print = any(value is not None for value in (options.size, options.dpi, options.font_size))
    if format or is_for_print or kind not in TERMINAL_KINDS:
        numbers = ", or --to csv for its numbers" if kind in ANALYSES else ""
        raise UsageError(f"a picture is not for a terminal; add -o {kind}.{format or 'png'}{numbers}")
    timeline = _run(kind, TERMINAL_KINDS[kind], table, options)
    show_timeline(replace(timeline, title=options.title or timeline.title))


def _check_kind(kind: str) -> None:
    if kind not in KINDS:
        raise UsageError(f"unknown kind '{kind}'{suggestion(kind, KINDS)}; choose from: {', '.join(KINDS)}")


def _run(kind: str, function: Callable[..., Result], table: AnyTable, options: PlotOptions) -> Result:
    """Call a kind's function with the chosen rows, and with those of its own options that were given."""
    arguments = _given(options)
    _refuse_unused(kind, arguments, function)
    _check_values(options)
    if options.observations is not None:
        arguments["observations"] = as_source(options.observations).frame()
    source = as_source(table)
    rows = select_rows(of_targets(source, options.target), options.stations, options.start, options.until)
    if options.by:
        arguments["by"] = whole_names(options.by, rows.columns)
    return function(rows, **arguments)


def _given(options: PlotOptions) -> dict[str, object]:
    given = {}
    for name in OWN_OPTIONS:
        value = getattr(options, name)
        is_empty = isinstance(value, Sequence) and len(value) == 0
        if value is not None and value is not False and not is_empty:
            given[name] = value
    return given


def _refuse_unused(kind: str, given: Iterable[str], function: Callable[..., object]) -> None:
    # The first parameter is the table.
    _, *parameters = inspect.signature(function).parameters
    for name in given:
        if name not in parameters:
            raise UsageError(f"`plot {kind}` does not use {_flag(name)}; drop it")


def _flag(option: str) -> str:
    return f"-{option}" if len(option) == 1 else f"--{option.replace('_', '-')}"


def _check_values(options: PlotOptions) -> None:
    check_choice("--split", options.split, get_args(Split))
    check_choice("--linkage", options.linkage, LINKAGES)
    if options.k is not None:
        check_whole_number("-k", options.k, low=1)
