"""The steps from forecast tables to a `Bulletin`."""
