"""Forecasts against what was then observed."""

from pmtools.report.plots.verification.classes import confusion
from pmtools.report.plots.verification.concentrations import scatter
from pmtools.report.plots.verification.probabilities import reliability

__all__ = ["confusion", "reliability", "scatter"]
