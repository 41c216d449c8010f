"""The commands that describe a table, or prepare it for a model."""
