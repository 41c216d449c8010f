"""Inputs from the pretrained model: what it forecasts, and what its regressions have found in the last weeks."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pmtools.models.auto.inputs.view import View
from pmtools.models.panels.inputs import PRETRAINED, Input
from pmtools.models.pretrained.running import Run

REGRESSIONS = "regressions"


def pretrained_inputs(view: View) -> Iterator[Input]:
    run = view.pretrained_run
    if run is None:
        return
    for each in _inputs(view, run):
        yield replace(each, values=np.where(run.is_silent, np.nan, each.values))


def _inputs(view: View, run: Run) -> Iterator[Input]:
    leads = run.weights.pace.regression_leads
    estimate = run.at_leads(leads)
    unit = np.float32(view.layout.unit) * view.sqrt_level
    for position, lead in enumerate(leads):
        change = view.layout.in_target_units(estimate.mean[:, position]) - view.now
        yield Input(f"pretrained change {lead}", PRETRAINED, change / view.sqrt_level)
        yield Input(f"pretrained lower width {lead}", PRETRAINED, estimate.lower_width[:, position] / unit)
        yield Input(f"pretrained upper width {lead}", PRETRAINED, estimate.upper_width[:, position] / unit)
    for name, values in run.regressions.items():
        yield Input(name, REGRESSIONS, values)
