"""Import XGBoost without scikit-learn, which it loads only for `XGBRegressor`. That is most of its time to import."""

import importlib
import sys
from contextvars import ContextVar
from typing import Any

# It leaves `XGBRegressor` unusable in this process, so it is only for a command, and not for a Python user's session.
_is_own_process = ContextVar("is_own_process", default=False)


def allow_xgboost_without_scikit_learn() -> None:
    _is_own_process.set(True)


def import_xgboost() -> Any:
    if not _is_own_process.get() or "sklearn" in sys.modules:
        return importlib.import_module("xgboost")
    # Python then refuses to import it, and XGBoost takes it to be not installed.
    modules: dict[str, Any] = sys.modules
    modules["sklearn"] = None
    try:
        return importlib.import_module("xgboost")
    finally:
        del modules["sklearn"]
