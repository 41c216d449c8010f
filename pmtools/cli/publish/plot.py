from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from pmtools.cli.options import Files, Months, Outline, Output, Scale, TableTarget
from pmtools.flags import as_list
from pmtools.report.plots import KINDS


def command(
    kind: Annotated[str, Argument(metavar="KIND", help="What to draw; see above.", autocompletion=lambda: list(KINDS))],
    files: Files = None,
    station: Annotated[str | None, Option(metavar="NAMES", help="Only these stations.")] = None,
    target: TableTarget = None,
    start: Annotated[str | None, Option("--from", metavar="TIME", help="Only from this time on.")] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="Only up to this time, or to this day's end.")] = None,
    columns: Annotated[
        str | None, Option(metavar="NAMES", help="Names, globs and `weather`. Default: the target.")
    ] = None,
    horizon: Annotated[str | None, Option(metavar="STEPS", help="Only these horizons.")] = None,
    issued: Annotated[str | None, Option(metavar="TIME", help="Draw the forecast issued then.")] = None,
    observations: Annotated[
        Path | None, Option(metavar="FILE", help="Draw these observations beside a forecast.")
    ] = None,
    scale: Scale = None,
    metrics: Annotated[str | None, Option(metavar="NAMES", help="Scores to draw, named as by `evaluate`.")] = None,
    by: Annotated[str | None, Option(metavar="NAMES", help="Draw apart by station, season or any column.")] = None,
    split: Annotated[Literal["test", "train", "all"] | None, Option(help="Rows to score. Default: test.")] = None,
    k: Annotated[int | None, Option("-k", min=1, metavar="N", help="Regions in a dendrogram. Default: 3.")] = None,
    linkage: Annotated[
        Literal["ward", "complete", "average", "single"] | None, Option(help="Of a dendrogram. Default: ward.")
    ] = None,
    calm: Annotated[float | None, Option(metavar="M/S", help="Slower winds have no direction. Default: 0.5.")] = None,
    months: Months = None,
    surface: Annotated[bool, Option("--surface", help="On a map, shade the estimates between stations.")] = False,
    outline: Outline = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="Replace the title.")] = None,
    size: Annotated[
        str | None,
        Option("--size", metavar="SIZE", help="For print, such as 85x60mm, 3.3x2.5in or, as a width, 8.5cm."),
    ] = None,
    dpi: Annotated[int | None, Option(metavar="N", help="Pixels per inch. Default: 150, or 300 with --size.")] = None,
    font_size: Annotated[
        float | None, Option(metavar="POINTS", help="Of all text. Default: 9, or 8 with --size.")
    ] = None,
    output: Output = None,
    to: Annotated[
        Literal["png", "svg", "pdf", "csv", "parquet", "json", "markdown", "latex"] | None,
        Option("--to", metavar="FORMAT", help="png, svg, pdf or a table's. Default: by the output's suffix, else png."),
    ] = None,
) -> None:
    """Draw a figure as PNG, SVG or PDF.

    From forecasts: `forecast`, `scatter`, `confusion` and `reliability`. From forecasts or their scores:
    `skill` and `scores`. From observations: `series`, `calendar`, `coverage`, `histogram`, `classes` and
    `dendrogram`. After `fuzzify`, `cluster` and `select`: `memberships`, `regions` and `relevance`.

    From forecasts or observations: `map`.

    From observations too: `variation`, `rose`, `polar`, `trend` and `pairs`. These five give their numbers
    instead with --to csv, parquet, json, markdown or latex, or an output of that suffix.

    On a terminal with no -o, `forecast` and `series` are drawn there.

    \b
    pmtools plot forecast forecast.csv --scale us-2024 -o forecast.png
    pmtools evaluate forecast.csv | pmtools plot skill -o skill.svg
    pmtools plot calendar daily.csv -o calendar.pdf
    pmtools plot rose obs.parquet --columns pm25 --by station -o roses.png
    pmtools plot variation obs.parquet --to csv
    """
    from pmtools.cli.output import emit, emit_bytes, image_format, is_table_format, on_terminal
    from pmtools.report.plots.command import PlotOptions, plot, plot_in_terminal, plot_table
    from pmtools.table.files.write import check_writable
    from pmtools.table.inputs import InputFiles
    from pmtools.table.time.steps import parse_range, parse_time

    options = PlotOptions(
        stations=as_list(station),
        target=target,
        start=parse_time(start) if start else None,
        until=parse_time(until) if until else None,
        title=title,
        size=size,
        dpi=dpi,
        font_size=font_size,
        columns=as_list(columns),
        horizon=parse_range(horizon) if horizon else (),
        issued=parse_time(issued) if issued else None,
        observations=InputFiles([observations]) if observations else None,
        scale=scale or None,
        metrics=as_list(metrics),
        by=as_list(by),
        split=split,
        k=k,
        linkage=linkage,
        calm=calm,
        surface=surface,
        outline=outline,
        months=months,
    )
    if is_table_format(to, output):
        check_writable(output)
        emit(plot_table(kind, InputFiles(files), options), output, to)
        return
    if on_terminal(output):
        plot_in_terminal(kind, InputFiles(files), options, to)
        return
    format = image_format(to, output)
    check_writable(output)
    figure = plot(kind, InputFiles(files), options)

    # This loads matplotlib, which a plot in the terminal and a refused flag need not wait for.
    from pmtools.report.plots.drawing.export import render

    emit_bytes(render(figure, format), output)
