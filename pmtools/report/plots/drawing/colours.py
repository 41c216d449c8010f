"""Concentrations as the colours of cells: those of their classes or, without a scale, a continuous one."""

from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, ListedColormap, Normalize
from matplotlib.figure import Figure

from pmtools.report.plots.bands import Bands
from pmtools.report.plots.drawing.legends import add_band_legend, add_colour_bar
from pmtools.standards.scales import class_numbers

# A few spikes would otherwise take up most of the colours.
TOP_PERCENTILE = 99


@dataclass(frozen=True)
class CellColours:
    bands: Bands | None
    colour_map: Colormap
    value_range: Normalize
    # Some values lie above the darkest colour's.
    is_capped: bool = False

    @classmethod
    def of(cls, values: np.ndarray, bands: Bands | None) -> "CellColours":
        if bands:
            colours = ListedColormap([band.colour for band in bands.classes])
            return cls(bands, colours, Normalize(0.5, len(bands.classes) + 0.5))
        lowest = np.nanmin(values)
        top = np.nanpercentile(values, TOP_PERCENTILE, method="higher")
        # From zero, unless the values are as far from it as pressures are.
        bottom = 0 if 0 <= lowest <= top / 2 else lowest
        value_range = Normalize(bottom, top if top > bottom else bottom + 1)
        return cls(None, colormaps["magma_r"], value_range, is_capped=np.nanmax(values) > top)

    def levels(self, values: np.ndarray) -> np.ndarray:
        """What is coloured: the values themselves, or their classes."""
        return class_numbers(values, self.bands.edges) if self.bands else values

    def add_key(self, figure: Figure, grid: list[Axes], label: str) -> None:
        if self.bands:
            add_band_legend(figure, self.bands)
        else:
            add_colour_bar(figure, grid, ScalarMappable(self.value_range, self.colour_map), label, self.is_capped)
