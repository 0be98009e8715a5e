"""The true values of a world."""
