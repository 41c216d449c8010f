"""Fit any model to a table. Start reading at fitting.py."""
