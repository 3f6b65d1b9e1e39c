"""Sharing a journal between machines, with git as the engine."""
