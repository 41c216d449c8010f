"""Train several targets in turn, and decide what `--unless-worse` keeps when only some pass."""

from collections.abc import Callable, Mapping

from pmtools.errors import CheckTripped, DataError, listing
from pmtools.features.task import Task
from pmtools.forecasting.targets.bundle import AnyModel, bundled
from pmtools.forecasting.targets.messages import Warnings, joined, naming
from pmtools.forecasting.trained import Trained
from pmtools.progress import log
from pmtools.standards.monitors import LEADING


class PartlyRetrained(CheckTripped):
    """Only some targets passed. `model` has their new models, and the live ones of the others."""

    def __init__(self, message: str, model: AnyModel) -> None:
        super().__init__(message)
        self.model = model


def fit_each(fit: Callable[[Task], Trained], tasks: Mapping[str, Task]) -> AnyModel:
    """All the targets or none."""
    if len(tasks) == 1:
        return fit(*tasks.values())
    warnings = Warnings(list(tasks))
    members = {}
    try:
        for target, task in _leader_first(tasks):
            log.info(f"training for {target}")
            with warnings.held_for(target), naming(target):
                members[target] = fit(task)
    finally:
        warnings.tell()
    return bundled([members[target] for target in tasks])


def _leader_first(tasks: Mapping[str, Task]) -> list[tuple[str, Task]]:
    """The first fit gets the most training, as the others may build on it. So PM2.5 comes first."""
    return sorted(tasks.items(), key=lambda item: item[0] != LEADING)


def replace_those_that_pass(
    fit_unless_worse: Callable[[Task], Trained], tasks: Mapping[str, Task], live: Mapping[str, Trained]
) -> AnyModel:
    """Each target fares as it would in a file of its own, so one broken sensor does not freeze the others' models."""
    if len(tasks) == 1:
        return fit_unless_worse(*tasks.values())
    targets = list(tasks)
    warnings = Warnings(targets)
    passed: dict[str, Trained] = {}
    failures: dict[str, CheckTripped | DataError] = {}
    for target, task in _leader_first(tasks):
        log.info(f"training for {target}")
        try:
            with warnings.held_for(target):
                passed[target] = fit_unless_worse(task)
        except (CheckTripped, DataError) as error:
            failures[target] = error
    warnings.tell()

    if not failures:
        return bundled([passed[target] for target in targets])
    reasons = joined(failures, targets)
    if not passed:
        if all(isinstance(error, DataError) for error in failures.values()):
            raise DataError(reasons)
        raise CheckTripped(reasons)

    outcomes = [f"a new model for {listing(passed)}"]
    if kept := [target for target in failures if target in live]:
        outcomes.append(f"the live one stays for {listing(kept)}")
    if lacking := [target for target in failures if target not in live]:
        outcomes.append(f"there is none for {listing(lacking)}")
    members = {**live, **passed}
    model = bundled([members[target] for target in targets if target in members])
    raise PartlyRetrained(f"{'; '.join(outcomes)}\n{reasons}", model)
