"""From a model's estimates to forecasts whose intervals follow its recent errors."""
