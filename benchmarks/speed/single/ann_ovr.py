"""`ann-ovr` against scikit-learn's MLPClassifier, one per class, on the same samples.

    python -m benchmarks.speed.single.ann_ovr BEIJING_OBSERVATIONS

The task is the next hour's five PM2.5 classes at Dongsi, from memberships, with the last year held out.
"""

import sys
import warnings
from datetime import datetime
from functools import partial

import numpy as np
import polars as pl
from sklearn.metrics import matthews_corrcoef
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from benchmarks.timing import Run, call, figure, print_row
from pmtools.features.fuzzy.memberships import labelled_rows, learn_memberships
from pmtools.features.request import Request, resolve
from pmtools.features.training_rows import training_rows
from pmtools.models.nft_mep.one_vs_rest import OneVsRest
from pmtools.models.samples import Samples
from pmtools.table.grid import Table
from pmtools.table.split import split


def main() -> None:
    dongsi = pl.read_parquet(sys.argv[1]).filter(station="Dongsi")
    table = Table.of(split(dongsi, datetime(2016, 3, 1)))
    model = model_on_memberships(table)
    fitting = samples_of(model, training_rows(table))
    test = samples_of(model, table.where(pl.col("split") == "test"))

    def ours() -> np.ndarray:
        probabilities = model.predict_samples(model.fit_samples(fitting), test.x)
        return probabilities.argmax(axis=1) + 1

    def theirs(**settings: object) -> np.ndarray:
        network = MLPClassifier(hidden_layer_sizes=(6, 3), activation="logistic", random_state=0, **settings)
        pipeline = make_pipeline(MinMaxScaler(), OneVsRestClassifier(network))
        return pipeline.fit(fitting.x, fitting.y).predict(test.x)

    def result(timed: Run) -> str:
        return f"{figure(timed.seconds)} s, MCC {matthews_corrcoef(test.y, timed.output):.3f}"

    # scikit-learn warns whenever it stops at its limit of iterations.
    warnings.simplefilter("ignore")
    # The paper's SGD, in batches of 32, is far slower than either.
    fastest = min((call(partial(theirs, solver=solver)) for solver in ("adam", "lbfgs")), key=lambda run: run.seconds)
    persistence = matthews_corrcoef(test.y, test.baseline)
    print_row(
        "`ann_ovr.py`",
        "Five classes at one station",
        result(call(ours, 3)),
        f"`MLPClassifier` at its fastest: {result(fastest)}. Persistence has {persistence:.3f}.",
    )


def model_on_memberships(table: Table) -> OneVsRest:
    """`ann-ovr` on the default features, with memberships in place of the informative ones."""
    plain_task = resolve(Request(), table.columns, table.step, needs_classes=True)
    memberships = learn_memberships(labelled_rows(training_rows(table), plain_task), plain_task)
    features = []
    for name in plain_task.features:
        features.extend(memberships.get(name, [name]))
    task = resolve(Request(features=features), table.columns, table.step, needs_classes=True)
    return OneVsRest(task, OneVsRest.Settings())


def samples_of(model: OneVsRest, table: Table) -> Samples:
    _, _, by_horizon = model.samples(table)
    return next(by_horizon)


if __name__ == "__main__":
    main()
