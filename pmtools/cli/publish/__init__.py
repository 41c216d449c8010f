"""The commands whose output is for people."""
