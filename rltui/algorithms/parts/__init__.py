"""The parts that algorithms are built from. They do the bookkeeping."""
