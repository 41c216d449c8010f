"""Skill and coverage on real networks, beside the peers."""
