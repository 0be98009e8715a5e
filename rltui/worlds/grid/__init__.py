"""Worlds drawn as a map of tiles."""
