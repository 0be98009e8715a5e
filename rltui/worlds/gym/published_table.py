"""Checking that a Gymnasium environment does what its table `P` says."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any, cast

from rltui.worlds.checks import LayoutError, entries_of
from rltui.worlds.world import World

Outcome = tuple[Any, float | None, bool]  # The next state, the reward, and whether the episode ends.
_LEAST_STEPS = 2000
# Of an action with one outcome, and of one with several.
_TRIES = 2
_RANDOM_TRIES = 10
_DEVIATIONS = 7  # By which frequencies must be off before the probabilities are held to be wrong.
_RESET = object()  # In place of an action, and of the state before a start.


class NotListed(LayoutError):
    """An environment has done something that its table does not allow."""


class PublishedTable:
    """A copy of an environment's `P`: for each state and action, the probability of each outcome."""

    def __init__(self, env: Any) -> None:
        self._noisy = env.metadata.get("mean_rewards", False)  # rltui's own environments may add noise.
        self.outcomes: dict[Any, dict[Any, dict[Outcome, float]]] = {}
        for state, actions in entries_of(env.P, "P"):
            self.outcomes[state] = {}
            for action, listed in entries_of(actions, "P[state]"):
                merged = self.outcomes[state][action] = defaultdict(float)
                for probability, *outcome in listed:
                    if probability > 0:
                        merged[self._outcome(*outcome)] += probability

    def _outcome(self, next_state: Any, reward: float, terminated: bool) -> Outcome:
        return next_state, None if self._noisy else float(reward), bool(terminated)

    def find(self, state: Any, action: Any, next_state: Any, reward: float, terminated: bool) -> Outcome:
        """The outcome of a step, which must be in the table."""
        outcome = self._outcome(next_state, reward, terminated)
        if outcome not in self.outcomes.get(state, {}).get(action, ()):
            raise NotListed(
                f"its table P is not what it does: action {action} in state {state} "
                f"gave state {next_state} and reward {reward}, which P does not list"
            )
        return outcome

    def state_after(
        self,
        world: World,
        state: int,
        before: Any,
        action: int,
        observation: Any,
        reward: float,
        terminated: bool,
    ) -> int:
        """The state of `world` that a step has led to. In a model it is a state that ends an episode."""
        self.find(before, action, observation, reward, terminated)
        next_state = cast(int, world.states.from_observation(observation))
        return world.find_state("end") if terminated and not world.mdp().terminal[next_state] else next_state

    def check(self, env: Any, starts: Mapping[Any, float], most_steps: int) -> int:
        """Try every action in every state that can be reached. Returns how many were left for lack of steps.

        The walk heads for the nearest action that is still to try, by real-time dynamic programming.
        """
        pairs = [(state, action) for state in self._reachable(starts) for action in self.outcomes[state]]
        left = {
            (state, action): max(_LEAST_STEPS // len(pairs), _TRIES)
            + _RANDOM_TRIES * (len(self.outcomes[state][action]) > 1)
            for state, action in pairs
        }
        seen: dict[tuple[Any, Any], Counter[Outcome]] = defaultdict(Counter)
        distance: dict[Any, float] = defaultdict(float)

        def cost(action: Any) -> float:
            if (state, action) in left:
                return 0.0
            outcomes = self.outcomes[state][action].items()
            return 1 + sum(p * distance[_RESET if ends else after] for (after, _, ends), p in outcomes)

        state = env.reset(seed=0)[0]
        for _ in range(most_steps):
            action = min(self.outcomes[state], key=cost)
            distance[state] = min(steps := cost(action), 1 + distance[_RESET])
            ended = steps > distance[state]
            if not ended:
                next_state, reward, terminated, truncated, _ = env.step(action)
                seen[state, action][self.find(state, action, next_state, reward, terminated)] += 1
                if seen[state, action].total() == left.get((state, action)):
                    del left[state, action]
                state = next_state
                ended = terminated or truncated
            if ended:
                state = env.reset()[0]
                distance[_RESET] += len(starts) ** -0.5 * (distance[state] - distance[_RESET])
            if not left:
                break
        if not _fit([(counts, self.outcomes[state][action]) for (state, action), counts in seen.items()]):
            raise NotListed("its table P is not what it does: its steps have other probabilities")
        return sum(pair not in seen for pair in pairs)

    def _reachable(self, starts: Mapping[Any, float]) -> list[Any]:
        states = list(starts)
        known = set(starts)
        for state in states:
            for outcomes in self.outcomes[state].values():
                new = dict.fromkeys(after for after, _, ends in outcomes if not ends and after not in known)
                known.update(new)
                states += new
        return states


def start_weights(env: Any, resets: int) -> tuple[dict[Any, float], bool]:
    """How often it starts in each state, and whether that is only counted, as it does not say."""
    env.reset(seed=0)
    counts = Counter(env.reset()[0] for _ in range(resets))
    published = getattr(env, "initial_state_distrib", getattr(env, "isd", None))
    if published is None:
        return dict(counts), len(counts) > 1
    if not isinstance(published, Mapping):
        published = dict(enumerate(published, int(getattr(env.observation_space, "start", 0))))
    weights = {state: float(weight) for state, weight in published.items() if weight}
    if not (counts.keys() <= weights.keys() and _fit([(counts, weights)])):
        raise NotListed("its initial_state_distrib is not where it starts")
    return weights, False


def _fit(samples: list[tuple[Counter[Any], Mapping[Any, float]]]) -> bool:
    """Whether counts could come from their weights, by Pearson's test with its exact mean and variance."""
    excess = variance = 0.0
    for counts, weights in samples:
        n = counts.total()
        k = len(weights)
        total = sum(weights.values())
        expected = {outcome: n * weight / total for outcome, weight in weights.items()}
        excess += sum((counts[outcome] - mean) ** 2 / mean for outcome, mean in expected.items()) - (k - 1)
        variance += 2 * (k - 1) + sum(1 / mean for mean in expected.values()) - (k * k + 2 * k - 2) / n
    return excess <= _DEVIATIONS * (1 + math.sqrt(max(variance, 0)))
