"""A model of several targets, and the choice of some of them with --target."""

from collections.abc import Sequence
from dataclasses import dataclass

from pmtools.errors import UsageError, listing
from pmtools.features.names import parse
from pmtools.flags import as_list, as_text, check_type
from pmtools.forecasting.trained import Trained
from pmtools.table.stations.commas import whole_names


@dataclass(frozen=True)
class Bundle:
    """Each member is what training on its target alone gives."""

    members: tuple[Trained, ...]


AnyModel = Trained | Bundle


def bundled(members: Sequence[Trained]) -> AnyModel:
    """A model of one target is never wrapped."""
    if len(members) == 1:
        return members[0]
    return Bundle(tuple(members))


def by_target(model: AnyModel) -> dict[str, Trained]:
    if isinstance(model, Bundle):
        return {member.task.measured: member for member in model.members}
    check_type("the model", model, Trained)
    return {model.task.measured: model}


def chosen(model: AnyModel, asked: str | None) -> dict[str, Trained]:
    """The members that --target names, in its order. Without it, all of them."""
    members = by_target(model)
    names = whole_names(as_list(asked), list(members))
    if not names:
        return members
    targets = [parse(name).without("fit").name for name in names]
    for target in targets:
        if target not in members:
            raise UsageError(f"the model has no --target {target}; it forecasts {listing(members)}")
    return {target: members[target] for target in targets}


def one_of(model: AnyModel, asked: str | None, purpose: str) -> Trained:
    """The one member that --target names. `purpose` is the command or flag that cannot take several."""
    members = chosen(model, as_text(asked))
    require_one(list(members), purpose)
    return next(iter(members.values()))


def require_one(targets: Sequence[str], purpose: str) -> None:
    if len(targets) > 1:
        raise UsageError(
            f"{purpose} takes one target at a time, not {listing(targets)}; choose one, as in --target {targets[0]}"
        )
