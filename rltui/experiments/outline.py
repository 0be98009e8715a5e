"""A comparison as a person builds it up, and a sensible one to begin with."""

from dataclasses import dataclass, field
from typing import Any

from rltui.algorithms.algorithm import Algorithm
from rltui.algorithms.catalogue import find_algorithm
from rltui.experiments.plan import Choice, Plan, make_plan
from rltui.settings.setting import Settings
from rltui.worlds.world import World

_RIVALS: dict[str, tuple[str, Settings]] = {
    "policy-evaluation": ("policy-evaluation", {"two_array": True}),
    "policy-iteration": ("value-iteration", {}),
    "value-iteration": ("policy-iteration", {}),
    "td0": ("mc-prediction", {}),
    "q-learning": ("sarsa", {}),
    "expected-sarsa": ("sarsa", {}),
    "n-step-sarsa": ("sarsa", {}),
    "sarsa-lambda": ("sarsa", {}),
    "dyna-q-plus": ("dyna-q", {}),
    "prioritized-sweeping": ("dyna-q", {}),
    "reinforce": ("actor-critic", {}),
    "actor-critic": ("reinforce", {}),
    "dqn": ("dqn", {"double": True}),
}
SMALL_WORLD = 500  # States.


@dataclass(frozen=True)
class Outline:
    algos: tuple[Choice, ...]
    settings: Settings = field(default_factory=dict)
    sweeps: dict[str, Any] = field(default_factory=dict)
    sizes: dict[str, object] = field(default_factory=dict)
    measure: str | None = None

    def plan(self, world: World) -> Plan:
        """Shared settings that nothing uses any more are left out."""
        return make_plan(world, self.algos, self.settings, self.sweeps, strict=False, **self.sizes)


def usual_outline(world: World, algorithm: Algorithm, settings: Settings) -> Outline:
    """The algorithm as it is set, against its natural rival, in runs that take a few seconds in all."""
    deep, states = algorithm.family == "Deep", len(world.mdp().choices)
    usual = "dqn" if deep else "td0" if algorithm.aim == "policy" else "q-learning"
    name, difference = _RIVALS.get(algorithm.name, (usual, {}))
    shared = algorithm.changed(settings)
    own = {key: shared.pop(key) for key in difference if key in shared}
    rival = find_algorithm(name), {} if own else difference

    slow = deep or algorithm.interpreted or states > SMALL_WORLD
    sizes: dict[str, object] = {"runs": 10 if slow else 100}
    if algorithm.plans:
        sizes = {"runs": 1, "episodes": 150}
    elif world.change_steps:
        sizes["steps"] = 2 * world.change_steps[-1]
    elif slow or not world.mdp().terminal[world.mdp().successor].any():
        sizes["steps"] = max(10_000, 1000 * states * (states > SMALL_WORLD and not deep))
    else:
        sizes["episodes"] = 100 if algorithm.aim == "policy" else 500
    return Outline(((algorithm, own), rival), shared, {}, sizes)
