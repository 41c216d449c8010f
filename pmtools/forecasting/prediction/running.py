"""Run a trained model on a window."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pmtools.errors import DataError, listing
from pmtools.features.derive import derive
from pmtools.features.names import parse
from pmtools.forecasting.prediction.windows import Window
from pmtools.forecasting.trained import POOLED, Trained
from pmtools.models.protocol import Prediction
from pmtools.progress import log
from pmtools.table.grid import NO_STATION
from pmtools.table.guidance import Guidance

# Rows times horizons in one piece of work.
MAX_FORECASTS = 2_600_000
# A model that reads every station works through weeks of their past each time that it runs, so for speed it runs on
# this many pieces at once.
PIECES_AT_ONCE = 5


@dataclass(frozen=True)
class ModelRun:
    """One fit's forecasts from the rows of a window."""

    # Its key in `Trained.fits`.
    fit_key: str
    window: Window
    prediction: Prediction
    had_guidance: bool


def run_model(trained: Trained, window: Window, guidance: Guidance | None) -> Iterator[ModelRun]:
    """Forecast from the window's rows, in pieces of bounded size."""
    model = trained.model_given(guidance) if guidance else trained.model
    for fit_key, own_window in _by_fit(trained, window):
        table = own_window.table
        in_season = trained.task.in_season(table)
        predict = partial(model.predict, trained.fits[fit_key], table)
        at_once = PIECES_AT_ONCE if trained.needs.every_station else 1
        for rows, prediction in _by_piece(predict, _pieces(trained, own_window), at_once):
            _require_finite(trained, prediction)
            if trained.task.is_never_negative:
                prediction = _never_negative(prediction)
            out_of_season = ~in_season[rows]
            prediction = replace(prediction, degraded=prediction.degraded | {"out of season": out_of_season})
            yield ModelRun(fit_key, replace(own_window, rows=rows), prediction, had_guidance=guidance is not None)


def _by_fit(trained: Trained, window: Window) -> Iterator[tuple[str, Window]]:
    """Each fit, with the part of the window that it serves."""
    if POOLED in trained.fits:
        yield POOLED, window
        return
    # Neighbours' columns are made while all stations are still in one table.
    table = derive(window.table, [name for name in trained.needs.columns if parse(name).stations])
    window = replace(window, table=table)
    without_fit = []
    for station in table.spans:
        own_window = window.of_station(station)
        fit_key = station
        if station == NO_STATION and len(trained.fits) == 1:
            # A table that names no station is taken for the only one there is.
            (fit_key,) = trained.fits
        if fit_key in trained.fits:
            yield fit_key, own_window
        elif len(own_window.rows):
            without_fit.append(station or "a table without `station`")
    if without_fit:
        log.warning(f"{trained.name} was fitted per station and has no fit for {listing(without_fit)}; train it again")


def _pieces(trained: Trained, window: Window) -> list[np.ndarray]:
    rows = window.rows
    count = math.ceil(len(rows) * len(trained.task.horizons) / MAX_FORECASTS)
    if count == 0:
        return []
    if count > 1 and trained.needs.every_station:
        # Each piece is a stretch of time, since it reads all stations anyway.
        rows = rows[np.argsort(window.table.times[rows], kind="stable")]
    return [np.sort(piece) for piece in np.array_split(rows, count)]


def _by_piece(
    predict: Callable[[np.ndarray], Prediction], pieces: list[np.ndarray], at_once: int
) -> Iterator[tuple[np.ndarray, Prediction]]:
    """Each piece's rows and their prediction, which is made for several pieces at once."""
    for first in range(0, len(pieces), at_once):
        group = pieces[first : first + at_once]
        rows = np.sort(np.concatenate(group))
        prediction = predict(rows)
        for piece in group:
            yield piece, prediction.take(np.searchsorted(rows, piece)) if len(group) > 1 else prediction
        # Its memory is needed for the next.
        del prediction


def _require_finite(trained: Trained, prediction: Prediction) -> None:
    for output in (prediction.value, prediction.probabilities):
        if output is not None and not np.isfinite(output).all():
            raise DataError(
                f"{trained.name} gave no finite forecast; check that the inputs' units match `pmtools inspect`"
            )


def _never_negative(prediction: Prediction) -> Prediction:
    if prediction.value is not None:
        prediction = replace(prediction, value=np.maximum(prediction.value, 0))
    return prediction
