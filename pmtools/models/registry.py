"""The models by name. Each is imported only when it is used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pmtools.errors import UsageError, suggestion

if TYPE_CHECKING:
    from pmtools.models.protocol import Model

# name: "module.Class" under pmtools.models. The class's docstring opens with its summary.
MODELS = {
    "auto": "auto.model.Auto",
    "pretrained": "pretrained.model.Pretrained",
    "persistence": "baselines.Persistence",
    "climatology": "baselines.Climatology",
    "ann-ovr": "nft_mep.one_vs_rest.OneVsRest",
    "nft-mep": "nft_mep.model.NftMep",
    "mlr": "mlr.Mlr",
    "grnn": "ffbp.grnn.Grnn",
    "ffbp": "ffbp.model.Ffbp",
    "ann": "neural.networks.Dense",
    "cnn": "neural.networks.Convolutional",
    "rf": "trees.forest.Forest",
    "xgb": "trees.boosting.Boosting",
    "svr": "svr.model.SupportVectors",
    "anfis": "anfis.model.Anfis",
    "tes": "smoothing.tes.Tes",
    "mlr-tes": "smoothing.hybrids.MlrTes",
    "ann-tes": "smoothing.hybrids.AnnTes",
    "arima": "arima.model.Arima",
    "arimax": "arima.model.Arimax",
    "lstm": "neural.lstm.Lstm",
}


def model_class(name: str) -> type["Model[Any]"]:
    if name not in MODELS:
        raise UsageError(f"unknown model '{name}'{suggestion(name, MODELS)}; choose from: {', '.join(MODELS)}")
    module, _, attribute = MODELS[name].rpartition(".")
    found: type[Model[Any]] = getattr(import_module(f"pmtools.models.{module}"), attribute)
    return found
