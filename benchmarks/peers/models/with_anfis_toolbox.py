"""Fit 16 rules with anfis-toolbox, and print the time and the forecasts of the other rows as JSON.

with_anfis_toolbox.py SAMPLES FITTED_ROWS EPOCHS
"""

import json
import sys

import numpy as np
from anfis_toolbox import ANFISRegressor

from benchmarks.timing import call

data = dict(np.load(sys.argv[1]))
fitted, epochs = map(int, sys.argv[2:])


def fit():
    model = ANFISRegressor(n_mfs=2, mf_type="bell", optimizer="hybrid", epochs=epochs, random_state=0)
    model.fit(data["x"][:fitted], data["y"][:fitted])
    return model


timed = call(fit, 3)
print(json.dumps({"seconds": timed.seconds, "forecast": timed.output.predict(data["x"][fitted:]).ravel().tolist()}))
