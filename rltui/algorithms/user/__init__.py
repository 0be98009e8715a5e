"""A user's own algorithm, from a Python file."""
