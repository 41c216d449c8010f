"""The steps of `predict` for one target. Start reading at one_target.py."""
