"""Warnings that a limit will be passed: the rule that gives them, and how well it does."""
