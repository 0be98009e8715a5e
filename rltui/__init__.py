"""A debugger for reinforcement learning."""

__version__ = "0.1.0"
