"""The named inputs of a network."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from pmtools.errors import DataError, listing
from pmtools.models.panels.network import row_blocks
from pmtools.models.panels.threads import side_by_side

OWN = "own"
NEARBY = "nearby"
CLOCK = "clock"
PRETRAINED = "pretrained"
# Training hides every other group now and then. These always have a value, or an estimate of it.
ALWAYS_PRESENT = (OWN, NEARBY, CLOCK, PRETRAINED)
# Cells worked at a time where each has a dozen values, so that those stay in the processor's cache.
BLOCK_CELLS = 8192


@dataclass(frozen=True)
class Input:
    # Unique. Saved models find their inputs by name, so an input that changes its meaning needs a new one.
    name: str
    # Inputs that can go missing together, such as all those from one sensor.
    group: str
    # (cells,): NaN where missing.
    values: np.ndarray
    # A network could recognise the date by a slowly varying input and overfit, so training adds noise to these.
    is_slow: bool = False


@dataclass(frozen=True)
class InputColumns:
    """What each column of a matrix of inputs is."""

    names: list[str]
    groups: list[str]
    is_slow: list[bool]

    @classmethod
    def of(cls, inputs: Sequence[Input]) -> "InputColumns":
        return cls([each.name for each in inputs], [each.group for each in inputs], [each.is_slow for each in inputs])


def inputs_side_by_side(makers: Iterable[Iterable[Input]]) -> Iterator[Input]:
    """The inputs of several generators, in order. Each generator may run on a thread of its own."""
    return chain.from_iterable(side_by_side(list, makers))


def inputs_by_block(make: Callable[[slice], Iterable[Input]], cell_count: int) -> list[Input]:
    """The inputs of all cells, from a function that makes them for a block of cells."""
    whole: dict[str, Input] = {}
    for block in row_blocks(cell_count, BLOCK_CELLS):
        for part in make(block):
            if part.name not in whole:
                whole[part.name] = replace(part, values=np.empty(cell_count, np.float32))
            whole[part.name].values[block] = part.values
    return list(whole.values())


def input_matrix(inputs: Iterable[Input], names: Sequence[str]) -> np.ndarray:
    """(cells, names): the values of the named inputs. Any others are left out."""
    return matrix_of(named_values(inputs, names), slice(None))


def matrix_of(columns: Sequence[np.ndarray], block: slice) -> np.ndarray:
    """(cells of the block, columns)"""
    # Filled as rows and then transposed, which copies much faster than filling columns.
    return np.array([column[block] for column in columns], np.float32).T


def named_values(inputs: Iterable[Input], names: Sequence[str]) -> list[np.ndarray]:
    made = {}
    for each in inputs:
        if each.name in made:
            raise ValueError(f"two inputs are named '{each.name}'")
        made[each.name] = each.values
    unknown = [name for name in names if name not in made]
    if unknown:
        raise DataError(
            f"the model needs inputs that this pmtools cannot make ({listing(unknown)}); "
            "use the version that trained it, or train it again"
        )
    return [made[name] for name in names]
