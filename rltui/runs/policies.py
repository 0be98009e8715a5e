"""The fixed policies that the `policy` setting names."""

import numpy as np

from rltui.arrays import Floats
from rltui.worlds.mdp import Mdp
from rltui.worlds.world import World


def resolve_policy(text: str, world: World, mdp: Mdp) -> Floats:
    """Action probabilities for each state."""
    offered = np.arange(mdp.width) < mdp.choices[:, None]
    return offered / mdp.choices[:, None]
