"""What there is to compile, as named tasks. Each uses the code briefly, which leaves it on disk."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial

import numpy as np

from rltui.algorithms.catalogue import CATALOGUE
from rltui.errors import RltuiError
from rltui.evaluation.reference import reference_of
from rltui.evaluation.rollouts import episode_returns, sampled_value
from rltui.exact.optimal import solve
from rltui.formats.generating import generate
from rltui.jit import replaced
from rltui.lessons.reading import bundled_lessons
from rltui.run.engine import Engine
from rltui.run.spec import RunSpec, default_algorithm
from rltui.run.stop import Watch
from rltui.run.watching import loop_watchpoint
from rltui.worlds.opening import bundled_names, open_world
from rltui.worlds.world import World

Tasks = dict[str, Callable[[], None]]

# A world for each class of environment. Worlds of one class share nearly all their compiled code.
TYPICAL = {
    "MdpEnv": "gridworld",
    "CartPole": "cart-pole",
    "MountainCar": "mountain-car",
    "Acrobot": "acrobot",
    "Pendulum": "pendulum",
    "PomdpEnv": "tiger",
}
# The same for those that are not bundled. Unless one is open, only the usual algorithms are compiled.
GYMNASIUM = {
    "FiniteGymEnv": "gym:Blackjack-v1",
    "ContinuousGymEnv": "gym:CartPole-v1",
    "RealGymEnv": "gym:Pendulum-v1",
}
FOR_GYMNASIUM = ("q-learning", "dqn", "ppo")
SLOWEST = ("dqn", "ppo")


def all_tasks(env_class: str = "", world: str = "") -> Tasks:
    """In order, with those first that serve this class of environment and this world."""
    tasks: Tasks = {"solvers": _compile_solvers}
    if typical := (TYPICAL | GYMNASIUM).get(env_class):
        tasks |= _algorithm_tasks(typical)
    if world in bundled_names():
        tasks[world] = partial(_compile_world, world)
    for typical in TYPICAL.values():
        tasks[f"opening {typical}"] = partial(_compile_opening, typical)
    for typical in TYPICAL.values():
        tasks |= _algorithm_tasks(typical)
    for typical in GYMNASIUM.values():
        tasks |= _algorithm_tasks(typical, FOR_GYMNASIUM)
    for algorithm in ("q-learning", "dqn"):
        tasks[f"settings of {algorithm}"] = partial(_compile_choices, "gridworld", algorithm)
    tasks |= {name: partial(_compile_world, name) for name in bundled_names()}
    tasks |= {f"lesson {name}": partial(_compile_lesson, name) for name in bundled_lessons()}
    return tasks


def _algorithm_tasks(world: str, algorithms: Sequence[str] = ()) -> Tasks:
    """By default, for every algorithm."""
    names = algorithms or _algorithms()
    tasks: Tasks = {f"{name} on {world}": partial(_compile_algorithm, world, name) for name in names}
    return tasks | {f"opening {world}": partial(_compile_opening, world)}


def _algorithms() -> list[str]:
    """Those that are compiled, with the longest waits first."""
    names = [name for name, algorithm in CATALOGUE.items() if not algorithm.interpreted]
    return sorted(names, key=lambda name: name not in SLOWEST)


@lru_cache(maxsize=2)
def _world(name: str) -> World:
    return open_world(name).world


def _compile_run(spec: RunSpec) -> None:
    """Its loop, the same with a watchpoint for a state's history, and its estimate."""
    engine = Engine(spec)
    engine.compile()
    state = engine.state_key(int(engine.agent.env_state)) if engine.agent else int(engine.mdp.starts[0])
    engine.estimate_at(np.array([state]))
    for flips in (False, True):
        if watchpoint := loop_watchpoint(engine, Watch(state, flips)):
            engine.compiler(watchpoint)()
    if engine.agent and engine.world.states.finite and not (engine.model and engine.memoryless):
        episode_returns(engine, episodes=1)


def _compile_algorithm(world: str, algorithm: str, **settings: str) -> None:
    with suppress(RltuiError):  # It does not apply to this world.
        _compile_run(RunSpec.create(_world(world), CATALOGUE[algorithm], settings))


def _compile_choices(world: str, algorithm: str) -> None:
    """Each choice of each setting, with the others at their defaults."""
    spec = RunSpec.create(_world(world), CATALOGUE[algorithm])
    for setting in spec.algorithm.fields(spec.settings):
        for choice in ("on", "off") if isinstance(setting.default, bool) else setting.choices:
            _compile_algorithm(world, algorithm, **{setting.name: choice})


def _compile_opening(name: str) -> None:
    """The world's default algorithm, its right answer, and a policy's score against that."""
    world = _world(name)
    spec = RunSpec.create(world, default_algorithm(world))
    _compile_run(spec)
    engine = Engine(spec)
    estimate = engine.estimate()
    reference = reference_of(engine)
    reference.prepare()
    reference.greedy_value(engine, estimate, quick=True)
    reference.is_optimal(engine, estimate)


def _compile_world(name: str) -> None:
    _compile_opening(name)
    for algorithm in _algorithms():
        _compile_algorithm(name, algorithm)


def _compile_lesson(name: str) -> None:
    for page in bundled_lessons()[name].pages:
        if page.lines:
            for variant in page.plan().variants:
                Engine(variant).compile()
        if page.algo or page.lines:
            _compile_run(page.open_run()[0].engine.spec)


def _compile_solvers() -> None:
    """Larger worlds are solved in other ways than small ones, and random ones in other ways than maps."""
    rng = np.random.default_rng(0)
    lake = generate("lake", 60, 60).mdp()
    random = replaced(lake, successor=rng.permutation(lake.successor))
    for mdp in (_world("gridworld").mdp(), lake):
        for gamma in (0.9, 1.0):
            _ = solve(mdp, gamma).best
    _ = solve(random, 0.9).best
    sampled_value(lake, 0.5, lake.available / lake.max_actions, rng)
