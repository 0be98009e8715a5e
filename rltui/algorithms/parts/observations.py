"""What the agent observes: the state itself, or only the cells around it."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from rltui.algorithms.parts.estimate import Estimate, Overlay
from rltui.algorithms.parts.names import Names
from rltui.algorithms.parts.observer import MAX_STATES, Observer
from rltui.algorithms.parts.pomdp_observers import make_pomdp_observer
from rltui.algorithms.parts.state import RunState
from rltui.arrays import Bools, Floats, Ints, Rng, within
from rltui.errors import RltuiError
from rltui.jit import compiled
from rltui.settings.setting import Settings
from rltui.worlds.env import Env
from rltui.worlds.grid.board import Tile
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.pomdp_env import PomdpEnv
from rltui.worlds.ring import RingEnv
from rltui.worlds.world import World

# Floor, wall, exit, jump, item, gain and loss. Exits look alike, whatever they pay.
LOOKS = ".#EJ*+-"
WALL = LOOKS.index("#")
SIDES = ((-1, 0), (1, 0), (0, -1), (0, 1))

Offsets = tuple[tuple[int, int], ...]


class Views(NamedTuple):
    distinct: Ints  # A row for each view: positions in LOOKS, a column for each offset.
    of_state: Ints  # The row of each state, or -1 where the agent never acts.


def window(radius: int) -> Offsets:
    reach = range(-radius, radius + 1)
    return tuple((down, right) for down in reach for right in reach)


def offsets_of(settings: Settings) -> Offsets:
    """The cells that an agent sees, when it observes walls or a window."""
    return SIDES if settings["observe"] == "walls" else window(settings["radius"])


def as_grid(world: World, setting: str, cure: str) -> GridWorld:
    if not isinstance(world, GridWorld):
        kind = "a table" if world.states.finite else "continuous"
        raise RltuiError(f"{setting} needs a grid, and {world.name} is {kind}; use {cure}")
    return world


def views_at(world: GridWorld, step: int, offsets: Offsets) -> Views:
    """With SIDES as the offsets, anything but a wall looks like floor."""
    return _views(world, world.last_change(step), offsets)


@lru_cache(maxsize=2)  # A run is rebuilt on every step back.
def _views(world: GridWorld, step: int, offsets: Offsets) -> Views:
    board = world.board(step)
    margin = int(np.max(offsets))
    inventories = map(world.states.carried, range(world.states.layers))
    by_tile = [
        [LOOKS.index(_look(tile, carried)) for tile in board.tiles.values()] for carried in inventories
    ]
    looks = np.array(by_tile, np.uint8)[:, board.kinds]
    if offsets == SIDES:
        looks[looks != WALL] = 0
    looks = np.pad(looks, ((0, 0), (margin, margin), (margin, margin)), constant_values=WALL)
    terminal = world.mdp(step).terminal
    states = np.flatnonzero(~terminal)
    inventory, row, column = np.unravel_index(states, (len(looks), *world.shape))
    seen = np.stack(
        [looks[inventory, row + margin + down, column + margin + right] for down, right in offsets], 1
    )
    if world.edges is not None:  # A thin wall looks like a wall in the cell behind it.
        for position, (down, right) in enumerate(offsets):
            if abs(down) + abs(right) == 1:
                walled = world.edges[row + min(down, 0), column + min(right, 0), abs(right)]
                seen[walled, position] = WALL
    distinct, rows = np.unique(seen.view(f"V{len(offsets)}").ravel(), return_inverse=True)
    of_state = np.full(len(terminal), -1)
    of_state[states] = rows
    return Views(distinct.view(np.uint8).reshape(-1, len(offsets)), of_state)


def _look(tile: Tile, carried: tuple[str, ...]) -> str:
    if tile.wall or tile.needs not in (None, *carried):
        return "#"
    if tile.terminal or tile.jump:
        return "E" if tile.terminal else "J"
    if tile.item:
        return "." if tile.item in carried else "*"
    return "." if not tile.reward else "+" if tile.reward > 0 else "-"


@compiled
class RingObserver(Observer):
    """Full observation of a continuous world, whose states are rows of `observations`."""

    observations: Floats

    def is_valid(self) -> bool:
        return bool(np.isfinite(self.observations).all())

    def state_for(self, key: Any) -> int | None:
        return None


@compiled
class PartialObserver(Observer):
    """Partial observation. The agent's state has a digit for each recent view, the newest last; 0 is none."""

    views: Ints  # What each view shows. Their number is the base of the digits.
    view_of: Ints  # By true state.
    present: Ints  # The views that the world now has.
    latest: Ints  # For each true state, the learner's state when it last saw that state rightly.
    stack: int
    noise: float

    def observe_start(self, state: int, rng: Rng) -> int:
        return self.observe(state, 0, rng)

    def observe(self, state: int, previous: int, rng: Rng) -> int:
        view = self.view_of[state]
        if view == 0:
            return 0
        if self.noise > 0 and rng.random() < self.noise:
            view = self.present[int(rng.random() * len(self.present))]
        observation: int = previous * len(self.views) % len(self.n_actions) + view
        if view == self.view_of[state]:
            self.latest[state] = observation
        return observation

    def likelihood(self, view: int, state: int) -> float:
        return self.noise / len(self.present) + (1 - self.noise if self.view_of[state] == view else 0.0)

    def is_markov(self) -> bool:
        return self.stack == 1 and self.noise == 0

    def is_valid(self) -> bool:
        return within(self.views, len(LOOKS)) and within(self.latest, len(self.n_actions))

    def agent_states(self) -> Ints:
        return np.where(self.latest % len(self.views) == self.view_of, self.latest, self.view_of)

    def agent_states_of(self, states: Ints) -> Ints:
        return self.agent_states()[states]

    def keeps_numbers(self) -> bool:
        return False

    def over_true_states(self, estimate: Estimate) -> Estimate:
        if estimate.true_states:
            return estimate
        return replace(estimate.rows(self.agent_states()), true_states=True)

    def overlay_on_true_states(self, overlay: Overlay) -> Overlay:
        if overlay.true_states:
            return overlay
        by_view = np.zeros(len(self.views))
        for state, strength in overlay.strengths.items():
            by_view[state % len(by_view)] = max(strength, by_view[state % len(by_view)])
        strengths = by_view[self.view_of] * (self.view_of > 0)
        marked = {int(state): float(strengths[state]) for state in np.flatnonzero(strengths)}
        return Overlay(overlay.label, marked, true_states=True)

    def alike(self, true_state: int) -> Bools | None:
        same: Bools = (self.view_of == self.view_of[true_state]) & (self.view_of > 0)
        return same

    def stacked_views(self, learner_state: int) -> list[int]:
        base = len(self.views)
        digits = (int(learner_state) // base**age % base for age in reversed(range(self.stack)))
        return [view for view in digits if view]

    def picture(self, learner_state: int) -> list[str]:
        frames = [_drawn(self.views[view]) for view in self.stacked_views(learner_state)]
        return [" ".join(rows) for rows in zip(*frames, strict=True)]

    def names(self, true_names: Names) -> Names:
        return true_names.with_states(self._state_name)

    def _state_name(self, state: int) -> str:
        return f"[{' '.join(map(self._view_name, self.stacked_views(state))) or 'end'}]"

    def _view_name(self, view: int) -> str:
        """Walls are named by the ways that are open, and windows by number."""
        looks = self.views[view]
        if len(looks) != len(SIDES):
            return f"v{view}"
        return "".join(arrow for arrow, look in zip("↑↓←→", looks, strict=True) if look != WALL) or "#"


def _drawn(looks: Ints) -> list[str]:
    text = "".join(LOOKS[look] for look in looks)
    if len(text) == len(SIDES):
        return [f" {text[0]} ", f"{text[2]}@{text[3]}", f" {text[1]} "]
    side = round(len(text) ** 0.5)
    centre = len(text) // 2
    text = f"{text[:centre]}@{text[centre + 1 :]}"
    return [text[start : start + side] for start in range(0, len(text), side)]


def make_observer(world: World, env: Env, settings: Settings, run_state: RunState, step: int) -> Observer:
    if isinstance(env, PomdpEnv):
        return make_pomdp_observer(world, env, settings, run_state)
    observe = settings.get("observe", "state")
    if observe in ("observation", "belief"):
        raise RltuiError(
            f"observe {observe} needs a world with hidden states, such as tiger, and {world.name} is not one"
        )
    if observe == "state":
        return (
            RingObserver(env.n_actions, env.observations)
            if isinstance(env, RingEnv)
            else Observer(env.n_actions)
        )
    grid = as_grid(world, f"observe {observe}", "observe state")
    offsets = offsets_of(settings)
    stack = settings.get("stack", 1)
    found = views_at(grid, step, offsets)

    def blank() -> Ints:
        stages = (views_at(grid, stage, offsets).distinct for stage in (0, *grid.change_steps))
        needed = len({view.tobytes() for distinct in stages for view in distinct})
        return np.zeros((_base(needed, offsets, stack), len(offsets)), np.uint8)

    views = run_state.get_or_create("views", blank)
    present = _numbered(found.distinct, views, run_state.array("views.known", 1, np.int64))
    view_of = np.append(present, 0)[found.of_state]
    n_actions = np.full(len(views) ** stack, env.max_actions(), np.int32)
    latest = run_state.array("views.latest", len(view_of), np.int64)
    return PartialObserver(n_actions, views, view_of, present, latest, stack, settings["noise"])


def _base(needed: int, offsets: Offsets, stack: int) -> int:
    """Room for the views, and for more that edits may bring."""
    most = int(MAX_STATES ** (1 / stack) + 1e-6)
    if needed >= most:
        raise RltuiError(
            f"stacking {stack} of this world's {needed:,} views gives over {MAX_STATES:,} states; lower stack"
        )
    wanted = 2 ** len(SIDES) if offsets == SIDES else max(2 * needed, min(1024, round(2 ** (16 / stack))))
    return min(most, wanted + 1)


def _numbered(distinct: Ints, views: Ints, known: Ints) -> Ints:
    """Each view's number. Old ones keep theirs, so that what was learned outlives an edit."""
    numbers = {views[number].tobytes(): number for number in range(1, known[0] + 1)}
    present = np.array([numbers.setdefault(view.tobytes(), len(numbers) + 1) for view in distinct])
    if len(numbers) >= len(views):
        raise RltuiError(
            f"this edit brings the run past the {len(views) - 1:,} views it has room for; "
            "set observe to state while editing"
        )
    views[present] = distinct
    known[0] = len(numbers)
    return present
