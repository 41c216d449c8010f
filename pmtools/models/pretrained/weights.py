"""The pretrained weights, what they were learnt from, and the file that holds them."""

from bisect import bisect_left
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

import msgspec
import numpy as np

from pmtools.errors import DataError
from pmtools.models.packing import DAMAGE, from_zip, to_zip
from pmtools.models.panels.network import Network
from pmtools.models.panels.scaler import InputScaler
from pmtools.models.pretrained.pace import PACES, Pace
from pmtools.models.protocol import Row

SHIPPED = "shipped"
SHIPPED_FILE = Path(__file__).with_name("weights.zip")


@dataclass(frozen=True)
class DataSet:
    """One that the weights were learnt from."""

    name: str
    credit: str
    # ISO 8601.
    first: str
    last: str
    stations: list[str]


@dataclass(frozen=True)
class Weights:
    """For one time step. The outputs are the `leads`, and then the means of today's rest and of the days after it."""

    step_seconds: int
    leads: list[int]
    daily_means: int
    input_names: list[str]
    scaler: InputScaler
    networks: list[Network[np.ndarray]]
    # (outputs,): the networks' outputs are in these multiples of the view's scale.
    typical_change: np.ndarray
    # (outputs, levels): as in `Distribution`.
    error_shapes: np.ndarray
    learnt_from: list[DataSet]

    @property
    def pace(self) -> Pace:
        return PACES[timedelta(seconds=self.step_seconds)]

    def up_to(self, lead: int) -> "Weights":
        """With only the outputs that single steps up to this far ahead are made from."""
        leads = self.leads[: bisect_left(self.leads, lead) + 1]
        count = len(leads)
        return replace(
            self,
            leads=leads,
            daily_means=0,
            networks=[network.first_outputs(count) for network in self.networks],
            typical_change=self.typical_change[:count],
            error_shapes=self.error_shapes[:count],
        )

    def credits(self) -> list[Row]:
        """The card's table."""
        return [
            {
                "data": each.name,
                "from": each.first[:10],
                "to": each.last[:10],
                "credit": each.credit,
            }
            for each in self.learnt_from
        ]

    def learnt_until(self, stations: Collection[str]) -> str | None:
        """The last time learnt from, if most of these stations' names are those of one data set."""
        for data_set in self.learnt_from:
            if 2 * len(set(stations) & set(data_set.stations)) > len(stations):
                return data_set.last
        return None


def load_weights(name: str, step: timedelta) -> Weights:
    """`name` is SHIPPED, or the path of a file from `python -m tools.pretraining`."""
    path = SHIPPED_FILE if name == SHIPPED else Path(name)
    if not path.is_file():
        raise DataError(f"no file of weights named '{name}'")
    try:
        return msgspec.convert(from_zip(path)[PACES[step].name], Weights)
    except DAMAGE:
        raise DataError(f"'{name}' is not a file of pretrained weights, or is damaged") from None


def weights_to_bytes(all_weights: list[Weights]) -> bytes:
    return to_zip({weights.pace.name: weights for weights in all_weights})
