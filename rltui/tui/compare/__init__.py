"""The screen that compares algorithms and settings over many seeds."""
