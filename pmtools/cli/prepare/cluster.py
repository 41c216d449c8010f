from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from pmtools.cli.options import Files, Output, To


def command(
    files: Files = None,
    k: Annotated[
        str | None, Option("-k", metavar="N|auto", help="How many regions; auto goes by silhouette. Default: 3.")
    ] = None,
    linkage: Annotated[
        Literal["ward", "complete", "average", "single"] | None, Option(help="How groups merge. Default: ward.")
    ] = None,
    target: Annotated[str | None, Option(metavar="COLUMN", help="What to compare. Default: pm25, else pm10.")] = None,
    coverage: Annotated[
        float, Option(min=0, max=100, metavar="PERCENT", help="A station needs values on this share of the days.")
    ] = 75,
    regions: Annotated[
        Path | None, Option(metavar="FILE", help="Reuse the `station` and `region` columns of this table.")
    ] = None,
    average: Annotated[bool, Option("--average", help="Write each region's mean series, as a station.")] = False,
    stations: Annotated[bool, Option("--stations", help="Write one row per station, with its region.")] = False,
    summary: Annotated[bool, Option("--summary", help="Write one row of statistics per region.")] = False,
    output: Output = None,
    to: To = None,
) -> None:
    """Group stations by pollution level, and add the column `region`.

    Stations are compared by their daily means on train rows. Three regions are named HPR, MPR and LPR
    (high, medium, low), two HPR and LPR, and any other number PR1, PR2... from the most polluted down.

    \b
    pmtools cluster -k 2 --summary daily.csv
    pmtools cluster -k 2 --stations daily.csv -o members.csv
    pmtools cluster --regions members.csv --average daily.csv -o regions.csv
    """
    from pmtools.cli.output import emit
    from pmtools.features.regions.command import cluster_batches
    from pmtools.report.documents.headings import Subject
    from pmtools.table.inputs import InputFiles

    observations = InputFiles(files)
    batches = cluster_batches(
        observations,
        k=k,
        linkage=linkage,
        target=target,
        coverage=coverage,
        regions=regions,
        average=average,
        stations=stations,
        summary=summary,
    )
    subject = Subject(target or "", is_summary=stations or summary)
    emit(batches, output, to, "csv" if stations or summary else observations.format, subject)
