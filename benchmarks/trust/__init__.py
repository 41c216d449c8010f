"""How often our checks, tests, intervals and warnings are wrong."""
