"""Saved runs. docs/saved-runs.md describes the format."""
