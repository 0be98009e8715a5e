"""A debugger for reinforcement learning."""
