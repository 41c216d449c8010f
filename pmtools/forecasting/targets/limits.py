"""A concentration limit belongs to one pollutant, so among several targets each limit has to name its own."""

from collections.abc import Sequence
from dataclasses import replace

from pmtools.errors import UsageError, listing
from pmtools.features.names import parse
from pmtools.flags import parse_limits
from pmtools.forecasting.wanted import Wanted
from pmtools.standards.scales import parse_scale, spell_number, standards


def parse_alert(text: str | None) -> tuple[float | None, dict[str, float]]:
    """The same for --alert, which takes one limit for a target."""
    if text is None:
        return None, {}
    refusal = UsageError("--alert takes a concentration, such as 37.5, or one for each target: pm25=37.5,pm10=120")
    try:
        plain, by_target = parse_limits("--alert", text)
    except UsageError:
        raise refusal from None
    if len(plain) == 1:
        return plain[0], {}
    if not by_target or any(len(limits) != 1 for limits in by_target.values()):
        raise refusal
    return None, {target: limits[0] for target, limits in by_target.items()}


def wanted_by_target(wanted: Wanted, targets: Sequence[str]) -> dict[str, Wanted]:
    """For each target, the flags as they would be given to a model of that target alone."""
    for flag, named in (("--alert", wanted.alert_by_target), ("--exceed", wanted.thresholds_by_target)):
        if unknown := [name for name in named if name not in targets]:
            raise UsageError(f"{flag} has a limit for {listing(unknown)}, but the forecasts are of {listing(targets)}")
    if len(targets) > 1:
        _check_limits(wanted, targets)
    return {
        target: replace(
            wanted,
            target=None,
            alert=wanted.alert_by_target.get(target, wanted.alert),
            thresholds=[*wanted.thresholds, *wanted.thresholds_by_target.get(target, ())],
            alert_by_target={},
            thresholds_by_target={},
        )
        for target in targets
    }


def _check_limits(wanted: Wanted, targets: Sequence[str]) -> None:
    if wanted.alert is not None:
        raise _limit_without_target("--alert", wanted.alert, targets)
    if wanted.thresholds:
        raise _limit_without_target("--exceed", wanted.thresholds[0], targets)
    unwatched = [target for target in targets if target not in wanted.alert_by_target]
    if wanted.alert_by_target and unwatched:
        # Exit 0 says that every row was judged.
        raise UsageError(
            f"--alert has no limit for {listing(unwatched)}; add {unwatched[0]}=LIMIT, "
            f"or forecast only --target {','.join(wanted.alert_by_target)}"
        )
    if wanted.scale:
        check_shared_scale(parse_scale(wanted.scale), targets)


def _limit_without_target(flag: str, limit: float, targets: Sequence[str]) -> UsageError:
    example = ",".join(f"{target}=LIMIT" for target in targets)
    return UsageError(
        f"{flag} {spell_number(limit)} does not say which target it is for; write {flag} {example}, "
        "or choose one with --target"
    )


def check_shared_scale(scale: str, targets: Sequence[str]) -> None:
    """Only a standard can class several targets, since it has limits for each."""
    if scale not in standards():
        raise UsageError(
            f"the limits {scale.replace('_', ',')} cannot be the scale of {listing(targets)} alike; "
            "give --scale a standard such as th-2023, or choose one --target"
        )
    if lacking := [target for target in targets if parse(target).source not in standards()[scale]]:
        raise UsageError(
            f"scale {scale} has no classes for {listing(lacking)}; drop --scale, or name only the others in --target"
        )
