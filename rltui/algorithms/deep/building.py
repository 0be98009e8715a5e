"""A DQN put together from its settings. Sizes are checked before anything is allocated or changed."""

import numpy as np

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.deep.dqn import Dqn
from rltui.algorithms.deep.head import make_head, stride_for
from rltui.algorithms.deep.inputs import inputs_for
from rltui.algorithms.deep.lanes import aligned
from rltui.algorithms.deep.layers import make_layers, plan_layers
from rltui.algorithms.deep.loss import Loss
from rltui.algorithms.deep.network import Network, make_network
from rltui.algorithms.deep.optimiser import optimiser_for
from rltui.algorithms.deep.replay import batch_for, replay_for
from rltui.algorithms.deep.report import LESSON
from rltui.algorithms.deep.routine import routine_for
from rltui.algorithms.deep.scale import support_for
from rltui.algorithms.deep.sizes import check_size
from rltui.algorithms.deep.weights import weights_for
from rltui.algorithms.exploration import explorer_for

CACHED_NUMBERS = 2**20  # Room for the target network's values between syncs.


def build_dqn(setup: Setup) -> Dqn:
    settings, memory, choices, actions = setup.settings, setup.memory, setup.senses.choices, setup.mdp.width
    inputs, explorer = inputs_for(setup), explorer_for(setup)
    dueling, atoms = settings["dueling"], settings["atoms"] if settings["categorical"] else 0
    lit_inputs = inputs.stack * inputs.active.shape[1]
    units = (*settings["hidden"], (actions + dueling) * stride_for(atoms))
    plan, span, size = plan_layers(inputs.stack * inputs.size, lit_inputs, units)
    check_size(size, "weights", "use smaller hidden layers, or inputs tiles or coordinates")
    check_size(2 * settings["batch"] * span, "numbers for a batch", "use a smaller batch or network", 2**25)
    routine = routine_for(setup)
    support = support_for(setup) if atoms else (0.0, 1.0)

    def network(rows: int) -> Network:
        head = make_head(dueling, atoms, support, actions, rows)
        return make_network(inputs, make_layers(plan, span, rows), head, choices)

    weights = weights_for(setup, plan, size, lit_inputs)
    rows = np.zeros((routine.size, 3), np.int64)
    return Dqn(
        online=network(2 * routine.size),
        target=network(routine.size + min(len(choices), CACHED_NUMBERS // span)),
        weights=weights,
        optimiser=optimiser_for(setup, weights, routine.size * lit_inputs),
        replay=replay_for(memory, settings["buffer"], settings["replay"] and settings["prioritized"]),
        loss=Loss(settings["loss"] == "huber", settings["double"], rows, aligned(stride_for(atoms))),
        routine=routine,
        explorer=explorer,
        senses=setup.senses,
        batch=batch_for(memory, routine.size),
        lesson=memory.record("lesson", LESSON),
        learning=True,
    )
