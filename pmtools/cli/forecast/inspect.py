from typing import Annotated

from typer import Option

from pmtools.cli.options import ModelFile, Output, To


def command(
    model: ModelFile,
    table: Annotated[
        str | None, Option(metavar="TITLE", help="Write one of the card's tables, such as validation.")
    ] = None,
    target: Annotated[str | None, Option(metavar="COLUMNS", help="Only these of the model's targets.")] = None,
    output: Output = None,
    to: To = None,
) -> None:
    """Show a model's task, inputs, training span and validation scores.

    \b
    pmtools inspect pm25.model
    pmtools inspect pm25.model --to json
    pmtools inspect pm25.model --table validation --to markdown
    """
    from pmtools.cli.output import emit, emit_bytes, on_terminal
    from pmtools.forecasting.model_file.container import load
    from pmtools.forecasting.targets.bundle import bundled, chosen
    from pmtools.report.documents.headings import Subject
    from pmtools.report.model_card import inspect, show_card
    from pmtools.table.files.formats import choose_format

    members = chosen(load(model), target)
    trained = bundled(list(members.values()))
    format = choose_format(to, output, "text")
    if on_terminal(output) and format == "text" and not table:
        show_card(trained)
        return
    card = inspect(trained, table, format)
    if isinstance(card, str):
        emit_bytes(card.encode(), output)
    else:
        emit(card, output, to, subject=Subject(next(iter(members))))
