"""From forecasts to a leaderboard: the rows that all share, their scores, and whether a lead is real."""
