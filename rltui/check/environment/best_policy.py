"""Learning an environment with rltui's default algorithm, and playing the best policy that is found."""

import time
from typing import Any

from rltui.check.environment.play import Episode, Player, mean_total
from rltui.check.remote_env import typed
from rltui.evaluation.acting import GreedyActor
from rltui.run.engine import Engine
from rltui.run.spec import RunSpec, default_algorithm
from rltui.run.stop import StopReason

STEP_LIMIT = 500  # For learning in an environment that has none.
FIRST_STEPS = 5000
MAX_STEPS = 40_000
SLICE_STEPS = 500
TEST_STEPS = 2500
TEST_EPISODES = 300
TEST_SECONDS = 1.0


def best_episodes(player: Player, random: list[Episode], seconds: float) -> tuple[list[Episode], Engine]:
    """The greedy policy is played each time that the steps have doubled, and its best episodes are kept."""
    world = player.env.world(0 if any(episode.truncated for episode in random) else STEP_LIMIT)
    algorithm = default_algorithm(world)
    # A table can learn the best policy from any behaviour, so it may as well look everywhere.
    engine = Engine(
        RunSpec.create(world, algorithm, {"epsilon": 0.5} if algorithm.name == "q-learning" else {})
    )
    engine.compile()
    deadline = time.monotonic() + seconds
    tests: list[list[Episode]] = []
    steps = FIRST_STEPS
    while steps <= MAX_STEPS and (not tests or time.monotonic() < deadline):
        while engine.steps < steps and time.monotonic() < deadline:
            if engine.advance(SLICE_STEPS) is StopReason.DIVERGED:
                deadline = 0.0
        tests.append(_greedy_episodes(player, engine))
        world.release()
        steps *= 2
        if _has_settled(tests, mean_total(random)):
            break
    return max(reversed(tests), key=mean_total), engine


def _has_settled(tests: list[list[Episode]], random_return: float) -> bool:
    """Whether the last three policies earned the same, and more than random play."""
    totals = {mean_total(episodes) for episodes in tests[-3:]}
    return len(tests) >= 3 and len(totals) == 1 and totals.pop() > random_return


def _greedy_episodes(player: Player, engine: Engine) -> list[Episode]:
    world = engine.world
    actor = GreedyActor(engine, engine.estimate())

    def choose(episode: Episode, mask: list[int] | None) -> Any:
        if len(episode) >= world.step_limit:
            return None
        observation = typed(episode.observations[-1], player.env.observation_space)
        return player.env.plain_action(actor.act(observation, mask))

    return player.episodes(choose, max(TEST_STEPS, 5 * world.step_limit), TEST_SECONDS, count=TEST_EPISODES)
