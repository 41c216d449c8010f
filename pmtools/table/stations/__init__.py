"""Stations: their facts, places and credits, and their names in flags."""
