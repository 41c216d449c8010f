"""The numbers behind the everyday plots of an air-quality study. Nothing here needs matplotlib.

Each module has a function of its own name, which gives the table of `pmtools plot KIND --to csv`.
"""

ANALYSES = ("variation", "rose", "polar", "trend", "pairs")
