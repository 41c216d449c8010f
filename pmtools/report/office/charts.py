"""Figures inside the page, so that it needs no other file."""

import base64

from matplotlib.figure import Figure

from pmtools.report.plots.drawing.export import render


def data_url(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(render(figure, "svg")).decode()
