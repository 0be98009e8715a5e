"""What the agent observes of a POMDP: its latest observations, or its belief."""

from dataclasses import replace
from functools import partial

import numpy as np

from rltui.algorithms.parts.estimate import Estimate, Overlay
from rltui.algorithms.parts.explanation import Equation, Explanation
from rltui.algorithms.parts.names import Names
from rltui.algorithms.parts.observer import MAX_STATES, Belief, Observer
from rltui.algorithms.parts.state import RunState
from rltui.arrays import Bools, Floats, Ints, Rng, within
from rltui.errors import RltuiError
from rltui.formatting import compact, counted, number
from rltui.jit import compiled
from rltui.settings.setting import Settings
from rltui.worlds.pomdp_env import PomdpEnv
from rltui.worlds.world import World

LEVELS = 20  # A table knows a probability to the nearest 1 / LEVELS.
RING_ROWS = 2048  # A network copies a belief into its buffer before so many more have been written.
MAX_KEPT_NUMBERS = 2**23  # Of the beliefs that are kept for a network.
_EXPLAINED = 3  # States whose update is written out.


@compiled
class PomdpObserver(Observer):
    """An observer that never passes on the true state. It uses that only to fill in `latest`."""

    env: PomdpEnv
    latest: Ints  # For each true state, the learner's state when it was last there.

    def observe_start(self, state: int, rng: Rng) -> int:
        return self.observe(state, 0, rng)

    def is_markov(self) -> bool:
        return False

    def is_valid(self) -> bool:
        n_observations = self.env.observation_of.max() + 1
        return within(self.latest, len(self.n_actions)) and within(self.env.observation, n_observations)

    def agent_states(self) -> Ints:
        return self.latest.copy()

    def agent_states_of(self, states: Ints) -> Ints:
        return self.latest[states]

    def keeps_numbers(self) -> bool:
        return False

    def over_true_states(self, estimate: Estimate) -> Estimate:
        if estimate.true_states:
            return estimate
        return replace(estimate.rows(self.latest), true_states=True)

    def overlay_on_true_states(self, overlay: Overlay) -> Overlay:
        if overlay.true_states:
            return overlay
        shown = enumerate(self.latest.tolist())
        marked = {state: overlay.strengths[seen] for state, seen in shown if seen in overlay.strengths}
        return Overlay(overlay.label, marked, true_states=True)

    def alike(self, true_state: int) -> Bools | None:
        """Observations are random, so no state is marked as sure to look like another."""
        return np.zeros(len(self.latest), np.bool_)

    def current_belief(self) -> Belief | None:
        env = self.env
        return Belief(
            probabilities=env.belief.copy(),
            observation=int(env.observation[0]),
            likelihood=env.likelihood.copy(),
            prior=env.prior.copy(),
            evidence=float(env.evidence[0]),
        )

    def explain(self, true_names: Names) -> Explanation:
        env = self.env
        evidence = env.evidence[0]
        joint = env.likelihood * env.prior
        possible = np.flatnonzero(joint)
        likeliest = possible[np.argsort(-joint[possible], kind="stable")[:_EXPLAINED]]
        seen = true_names.observation_name(env.observation[0])
        lines: Explanation = [f"observes {seen}, P(o) = {number(evidence)}", "b = P(o|s′) × prior / P(o)"]
        names = {state: f"b({true_names.state_name(state)})" for state in sorted(likeliest.tolist())}
        column = max(map(len, names.values()), default=0)
        for state, name in names.items():
            terms = f"{compact(env.likelihood[state])} × {number(env.prior[state])} / {number(evidence)}"
            lines.append(Equation(name, joint[state] / evidence, arithmetic=terms, column=column))
        if len(possible) > _EXPLAINED:
            lines.append(f"and {counted(len(possible) - _EXPLAINED, 'other possible state')}")
        return lines


@compiled
class StackObserver(PomdpObserver):
    """The agent's state has a digit for each recent observation, the newest last; 0 is none."""

    base: int
    stack: int

    def observe_start(self, state: int, rng: Rng) -> int:
        self.latest[state] = 0
        return 0

    def observe(self, state: int, previous: int, rng: Rng) -> int:
        seen: int = previous * self.base % len(self.n_actions) + self.env.observation[0] + 1
        self.latest[state] = seen
        return seen

    def names(self, true_names: Names) -> Names:
        return true_names.with_states(partial(self._state_name, true_names))

    def _state_name(self, true_names: Names, state: int) -> str:
        digits = np.unravel_index(state, (self.base,) * self.stack)
        seen = [true_names.observation_name(int(digit) - 1) for digit in digits if digit]
        return f"[{' '.join(seen) or 'start'}]"


@compiled
class RoundedBeliefObserver(PomdpObserver):
    """The belief for a table: the likeliest state, and its rounded probability."""

    def observe(self, state: int, previous: int, rng: Rng) -> int:
        belief = self.env.belief
        likeliest = 0
        for other in range(len(belief)):
            if belief[other] > belief[likeliest]:
                likeliest = other
        level = int(belief[likeliest] * LEVELS + 0.5)
        seen = likeliest * (LEVELS + 1) + min(max(level, 0), LEVELS)
        self.latest[state] = seen
        return seen

    def names(self, true_names: Names) -> Names:
        def name(state: int) -> str:
            likeliest, level = divmod(int(state), LEVELS + 1)
            return f"[{true_names.state_name(likeliest)} {level / LEVELS:.0%}]"

        return true_names.with_states(name)


@compiled
class WholeBeliefObserver(PomdpObserver):
    """The belief for a network. The agent's state is a row of a ring of recent beliefs."""

    beliefs: Floats  # First the latest belief in each true state, for the screen, and then the ring.
    written: Ints  # One number: how many rows of the ring have ever been written.

    def observe(self, state: int, previous: int, rng: Rng) -> int:
        count = len(self.env.belief)
        row: int = count + self.written[0] % (len(self.beliefs) - count)
        self.written[0] += 1
        for column in range(count):
            self.beliefs[row, column] = self.env.belief[column]
            self.beliefs[state, column] = self.env.belief[column]
        return row

    def names(self, true_names: Names) -> Names:
        def name(state: int) -> str:
            belief = self.beliefs[state]
            return f"[{true_names.state_name(int(belief.argmax()))} {belief.max():.0%}]"

        return true_names.with_states(name)


def make_pomdp_observer(world: World, env: PomdpEnv, settings: Settings, run_state: RunState) -> Observer:
    observe = settings.get("observe")
    if observe is None:
        raise RltuiError(
            f"{world.name} hides its state, and this algorithm needs to see it; "
            "try q-learning, dqn, ppo or qmdp"
        )
    if observe == "state":
        return Observer(env.n_actions)
    if observe == "observation":
        return _stack_observer(world, env, settings.get("stack", 1), run_state)
    if observe != "belief":
        raise RltuiError(f"observe {observe} needs a grid, and {world.name} is a POMDP; use observe belief")
    if "hidden" in settings:  # The hidden layers of a network.
        return _whole_belief_observer(world, env, run_state)
    n_actions = np.full(world.size * (LEVELS + 1), env.max_actions(), np.int32)
    return RoundedBeliefObserver(n_actions, env, run_state.array("views.latest", world.size, np.int64))


def _stack_observer(world: World, env: PomdpEnv, stack: int, run_state: RunState) -> Observer:
    base = len(world.observation_names) + 1
    if base**stack > MAX_STATES:
        raise RltuiError(
            f"stacking {stack} of this world's {base - 1:,} observations gives over {MAX_STATES:,} states; "
            "lower stack"
        )
    n_actions = np.full(base**stack, env.max_actions(), np.int32)
    return StackObserver(n_actions, env, run_state.array("views.latest", world.size, np.int64), base, stack)


def _whole_belief_observer(world: World, env: PomdpEnv, run_state: RunState) -> Observer:
    rows = world.size + RING_ROWS
    if rows * world.size > MAX_KEPT_NUMBERS:
        raise RltuiError(
            f"a belief over {world.size:,} states is too large for a network; use observe observation"
        )
    return WholeBeliefObserver(
        n_actions=np.full(rows, env.max_actions(), np.int32),
        env=env,
        latest=np.arange(world.size),
        beliefs=run_state.get_or_create("beliefs", lambda: np.tile(env.start, (rows, 1))),
        written=run_state.array("beliefs.count", 1, np.int64),
    )
