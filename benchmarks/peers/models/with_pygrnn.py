"""Score each sigma with pyGRNN, and print the time and the errors as JSON.

with_pygrnn.py SAMPLES FITTED_ROWS SIGMA...
"""

import json
import sys

import numpy as np
from pyGRNN import GRNN

from benchmarks.timing import call


def search(x, y, fitted, sigmas):
    x = (x - x[:fitted].min(axis=0)) / np.ptp(x[:fitted], axis=0)
    rmse = []
    for sigma in sigmas:
        model = GRNN(calibration="None", sigma=sigma)
        model.fit(x[:fitted], y[:fitted])
        rmse.append(float(np.sqrt(np.mean((model.predict(x[fitted:]) - y[fitted:]) ** 2))))
    return rmse


data = dict(np.load(sys.argv[1]))
timed = call(lambda: search(data["x"], data["y"], int(sys.argv[2]), map(float, sys.argv[3:])))
print(json.dumps({"seconds": timed.seconds, "rmse": timed.output}))
