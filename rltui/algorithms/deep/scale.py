"""How large a world's returns can be, judged from its rewards alone."""

import math

import numpy as np

from rltui.algorithms.algorithm import Setup


def support_for(setup: Setup) -> tuple[float, float]:
    """A range for C51's atoms. Edits widen it and never narrow it."""
    if setup.settings["support"] == "given":
        return setup.settings["v_min"], setup.settings["v_max"]
    mdp, gamma = setup.mdp, setup.world.gamma
    ends = mdp.terminal[mdp.successor]
    final, repeating = mdp.reward[ends], mdp.reward[~ends]
    horizon = min(1 / (1 - gamma) if gamma < 1 else math.inf, max(100, 4 * math.sqrt(len(mdp.choices))))
    # Room for a disaster on every step would leave few atoms for the returns that matter.
    usual = float(np.median(repeating)) if len(repeating) else 0.0
    low = min(mdp.reward.min(), min(usual, 0) * horizon + final.min(initial=0))
    high = repeating.max(initial=0) * horizon + final.max(initial=0)
    spread = 3 * mdp.noise.max(initial=0)
    kept = setup.memory.array("support", 2)
    kept[:] = min(kept[0], low - spread), max(kept[1], high + spread)
    return (float(kept[0]), float(kept[1])) if kept[0] < kept[1] else (-1.0, 1.0)


def ceiling_for(setup: Setup) -> float:
    """A size that no value comes near, unless learning has diverged."""
    mdp, gamma = setup.mdp, setup.world.gamma
    horizon = 1 / (1 - gamma) if gamma < 1 else setup.world.step_limit
    reward = max(-mdp.reward.min(), mdp.reward.max()) + 3 * mdp.noise.max(initial=0)
    kept = setup.memory.array("ceiling", 1)
    kept[0] = max(kept[0], 1e4 + 100 * reward * horizon)
    return float(kept[0])
