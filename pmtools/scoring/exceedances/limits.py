"""The flags --exceed and --probability of `evaluate` and `report`, and the rules that they give each target."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pmtools.errors import UsageError, listing
from pmtools.features.names import parse
from pmtools.flags import Numbers, as_floats, parse_limits
from pmtools.scoring.exceedances.rule import WarningRule
from pmtools.standards.scales import spell_number

# 37.5, [37.5, 75] or {"pm25": 37.5, "pm10": 120}; or as typed: "pm25=37.5,pm10=120".
Exceed = Numbers | Mapping[str, Numbers]


@dataclass(frozen=True)
class Limits:
    # One of these two is empty.
    plain: list[float]
    by_target: dict[str, list[float]]
    probabilities: list[float]

    @classmethod
    def of(cls, exceed: Exceed, probability: Numbers = None) -> "Limits | None":
        """None if there is no limit."""
        plain: list[float] = []
        by_target: dict[str, list[float]] = {}
        if isinstance(exceed, Mapping):
            by_target = {target: as_floats(limits) for target, limits in exceed.items()}
        elif isinstance(exceed, str):
            plain, by_target = parse_limits("--exceed", exceed)
        else:
            plain = as_floats(exceed)
        has_limit = bool(plain or by_target)
        probabilities = as_floats(probability)
        if probabilities and not (has_limit and all(0 < each <= 1 for each in probabilities)):
            raise UsageError(
                "--probability goes with --exceed, and is above 0 and at most 1: --exceed 50 --probability 0.3"
            )
        return cls(plain, by_target, probabilities) if has_limit else None

    @property
    def keys(self) -> list[str]:
        """The columns that tell the rules' scores apart. A lone limit needs none."""
        limit_count = len(self.plain) + sum(len(limits) for limits in self.by_target.values())
        keys = []
        if limit_count > 1:
            keys.append("limit")
        if self.probabilities:
            keys.append("probability")
        return keys

    def check(self, targets: Sequence[str]) -> None:
        """Refuse limits that do not fit the values of a table's `target` column."""
        pollutants = sorted({parse(target).source for target in targets})
        if self.plain and len(pollutants) > 1:
            example = ",".join(f"{pollutant}=LIMIT" for pollutant in pollutants)
            raise UsageError(
                f"--exceed {spell_number(self.plain[0])} does not say which target it is for; "
                f"write --exceed {example}, or choose one with --target"
            )
        if self.by_target and not targets:
            raise UsageError("the table has no `target` column, so give --exceed its limits alone, as in 37.5,75")
        known = {name for target in targets for name in _names_of(target)}
        if unknown := [name for name in self.by_target if name not in known]:
            raise UsageError(
                f"--exceed has a limit for {listing(unknown)}, but the forecasts are of {listing(targets)}"
            )

    def rules(self, target: str | None) -> list[WarningRule]:
        """Each of the target's limits with each probability."""
        named = [self.by_target[name] for name in _names_of(target or "") if name in self.by_target]
        limits = named[0] if named else self.plain
        probabilities: Sequence[float | None] = sorted(set(self.probabilities)) or [None]
        return [WarningRule(limit, probability) for limit in sorted(set(limits)) for probability in probabilities]


def _names_of(target: str) -> list[str]:
    """What --exceed may call a target, the most exact first."""
    recipe = parse(target)
    return [target, recipe.without("class").name, recipe.without("class", "daily").name, recipe.source]
