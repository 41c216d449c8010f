"""The everyday plots of an air-quality study. Their numbers come from the modules of the same names in `analyses`."""
