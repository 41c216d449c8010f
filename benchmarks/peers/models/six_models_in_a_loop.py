"""The six-model study with scikit-learn, XGBoost and torch as they come.

six_models_in_a_loop.py DAYS OUT
"""

import copy
import sys
from pathlib import Path

import numpy as np
import torch
from sklearn.ensemble import RandomForestRegressor
from sklearn.svm import SVR
from torch import nn
from xgboost import XGBRegressor


def standardised(fit):
    def run(x, y, new):
        mean, sd = x.mean(0), x.std(0)
        return fit((x - mean) / sd, (y - y.mean()) / y.std(), (new - mean) / sd) * y.std() + y.mean()

    return run


def network(net, rate, cap, x, y, new):
    x, y, new = (torch.tensor(each, dtype=torch.float32) for each in (x, y[:, None], new))
    cut, optimiser, best = round(0.8 * len(y)), torch.optim.Adam(net.parameters(), rate), (np.inf, 0, None)
    for epoch in range(500):
        net.train()
        for rows in torch.randperm(cut).split(32):
            optimiser.zero_grad()
            nn.functional.mse_loss(net(x[rows]), y[rows]).backward()
            optimiser.step()
            for layer in net[:-1:3] if cap else ():
                layer.weight.data.renorm_(2, 0, cap)
        net.eval()
        with torch.no_grad():
            loss = nn.functional.mse_loss(net(x[cut:]), y[cut:]).item()
        if loss < best[0]:
            best = loss, epoch, copy.deepcopy(net.state_dict())
        if epoch - best[1] >= 30:
            break
    net.load_state_dict(best[2])
    return net(new).detach().numpy()[:, 0]


def ann(x, y, new):
    sizes, layers = [x.shape[1], 60, 20, 30, 20], []
    for inputs, outputs, activation in zip(sizes, sizes[1:], [nn.ReLU, nn.Tanh, nn.ReLU, nn.ReLU], strict=False):
        layers += [nn.Linear(inputs, outputs), activation(), nn.Dropout(0.4)]
    return network(nn.Sequential(*layers, nn.Linear(20, 1)), 0.0015, 3, x, y, new)


def cnn(x, y, new):
    front = [nn.Conv1d(1, 192, 1), nn.Tanh(), nn.MaxPool1d(2, ceil_mode=True), nn.Flatten()]
    net = nn.Sequential(*front, nn.Linear((x.shape[1] + 1) // 2 * 192, 128), nn.Tanh(), nn.Linear(128, 1))
    return network(net, 0.0006, None, x[:, None], y, new[:, None])


def grnn(x, y, new):
    squares = (((new[:, None] - x) / np.ptp(x, axis=0)) ** 2).sum(2)
    weights = np.exp((squares.min(1, keepdims=True) - squares) / (2 * 0.111**2))
    return weights @ y / weights.sum(1)


def library(model):
    return lambda x, y, new: model.fit(x, y).predict(new)


forest = {"max_depth": 12, "min_samples_split": 4, "min_samples_leaf": 5, "max_leaf_nodes": 90, "random_state": 0}
boosting = {"max_depth": 3, "learning_rate": 0.0005, "subsample": 0.5, "colsample_bytree": 0.8, "min_child_weight": 3}
models = {
    "rf": library(RandomForestRegressor(1500, **forest)),
    "xgb": library(XGBRegressor(n_estimators=10000, **boosting)),
    "svr": standardised(library(SVR())),
    "ann": standardised(ann),
    "grnn": grnn,
    "cnn": standardised(cnn),
}
torch.manual_seed(0)
data = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1, usecols=range(1, 8))
y, x, test = data[:, 0], data[:, 1:], round(0.8 * len(data))
order = np.argsort(-np.abs(np.corrcoef(data[:test].T)[0, 1:]))
with Path(sys.argv[2]).open("w") as output:
    print("model,scenario,validation_rmse,rmse", file=output)
    for name, fit in models.items():
        for count in range(1, 7):
            own, errors = x[:, order[:count]], []
            for start, end in ((round(0.8 * test), test), (test, len(y))):
                errors.append(np.sqrt(np.mean((fit(own[:start], y[:start], own[start:end]) - y[start:end]) ** 2)))
            print(name, count, *errors, sep=",", file=output)
