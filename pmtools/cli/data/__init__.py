"""The commands that get data."""
