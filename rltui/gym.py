"""Importing this registers every world with Gymnasium: `make("rltui.gym:rltui/World-v0", world="cliff")`."""

import gymnasium

gymnasium.register("rltui/World-v0", entry_point="rltui.worlds.environment:WorldEnv")
