"""Finding the faults of an environment, by playing it at random and then learning it."""
