"""Any world as a Gymnasium environment."""

from functools import cached_property
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from rltui.arrays import Floats, Ints
from rltui.worlds.grid.board import Cells, rows_text
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.opening import open_world
from rltui.worlds.pomdp_world import PomdpWorld
from rltui.worlds.world import World

Info = dict[str, Any]
_COLOURS = {
    ".": 0xE8E8E8,
    "#": 0x404040,
    "S": 0xB0D0F0,
    "G": 0x30A050,
    "H": 0x902020,
    "C": 0x902020,
    "@": 0xFF5FAF,
}
_OTHER_COLOUR = 0xE0B040


class WorldEnv(gymnasium.Env[Any, Any]):
    """Observations are state numbers. In a state with only n actions, action a is taken as a % n.

    A POMDP gives the numbers of its own observations, and one more for the start of an episode.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4, "mean_rewards": True}  # noqa: RUF012

    def __init__(
        self,
        world: World | str | Path = "gridworld",
        render_mode: str | None = None,
        time_limit: bool = True,
        **rules: object,
    ) -> None:
        """Without `time_limit` it never truncates, and leaves that to a wrapper."""
        self._time_limit = time_limit
        self.world = (
            world if isinstance(world, World) else open_world(world, named_by_user=True).world
        ).with_rules(rules)
        self.render_mode = render_mode
        mdp = self.world.mdp()
        self._pomdp = self.world.pomdp if isinstance(self.world, PomdpWorld) else None
        count = len(self._pomdp.observations) + 1 if self._pomdp else len(mdp.terminal)
        self.observation_space = gymnasium.spaces.Discrete(count)
        self.action_space = gymnasium.spaces.Discrete(mdp.max_actions)
        self._state = int(mdp.starts[0])
        self._steps = self._episode_steps = 0

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[int, Info]:
        """A seed also turns back the clock that the world's changes go by."""
        super().reset(seed=seed)
        self._steps = self._steps if seed is None else 0
        self._episode_steps = 0
        self._state = int(self.world.mdp(self._steps).draw_start(self.np_random))
        return len(self._pomdp.observations) if self._pomdp else self._state, self._info()

    def step(self, action: Any) -> tuple[int, float, bool, bool, Info]:
        if not 0 <= action < self.world.mdp().max_actions:
            raise gymnasium.error.InvalidAction(f"{action!r} is not in {self.action_space}")
        mdp = self.world.mdp(self._steps)
        if mdp.terminal[self._state]:
            return self._state, 0.0, True, False, self._info()
        outcome = mdp.draw_outcome(self._state, int(action) % int(mdp.n_actions[self._state]), self.np_random)
        reward = float(mdp.draw_reward(outcome, self.np_random))
        self._state = int(mdp.successor[outcome])
        self._steps += 1
        self._episode_steps += 1
        terminated = bool(mdp.terminal[self._state])
        changed = self.world.mdp(self._steps)
        if not terminated and changed.terminal[self._state]:  # A change has buried the agent.
            self._state = int(changed.draw_start(self.np_random))
        truncated = self._time_limit and not terminated and self._episode_steps >= self.world.step_limit
        seen = int(self._pomdp.outcomes.observation[outcome]) if self._pomdp else self._state
        return seen, reward, terminated, truncated, self._info()

    def _info(self) -> Info:
        mdp = self.world.mdp()
        return {"action_mask": (np.arange(mdp.max_actions) < mdp.n_actions[self._state]).astype(np.int8)}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        if isinstance(self.world, GridWorld):
            cells = self.world.cells_at(self._steps).copy()
            place = self.world.states.locate(self._state)
        else:  # A row of its states.
            cells = np.full((1, len(self.world.mdp().terminal)), ".")
            place = (0, self._state, 0)
        if place:
            cells[place[:2]] = "@"
        if self.render_mode == "rgb_array":
            return _image(cells)
        if isinstance(self.world, GridWorld) and place:
            return rows_text(cells)
        return self.world.state_name(self._state) + "\n"

    @cached_property
    def P(self) -> dict[int, dict[int, list[tuple[float, int, float, bool]]]]:
        """As in Gymnasium's toy text worlds: probability, next state, mean reward, terminated."""
        if self._pomdp:
            raise AttributeError(f"{self.world.name} hides its state, so it has no table P")
        mdp = self.world.mdp()
        columns = mdp.probability, mdp.successor, mdp.reward, mdp.terminal[mdp.successor]
        rows = list(zip(*(column.tolist() for column in columns), strict=True))
        return {
            state: {
                action: [rows[at] for at in mdp.outcomes(state, action % choices)]
                or [(1.0, state, 0.0, True)]
                for action in range(mdp.max_actions)
            }
            for state, choices in enumerate(mdp.n_actions.tolist())
        }

    @property
    def initial_state_distrib(self) -> Floats:
        return self.world.mdp().start_probabilities


class WorldTimeLimit(gymnasium.wrappers.TimeLimit[Any, Any]):
    """The world's own time limit, unless `gymnasium.make` was given another."""

    def __init__(self, env: Any) -> None:
        super().__init__(env, env.spec.max_episode_steps or env.unwrapped.world.step_limit)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, Info]:
        state, reward, terminated, truncated, info = super().step(action)
        return state, reward, terminated, truncated and not terminated, info


def _image(cells: Cells) -> Ints:
    """A square of colour for each cell, about 512 pixels along the longer side."""
    colours = np.vectorize(lambda symbol: _COLOURS.get(symbol, _OTHER_COLOUR))(cells)
    side = max(512 // max(cells.shape), 1)
    pixels: Ints = (colours[..., None] >> (16, 8, 0)).astype(np.uint8)
    return pixels.repeat(side, 0).repeat(side, 1)
