"""Learners that also learn a model of the world, and plan on it."""
