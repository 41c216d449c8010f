"""The leaderboard's tests: how far apart two entries are, and whether that is more than chance."""

import numpy as np
import polars as pl

from pmtools.progress import log
from pmtools.studies.measure import Measure
from pmtools.studies.ranking.bootstrap import CONFIDENCE, MIN_BLOCKS, Blocks, bootstrap_leads
from pmtools.studies.ranking.diebold_mariano import corrected_p_values, diebold_mariano, mean_losses

# The winner's `lead` over each entry. Under --against, each entry's `gain` over the chosen one takes its place.
LEAD = "lead"
GAIN = "gain"
TEST_COLUMNS = ("dm", "p_value", "p_holm")


def difference_columns(name: str) -> list[str]:
    return [name, f"{name}_low", f"{name}_high", f"{name}_is_real"]


def leads(blocks: Blocks, measure: Measure, seed: int, against: int | None, is_ranked_on_test: bool) -> pl.DataFrame:
    """A row for each entry of `blocks`, of which the first is the winner. `against` is an entry's position."""
    reference = against or 0
    found = bootstrap_leads(blocks, measure, seed, reference)
    entry_count, _, block_count = blocks.losses.shape
    lead = found.observed
    low = high = statistic = p_value = p_holm = np.full(entry_count, np.nan)
    if block_count >= MIN_BLOCKS:
        losses = mean_losses(blocks)
        outcome = diebold_mariano(losses, reference)
        # The bootstrap takes the blocks as independent, which neighbours are not.
        low = lead + (found.low - lead) * outcome.widening
        high = lead + (found.high - lead) * outcome.widening
        statistic = outcome.statistic
        p_value = outcome.p_value
        p_holm = corrected_p_values(losses, reference, among_all_pairs=against is None and is_ranked_on_test)

    name = LEAD if against is None else GAIN
    if name == GAIN:
        # Subtracting, unlike negating, gives no -0.0.
        lead, low, high, statistic = 0.0 - np.array([lead, high, low, statistic])
    numbers = {name: lead, f"{name}_low": low, f"{name}_high": high, "dm": statistic}
    tests = pl.DataFrame({**numbers, "p_value": p_value, "p_holm": p_holm}).fill_nan(None)
    # No entry is tested against itself.
    tests = tests.select(pl.when(pl.int_range(pl.len()) != reference).then(pl.all()))
    is_real = (pl.col(f"{name}_low") > 0) & (pl.col("p_holm") < 1 - CONFIDENCE)
    tests = tests.with_columns(is_real.alias(f"{name}_is_real")).select(*difference_columns(name), *TEST_COLUMNS)
    if block_count < MIN_BLOCKS and entry_count > 1:
        return tests.with_columns(note=pl.lit(f"too short for an interval: {block_count} of {MIN_BLOCKS} blocks"))
    return tests


def warn_if_too_short(board: pl.DataFrame) -> None:
    if "note" in board.columns:
        log.warning(
            f"the test is {board['note'][0]} of time, each at least a day and twice the longest horizon; "
            "for intervals and p-values, test on more days"
        )


def verdict(board: pl.DataFrame, measure: Measure) -> str:
    """A sentence that names the winner, and says whether it really beats the next, or the chosen entry."""
    stage = "validation" if f"validation_{measure.score_name}" in board.columns else "test"
    winner = board.row(0, named=True)
    sentence = f"{winner['model']} has the best {stage} {measure.score_name}"
    if board["rank"].count() < 2:
        return sentence
    if GAIN not in board.columns:
        name = LEAD
        row = board.row(1, named=True)
        sentence += f"; its test lead over the next, {row['model']}, is {row[name]:.3g}"
    else:
        name = GAIN
        row = board.drop_nulls(GAIN).row(0, named=True)
        whose = "its test gain" if row["rank"] == 1 else f"the test gain of the next, {row['model']},"
        sentence += f"; {whose} over {row['against']} is {row[name]:.3g}"

    _, low, high, is_real = (row[column] for column in difference_columns(name))
    if low is None:
        return f"{sentence}, on too short a test to say whether that is real"
    if is_real:
        judgement = "real"
    elif high < 0 and row["p_holm"] < 1 - CONFIDENCE:
        judgement = "a real loss"
    else:
        judgement = "within chance"
    return f"{sentence} (95% interval {low:.3g} to {high:.3g}, corrected p = {row['p_holm']:.2g}): {judgement}"
