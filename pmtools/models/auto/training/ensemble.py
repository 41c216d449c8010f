"""Train an ensemble whose members each hold out a fold."""

from collections.abc import Sequence

import numpy as np

from pmtools.models.auto.ensemble import Ensemble, Ridge
from pmtools.models.auto.training.folds import Folds
from pmtools.models.auto.training.ridge import RidgeFitter
from pmtools.models.panels.network import Network
from pmtools.models.panels.training.effort import Effort
from pmtools.models.panels.training.members import train_members
from pmtools.models.panels.training.training_set import TrainingSet


def train_ensemble(
    training_set: TrainingSet,
    folds: Folds,
    effort: Effort,
    seed: int,
    device: str,
    independent_set: TrainingSet | None = None,
    starts: Sequence[Network[np.ndarray]] = (),
) -> tuple[Ensemble, dict[int, Ensemble]]:
    """The whole ensemble, and for each fold that was held out, the part that has not seen it.

    If there is an `independent_set`, every other network learns from that. If `starts` has a network for each
    member, they go on from those.
    """
    held_out = folds.held_out_by_members(effort.members)
    numbers = range(len(held_out))
    sets = [independent_set if independent_set and number % 2 else training_set for number in numbers]
    members = [(each, folds.rows_without(fold)) for each, fold in zip(sets, held_out, strict=True)]
    networks = train_members(members, effort, seed, device, starts if len(starts) == len(members) else ())

    def ensemble_of(chosen: list[int], ridge: Ridge) -> Ensemble:
        independent_count = sum(sets[number] is independent_set for number in chosen)
        return Ensemble([networks[number] for number in chosen], ridge, independent_count / len(chosen))

    ridge_fitter = RidgeFitter(training_set.cases.x, training_set.changes, folds.fold)
    validators = {}
    for fold in sorted(set(held_out)):
        chosen = [number for number in numbers if held_out[number] == fold]
        validators[fold] = ensemble_of(chosen, ridge_fitter.fit_without(fold))
    return ensemble_of(list(numbers), ridge_fitter.fit_all()), validators
