"""One algorithm in one world: the loop, stopping, rewinding and saving."""
