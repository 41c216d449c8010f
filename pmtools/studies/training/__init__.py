"""`pmtools train`: its targets, and whether a new model may replace the old."""
