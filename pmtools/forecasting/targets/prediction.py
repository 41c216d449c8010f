"""`pmtools predict` for any model: forecast each target as if it were alone, and write one table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import polars as pl

from pmtools.errors import CheckTripped, DataError
from pmtools.features.request import target_names
from pmtools.flags import check_type
from pmtools.forecasting.live.archive import near_the_issue
from pmtools.forecasting.prediction.one_target import Forecasts, forecast, forecast_even_if_untrusted, nothing_issued
from pmtools.forecasting.pretrained import for_table
from pmtools.forecasting.targets.bundle import AnyModel, chosen, require_one
from pmtools.forecasting.targets.limits import wanted_by_target
from pmtools.forecasting.targets.messages import Warnings, joined, naming
from pmtools.forecasting.trained import Trained
from pmtools.forecasting.wanted import Wanted
from pmtools.progress import log
from pmtools.table.inputs import AnyTable, as_history, as_source
from pmtools.table.source import Source


@dataclass(frozen=True)
class JoinedForecasts:
    batches: Iterator[pl.DataFrame]
    # By target: its forecasts, or why it has none.
    issued: dict[str, Forecasts]
    left_out: dict[str, DataError]

    def raise_unless_clear(self) -> None:
        """As for stations: one alert is enough, and without one every target must have been judged."""
        alerts = {target: forecasts.alert for target, forecasts in self.issued.items() if forecasts.alert}
        if not alerts:
            return
        # A reader such as `head` may have stopped early.
        for _ in self.batches:
            pass
        tripped = []
        unjudged = dict.fromkeys(self.left_out, "--alert cannot judge the air (there is no forecast)")
        for target, alert in alerts.items():
            try:
                alert.raise_unless_clear()
            except CheckTripped as error:
                tripped.append(str(error))
            except DataError as error:
                unjudged[target] = str(error)
        if tripped:
            raise CheckTripped("\n".join(tripped))
        if unjudged:
            raise DataError(joined(unjudged, [*self.issued, *self.left_out]))


def predict(
    trained: AnyModel, observations: AnyTable, wanted: Wanted | None = None, *, guidance: AnyTable | None = None
) -> pl.DataFrame:
    """The whole forecast table, in memory."""
    return pl.concat(forecast_targets(trained, observations, wanted or Wanted(), guidance).batches)


def forecast_targets(
    model: AnyModel, observations: AnyTable, wanted: Wanted, guidance: AnyTable | None = None
) -> Forecasts | JoinedForecasts:
    check_type("wanted", wanted, Wanted)
    if wanted.issued is not None:
        observations, guidance = near_the_issue(
            lambda source: _members(model, source, wanted).values(), wanted, observations, guidance
        )
    # The tables are read and gated here, once for all targets.
    source = as_history(observations)
    members = _members(model, source, wanted)
    if wanted.append:
        require_one(list(members), "--append")
    # The members have their tasks by now.
    flags = wanted_by_target(replace(wanted, horizon=None, daily=False), list(members))
    if len(members) == 1:
        (target,) = members
        return forecast(members[target], source, flags[target], guidance)
    return _forecast_each(members, source, flags, None if guidance is None else as_source(guidance))


def _members(model: AnyModel, source: Source, wanted: Wanted) -> dict[str, Trained]:
    """The one-target models that are to forecast from this table, by target."""
    if isinstance(model, Trained) and not model.has_task:
        targets = target_names(wanted.target, source.columns)
        members = [for_table(model, source, replace(wanted.request, target=target)) for target in targets]
    else:
        request = replace(wanted.request, target=None)
        members = [for_table(member, source, request) for member in chosen(model, wanted.target).values()]
    return {member.task.measured: member for member in members}


def _forecast_each(
    members: Mapping[str, Trained], source: Source, flags: Mapping[str, Wanted], guidance: Source | None
) -> JoinedForecasts:
    """A target whose data gives no forecast does not stop the others."""
    targets = list(members)
    warnings = Warnings(targets)
    issued: dict[str, Forecasts] = {}
    first_batches: dict[str, pl.DataFrame] = {}
    left_out: dict[str, DataError] = {}
    for target, member in members.items():
        try:
            with warnings.held_for(target):
                forecasts = forecast_even_if_untrusted(member, source, flags[target], guidance)
                # A back-test fails only once it runs, and its first rows show which columns it has.
                first_batches[target] = next(forecasts.batches)
            issued[target] = forecasts
        except DataError as error:
            left_out[target] = error
    warnings.tell()

    if not issued:
        raise DataError(joined(left_out, targets))
    distrust = {target: forecasts.distrust for target, forecasts in issued.items() if forecasts.distrust}
    if len(distrust) == len(issued):
        raise nothing_issued(joined({**distrust, **left_out}, targets))
    # Untrusted rows stay in the table, as an untrusted station's do. So `aqi` sees that a pollutant is not known.
    for target, cause in distrust.items():
        log.warning(f"no forecast of {target} can be trusted: {cause}")
    for target, cause_of_lack in left_out.items():
        log.warning(f"left out {target}: {cause_of_lack}")

    schema = _joined_schema([batch.schema for batch in first_batches.values()])
    return JoinedForecasts(_joined_batches(issued, first_batches, schema, warnings), issued, left_out)


def _joined_schema(schemas: Sequence[pl.Schema]) -> pl.Schema:
    """The columns of all. One that only some targets have, such as `p_over_50`, keeps its place among the others."""
    names: list[str] = []
    for schema in schemas:
        position = len(names)
        for name in reversed(schema.names()):
            if name in names:
                position = names.index(name)
            else:
                names.insert(position, name)
    empty = pl.concat([pl.DataFrame(schema=schema) for schema in schemas], how="diagonal_relaxed")
    return empty.select(names).schema


def _joined_batches(
    issued: Mapping[str, Forecasts], first_batches: dict[str, pl.DataFrame], schema: pl.Schema, warnings: Warnings
) -> Iterator[pl.DataFrame]:
    """One target after the other, so that a long back-test is never all in memory."""
    empty = pl.DataFrame(schema=schema)
    for target, forecasts in issued.items():
        batches = chain([first_batches.pop(target)], forecasts.batches)
        while True:
            with warnings.held_for(target), naming(target):
                batch = next(batches, None)
            if batch is None:
                break
            yield pl.concat([empty, batch], how="diagonal_relaxed")
    warnings.tell()
