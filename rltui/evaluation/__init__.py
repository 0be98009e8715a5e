"""Scoring a run against the exact answer, and deciding when it stops."""
