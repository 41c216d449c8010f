"""The commands that train, run and explain models."""
