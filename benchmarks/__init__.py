"""The scripts behind docs/benchmarks.md. Run each from the checkout, as in `python -m benchmarks.speed.suite`."""
