"""The figure itself, which keeps its title, shared axis labels and legends clear of the panels and of each other."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from pmtools.report.plots.drawing.printing import current_printing, printed_as
from pmtools.report.plots.drawing.style import styled

# Inches between the figure's edge and its text.
EDGE = 0.04


class Sheet(Figure):
    """matplotlib's own layout would draw a legend over a long title, over a shared label, or over another legend."""

    def __init__(self, width: float, height: float) -> None:
        self.printing = current_printing()
        self.panel_layout = ConstrainedLayoutEngine()
        super().__init__(figsize=(width, height), dpi=self.printing.dpi, layout=self.panel_layout)
        # A canvas keeps its renderer, which makes measuring text quick.
        FigureCanvasAgg(self)
        self.heading: Text | None = None
        self.x_label: Text | None = None
        self.y_label: Text | None = None
        # The share of the figure that was left for the panels, when it was last drawn.
        self.panel_area = Bbox.unit()

    # matplotlib leaves these three alone once they have a position. `_place_margins` gives them their real one.
    def suptitle(self, t: str, **kwargs: Any) -> Text:
        self.heading = super().suptitle(t, **({"x": 0, "y": 1, "ha": "left", "wrap": True} | kwargs))
        return self.heading

    def supxlabel(self, t: str, **kwargs: Any) -> Text:
        self.x_label = super().supxlabel(t, **({"y": 0, "wrap": True} | kwargs))
        return self.x_label

    def supylabel(self, t: str, **kwargs: Any) -> Text:
        self.y_label = super().supylabel(t, **({"x": 0} | kwargs))
        return self.y_label

    def draw(self, renderer: RendererBase) -> None:
        self.panel_area = self._place_margins(renderer)
        if self.panel_area.width > 0 and self.panel_area.height > 0:
            self.panel_layout.set(rect=self.panel_area.bounds)
        super().draw(renderer)

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        """With our settings, so that a PDF saved from Python has its fonts embedded as the command's has."""
        with printed_as(self.printing):
            styled(super().savefig)(*args, **kwargs)

    def _place_margins(self, renderer: RendererBase) -> Bbox:
        """Stack things inwards from the edges, and return what is left. All are in shares of the figure."""

        def extent(artist: Any) -> Bbox:
            box: Bbox = artist.get_window_extent(renderer).transformed(self.transFigure.inverted())
            return box

        x_edge = EDGE / self.get_figwidth()
        y_edge = EDGE / self.get_figheight()
        left, bottom, right, top = 0.0, 0.0, 1.0, 1.0
        if self.heading and self.heading.get_text():
            self.heading.set_position((x_edge, top - y_edge))
            top -= extent(self.heading).height + 2 * y_edge

        if self.printing.has_legends_below:
            for legend in reversed(self.legends):
                legend.set_loc("lower center")
                legend.set_bbox_to_anchor((0.5, bottom))
                bottom += extent(legend).height
        elif self.legends:
            right -= max(extent(legend).width for legend in self.legends) + x_edge
            legend_top = top
            for legend in self.legends:
                legend.set_loc("upper left")
                legend.set_bbox_to_anchor((right, legend_top))
                legend_top -= extent(legend).height

        # A figure is drawn twice when it is saved, and by the second time the panels are in their places.
        panels = Bbox.union([axes.get_position() for axes in self.axes if axes.get_label() != "<colorbar>"])
        if self.x_label and self.x_label.get_text():
            middle = _keep_inside((panels.x0 + panels.x1) / 2, extent(self.x_label).width)
            self.x_label.set_position((middle, bottom + y_edge))
            bottom += extent(self.x_label).height + y_edge
        if self.y_label and self.y_label.get_text():
            middle = _keep_inside((panels.y0 + panels.y1) / 2, extent(self.y_label).height)
            self.y_label.set_position((x_edge, middle))
            left += extent(self.y_label).width + x_edge
        return Bbox.from_extents(left, bottom, right, top)


@contextmanager
def without_advice() -> Iterator[None]:
    """matplotlib's warnings are for programmers. We report missing glyphs and lack of room in our own words."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        yield


def _keep_inside(middle: float, length: float) -> float:
    return min(max(middle, length / 2), 1 - length / 2)
