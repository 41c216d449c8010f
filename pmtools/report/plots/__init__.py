"""Figures. Each kind is the function of that name, which takes a table and returns a matplotlib figure."""

# The module that each kind is in. The function's parameters, after the table, are the kind's own flags.
# This file imports nothing, since the shell's Tab key waits for it.
KINDS = {
    "forecast": "timelines.lines",
    "series": "timelines.lines",
    "scatter": "verification",
    "confusion": "verification",
    "reliability": "verification",
    "skill": "scores.horizons",
    "scores": "scores.bars",
    "relevance": "scores.inputs",
    "memberships": "fuzzy",
    "classes": "fuzzy",
    "dendrogram": "clusters",
    "regions": "clusters",
    "coverage": "records",
    "calendar": "calendars",
    "histogram": "records",
    "map": "map.figure",
    "variation": "analyses.variation",
    "rose": "analyses.rose",
    "polar": "analyses.polar",
    "trend": "analyses.trend",
    "pairs": "analyses.pairs",
}
