from typing import Annotated

from typer import Option

from pmtools.cli.options import Features, Files, Horizon, Months, Output, Seed, Target, To


def command(
    files: Files = None,
    rough: Annotated[bool, Option("--rough", help="Rank by the vote of four rough-set selectors.")] = False,
    pearson: Annotated[bool, Option("--pearson", help="Rank by the size of the correlation with the target.")] = False,
    outliers: Annotated[bool, Option("--outliers", help="First drop train rows 3 IQR beyond the quartiles.")] = False,
    relevance: Annotated[bool, Option("--relevance", help="Write the ranking in place of the table.")] = False,
    keep: Annotated[
        int | None, Option(min=1, metavar="N", help="Keep the best N. Default: those that reach --least.")
    ] = None,
    least: Annotated[
        float | None,
        Option(min=0, max=1, metavar="SHARE", help="Relevance needed. Default: 0.1; with --rough 0.5, for 5 at most."),
    ] = None,
    radii: Annotated[str | None, Option(metavar="SIZES", help="Radii to sweep. Default: 0.05 to 0.3.")] = None,
    inclusions: Annotated[str | None, Option(metavar="SHARES", help="Inclusions to sweep. Default: 0.8,0.9,1.")] = None,
    paper: Annotated[bool, Option("--paper", help="Sweep both from 0.05 to 1, and let noise win votes.")] = False,
    target: Target = None,
    horizon: Horizon = None,
    features: Features = None,
    months: Months = None,
    seed: Seed = 0,
    output: Output = None,
    to: To = None,
) -> None:
    """Keep the features that matter, by rough sets or correlation.

    Learns from train rows, against the nearest horizon. The target is added, so that `train` needs no
    repeated flags.

    \b
    pmtools select --rough --horizon 0 --features weather obs.parquet | pmtools train anfis -o site.model
    pmtools select --pearson --relevance --horizon 0 daily.csv
    """
    from pmtools.cli.output import emit
    from pmtools.features.selection.command import select_batches
    from pmtools.table.inputs import InputFiles

    observations = InputFiles(files)
    batches = select_batches(
        observations,
        rough=rough,
        pearson=pearson,
        outliers=outliers,
        relevance=relevance,
        keep=keep,
        least=least,
        radii=radii,
        inclusions=inclusions,
        paper=paper,
        target=target,
        horizon=horizon,
        features=features,
        months=months,
        seed=seed,
    )
    emit(batches, output, to, "csv" if relevance else observations.format)
