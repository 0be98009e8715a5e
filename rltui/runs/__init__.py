"""One algorithm on one world: the loop, its timeline and its score."""
