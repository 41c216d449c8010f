"""Read (times, stations) arrays at chosen cells.

A slot is a row of such an array, and a cell is a position in the flattened array: slot * width + station.
One flat index is much faster than a pair.
"""

import numpy as np


class Cells:
    def __init__(self, cells: np.ndarray, width: int) -> None:
        self.cells = cells
        self.width = width
        self.slot, self.station = np.divmod(cells, width)

    def cells_after(self, steps: int | np.ndarray) -> np.ndarray:
        """The cells of the same stations, so many steps later."""
        later: np.ndarray = self.cells + steps * self.width
        return later

    def at(self, values: np.ndarray, lag: int = 0) -> np.ndarray:
        picked: np.ndarray = values.take(self.cells_after(-lag) if lag else self.cells)
        return picked

    def change(self, values: np.ndarray, lag: int) -> np.ndarray:
        changes: np.ndarray = self.at(values) - self.at(values, lag)
        return changes
