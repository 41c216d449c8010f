from typing import Annotated

from typer import Argument

from pmtools.cli.options import Output, To, model_names


def command(
    model: Annotated[
        str | None, Argument(metavar="[MODEL]", help="List this model's settings.", autocompletion=model_names)
    ] = None,
    output: Output = None,
    to: To = None,
) -> None:
    """List the models, or one model's settings.

    \b
    pmtools models
    pmtools models nft-mep
    """
    from pmtools.cli.output import emit
    from pmtools.report.model_list import list_models

    emit(list_models(model), output, to)
