"""The commands that score forecasts."""
