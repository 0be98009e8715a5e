"""Solving a POMDP over beliefs, between a lower and an upper bound. `solve.py` is the place to begin."""
