"""A forecast that may be published says where its station is, what it is called, and whom to credit."""

import polars as pl

from pmtools.table.grid import with_station
from pmtools.table.guidance import Guidance
from pmtools.table.source import Source
from pmtools.table.stations.credits import joined_credits
from pmtools.table.stations.facts import station_facts
from pmtools.table.time.clock import CLOSED_AFTER


def with_facts(forecasts: pl.DataFrame, source: Source, guidance: Guidance | None) -> pl.DataFrame:
    """Add the facts that the observations have about each station. `credit` also names the guidance's sources."""
    first_issue, last_issue = forecasts.select(first=pl.col("issued").min(), last=pl.col("issued").max()).row(0)
    recent = with_station(source.data.lazy()).filter(pl.col("time").is_between(first_issue - CLOSED_AFTER, last_issue))
    facts = station_facts(recent)
    if guidance and (of_guidance := guidance.credits()):
        of_stations = facts["credit"] if "credit" in facts.columns else [None] * facts.height
        facts = facts.with_columns(credit=pl.Series(joined_credits(credit, *of_guidance) for credit in of_stations))
    known = [name for name in facts.columns if facts[name].count()]
    return forecasts.join(facts.select(known), on="station", how="left", maintain_order="left")
