"""The environment: what an agent acts in."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rltui.arrays import Bools, Floats, Ints, Rng
from rltui.errors import RltuiError
from rltui.jit import compiled
from rltui.worlds.checks import LayoutError
from rltui.worlds.mdp import Mdp
from rltui.worlds.spaces import Actions, StateKey

GetOrCreate = Callable[[str, Callable[[], Any]], Any]  # Finds a named item of a run's state, or makes it.


class EnvFailed(RltuiError):
    """An environment's own code raised an error, or gave what it may not."""


class StepAbandoned(Exception):
    """Ends the loop before anything is learned from a step that failed. `Env.check` then gives the cause."""


class MissingEnvironment(LayoutError):
    """A layout needs an environment that only the user can give. `entries` are the layout's."""

    entries: dict[str, Any]


class Rendering(NamedTuple):
    """What an environment shows of itself where it stands."""

    text: str = ""
    image: NDArray[np.uint8] | None = None  # Rows of red, green and blue.
    info: tuple[tuple[str, str], ...] = ()  # Names and values.

    @property
    def has_picture(self) -> bool:
        return bool(self.text.strip()) or self.image is not None


class Env:
    """An environment whose states are integers. It runs interpreted unless it is `compiled`.

    Whatever it changes must live in the run's state, and all its randomness must come from `rng`.
    """

    n_actions: Ints  # int32: state `s` offers actions `0 .. n_actions[s] - 1`.

    def max_actions(self) -> int:
        return int(self.n_actions.max())

    def bind_state(self, get_or_create: GetOrCreate) -> Self:
        """This environment with whatever it changes placed in a run's state."""
        return self

    def key_of(self, state: int) -> StateKey:
        """The lasting key of a recent step's state."""
        return int(state)

    def keys_of(self, states: Ints) -> Any:
        """`key_of`, for an array of states."""
        return states

    def state_for(self, key: Any) -> int:
        """The state to give the agent when it observes `key`."""
        return int(key)

    def states_for(self, keys: Any) -> Iterator[Ints]:
        """States that stand for an array of keys, in batches. Each is good until the next is asked for."""
        yield keys

    def action_name(self, actions: Actions, state: int, action: int, digits: int = 3) -> str:
        """The name of the action that a recent step took. A real-valued one is rounded to `digits`."""
        return actions.names(self.key_of(state))[action]

    def reset(self, rng: Rng) -> int:
        """The first state of an episode."""
        raise NotImplementedError

    def step(self, state: int, action: int, rng: Rng) -> tuple[int, float, bool, int]:
        """The next state, the reward, whether it is terminal, and the move slipped to or else -1."""
        raise NotImplementedError

    def can_fail(self) -> bool:
        """Whether `step` may raise `StepAbandoned`."""
        return False

    def in_step(self) -> bool:
        """For another thread: whether `step` is waiting for the environment's own code."""
        return False

    def truncated(self) -> bool:
        """Whether the environment itself cut the episode short at its last step."""
        return False

    def resume(self) -> bool:
        """Bring whatever lives outside the run's state to where the run stands. False if it cannot."""
        return True

    def repeats_latest(self, episode_return: float) -> bool:
        """Whether it gives the run's latest episodes again, and this return for the one under way."""
        return True

    def check(self) -> None:
        """Raise `EnvFailed` if a step or a reset has failed. Compiled code cannot."""

    def rendering(self) -> Rendering:
        return Rendering()

    def visited_at(self, pair: list[int], points: Floats) -> Bools | None:
        """For points of a continuous world's map over two dimensions, if it keeps a record of visits."""
        return None

    def can_be_in(self, state: int, at_start: bool) -> bool:
        """Whether an episode can go on from `state`, after an edit or when a run is loaded."""
        return 0 <= state < len(self.n_actions)


@compiled
class MdpEnv(Env):
    """The environment that samples a finite MDP."""

    n_actions: Ints
    mdp: Mdp

    def max_actions(self) -> int:
        return self.mdp.max_actions

    def reset(self, rng: Rng) -> int:
        return self.mdp.draw_start(rng)

    def step(self, state: int, action: int, rng: Rng) -> tuple[int, float, bool, int]:
        mdp = self.mdp
        outcome = mdp.draw_outcome(state, action, rng)
        next_state = mdp.successor[outcome]
        return next_state, mdp.draw_reward(outcome, rng), mdp.terminal[next_state], mdp.slip[outcome]

    def can_be_in(self, state: int, at_start: bool) -> bool:
        return state in self.mdp.starts if at_start else not self.mdp.terminal[state]
