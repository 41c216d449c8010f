"""`pmtools compare`: the entries that it fits, and its results."""
