from pathlib import Path
from typing import Annotated

from typer import Option

from pmtools.cli.options import Files, Outline, scale_names


def command(
    files: Files = None,
    standard: Annotated[
        str | None,
        Option(
            "--standard",
            "--scale",
            metavar="NAME",
            help="Such as th-2023 or us-2024, or your own FILE.toml.",
            autocompletion=scale_names,
        ),
    ] = None,
    observations: Annotated[
        Path | None, Option(metavar="FILE", help="What was measured: for the class now, and today's earlier hours.")
    ] = None,
    language: Annotated[
        str | None, Option(metavar="NAMES", help="en, es, th or your own FILE.toml. Several give a page each.")
    ] = None,
    title: Annotated[str | None, Option(metavar="TEXT", help="The area's name, such as a city.")] = None,
    url: Annotated[str | None, Option(metavar="ADDRESS", help="Where the site is served, for the feeds.")] = None,
    outline: Outline = None,
    now: Annotated[str | None, Option(metavar="TIME", help="The time now, as for `predict`.")] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FOLDER", help="Publish a static site here. Default: plain lines."),
    ] = None,
) -> None:
    """Tell the public: the official class by day, advice and warnings.

    Takes hourly or daily forecasts, or both. Prints a few plain lines, or with -o publishes a page, its data, a
    feed and a CAP message for each warning. Exit 3 means a new or raised watch or warning, and exit 1 that some
    station could not be judged. A site remembers what it has sent.

    \b
    pmtools predict pretrained obs.parquet --latest --now 2022-01-12T09:20 -o hourly.csv
    pmtools bulletin hourly.csv --standard us-2024 || test $? = 3
    pmtools bulletin hourly.csv --observations obs.parquet --standard th-2023 --language th,en -o www/ || test $? = 3
    """
    from pmtools.cli.output import emit_text
    from pmtools.cli.streams import tell
    from pmtools.report.bulletin.command import bulletin
    from pmtools.table.files.formats import is_stdout
    from pmtools.table.inputs import InputFiles
    from pmtools.table.time.steps import parse_instant

    issued = bulletin(
        InputFiles(files),
        standard,
        observations=InputFiles([observations]) if observations else None,
        output=None if is_stdout(output) else output,
        language=language,
        title=title,
        url=url,
        outline=outline,
        now=parse_instant(now) if now else None,
    )
    if is_stdout(output):
        emit_text(issued.text, None)
    for message in issued.sent:
        if message.level is None:
            tell(f"pmtools: {message.wordings[0].headline}")
    issued.raise_unless_clear()
