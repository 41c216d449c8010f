"""`pmtools aqi`, and the official index of forecasts."""
