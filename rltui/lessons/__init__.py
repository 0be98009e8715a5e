"""Guided lessons: a TOML file each, in the order of their names."""
