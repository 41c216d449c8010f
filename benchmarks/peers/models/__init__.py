"""The peers of the models."""
