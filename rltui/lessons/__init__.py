"""Lessons: TOML files whose pages set up runs and comparisons, ask questions and draw figures."""
