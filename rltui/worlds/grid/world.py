"""A world drawn as a map of tiles."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from rltui.arrays import Bools
from rltui.settings.rules import RULES
from rltui.settings.setting import Setting
from rltui.worlds.checks import LayoutError, check_states, under
from rltui.worlds.grid.board import DEFAULT_TILES, Board, Cells, Tile, is_symbol, rows_text
from rltui.worlds.grid.dynamics import MOVE_NAMES, MOVE_SETS, Dynamics
from rltui.worlds.grid.racetrack import Racetrack, velocities
from rltui.worlds.grid.spaces import GridStates, Moves
from rltui.worlds.grid.thin_walls import BELOW, RIGHT, drawing
from rltui.worlds.gym_names import env_numbers
from rltui.worlds.mdp import Mdp
from rltui.worlds.toml_text import toml_entries
from rltui.worlds.world import RuledWorld, World

AT_STEP = Setting("at_step", 1, "", low=1)
_GRID_RULES = tuple(name for name in RULES if name != "action_bins")
_RACING_RULES = ("max_speed", "one_way")


class MapChange(NamedTuple):
    at_step: int
    cells: Cells


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GridWorld(RuledWorld):
    """A map of tiles, and the rules by which an agent moves on it."""

    rule_names = tuple(name for name in _GRID_RULES if name != "goal_reward")  # That one is kept in its tile.

    cells: Cells
    tiles: Mapping[str, Tile] = field(default_factory=dict)  # The default tiles are added.
    wind: tuple[int, ...] = ()  # Filled with zeros if empty.
    edges: Bools | None = None  # Thin walls: by row, column, and then `BELOW` or `RIGHT` of that cell.
    changes: tuple[MapChange, ...] = ()
    step_reward: float = -1.0
    bump_reward: float | None = None  # None: the same as `step_reward`.
    slip: float = 0.0
    slip_to: str | None = None  # None: "stay" where moves accelerate, and otherwise "sides".
    moves: str = "four"
    max_speed: int = 4
    one_way: bool = False
    gusts: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("tiles", DEFAULT_TILES | dict(self.tiles))
        self._set("wind", tuple(self.wind) or (0,) * self.shape[1])
        check_states(self.size)
        self._check_tiles()
        if len(self.wind) != self.shape[1] or any(type(w) is not int or abs(w) > 10**6 for w in self.wind):
            raise LayoutError(f"wind needs a whole number for each of {self.shape[1]} columns", key=("wind",))
        if self.edges is not None:
            inner = self.edges.copy()
            inner[-1, :, BELOW] = inner[:, -1, RIGHT] = False
            self._set("edges", inner if inner.any() else None)
        if self.velocities and (self.items or any(self.wind) or self.edges is not None):
            raise LayoutError(
                "moves that accelerate cannot go with items, wind or thin walls", key=("moves",)
            )
        self._check_map(self.cells)
        steps = Counter(change.at_step for change in self.changes)
        for index, change in enumerate(self.changes):
            with under("change", index):
                if steps[change.at_step] > 1:
                    raise LayoutError(f"two changes are at step {change.at_step}; keep one")
                self._check_map(change.cells)
        self._set("changes", tuple(sorted(self.changes, key=lambda change: change.at_step)))

    def _check_tiles(self) -> None:
        for symbol, tile in self.tiles.items():
            with under("tiles", symbol):
                if not is_symbol(symbol):
                    raise LayoutError(f"{symbol!r:.20} cannot be a symbol; use one letter, digit or sign")
                if tile.needs and tile.needs not in self.items:
                    raise LayoutError(f"{symbol!r} needs {tile.needs!r}, but no tile has that as its item")
                if tile.jump in (None, "start"):
                    continue
                if tile.jump not in self.tiles:
                    raise LayoutError(f'{symbol!r} jumps to {tile.jump!r}; use "start" or a defined symbol')
                if not self.tiles[tile.jump].holds_agent:
                    raise LayoutError(f"{symbol!r} jumps to {tile.jump!r}, where the agent cannot stand")

    def _check_map(self, cells: Cells) -> None:
        if cells.shape != self.shape:
            size, wanted = ("{}x{}".format(*shape) for shape in (cells.shape, self.shape))
            raise LayoutError(f"the new map is {size}; it must be {wanted}, like the first", key=("map",))
        cells.flags.writeable = False
        self._dynamics(Board(cells, self.tiles, self.items)).check_size()

    def _dynamics(self, board: Board) -> Dynamics | Racetrack:
        return Racetrack(self.rules(), board) if self.velocities else Dynamics(self, board)

    @property
    def shape(self) -> tuple[int, int]:
        return self.cells.shape[0], self.cells.shape[1]

    @cached_property
    def items(self) -> tuple[str, ...]:
        """Item `i` is bit `i` of an inventory."""
        return tuple(sorted({tile.item for tile in self.tiles.values() if tile.item}))

    @property
    def velocities(self) -> tuple[tuple[int, int], ...]:
        """Each in rows down and columns right; none unless moves accelerate."""
        return velocities(self.max_speed, self.one_way) if self.moves == "accelerate" else ()

    @cached_property
    def states(self) -> GridStates:
        return GridStates(self.shape, self.items, self.velocities, world_name=self.name)

    @cached_property
    def actions(self) -> Moves:
        names = tuple(MOVE_NAMES[move] for move in MOVE_SETS[self.moves])
        return Moves(names, env_numbers=env_numbers(names, self.gym_class))

    @property
    def size(self) -> int:
        """The number of states, without "ended"."""
        return self.states.ended

    @cached_property
    def change_steps(self) -> tuple[int, ...]:
        return tuple(change.at_step for change in self.changes)

    def stage(self, step: int) -> int:
        """How many changes have happened once `step` steps are taken."""
        return bisect_right(self.change_steps, step)

    @property
    def maps(self) -> list[Cells]:
        """The first map, then that of each change."""
        return [self.cells, *(change.cells for change in self.changes)]

    def cells_at(self, step: int = 0) -> Cells:
        stage = self.stage(step)
        return self.changes[stage - 1].cells if stage else self.cells

    def board(self, step: int = 0) -> Board:
        return Board(self.cells_at(step), self.tiles, self.items)

    def model(self, step: int = 0) -> Mdp:
        return self._built.get(self.stage(step), lambda: self._dynamics(self.board(step)).mdp())

    def goals(self, step: int = 0) -> Bools:
        """The exits that pay best."""
        board = self.board(step)
        exits = [tile for tile in board.tiles.values() if tile.terminal]
        pay = {tile: self.step_reward if tile.reward is None else tile.reward for tile in exits}
        cells = board.where(lambda tile: tile in pay and pay[tile] == max(pay.values()))
        return np.append(np.tile(cells.ravel(), self.states.layers), False)

    def fixed_at(self, step: int) -> World:
        return replace(self, cells=self.cells_at(step), changes=()) if self.changes else self

    def valued(self, step: int = 0, inventory: int = 0) -> Bools:
        """False at walls, shut doors and tiles that jump on entering."""
        carried = (None, *self.states.carried(inventory))
        return self.board(step).where(
            lambda tile: not (tile.wall or tile.needs not in carried or (tile.jump and tile.on == "enter"))
        )

    def why_terminal(self, state: int, step: int = 0) -> str:
        cell = self.states.coordinates(state)
        if cell is None:
            return super().why_terminal(state, step)
        tile = self.tiles[self.cells_at(step)[cell]]
        paid = "" if tile.reward is None else f" gives reward {tile.reward:g} and"
        if tile.wall:
            return "A wall."
        if tile.jump:
            return f"Entering it{paid} jumps to {'the start' if tile.jump == 'start' else tile.jump}."
        if tile.terminal:
            return f"Entering it{paid} ends the episode, so its own value is 0."
        return f"A door that needs {tile.needs}." if tile.needs else "The agent cannot reach this state."

    def rules(self) -> dict[str, Any]:
        goal = self.tiles["G"].reward
        rules = super().rules() | {
            "bump_reward": self.step_reward if self.bump_reward is None else self.bump_reward,
            "goal_reward": self.step_reward if goal is None else goal,
            "slip_to": self.slip_to or ("stay" if self.velocities else "sides"),
        }
        idle = (*(() if self.velocities else _RACING_RULES), *(() if self._has_goal else ("goal_reward",)))
        return {name: rules[name] for name in _GRID_RULES if name not in idle}

    @cached_property
    def _has_goal(self) -> bool:
        return not self.tiles["G"].wall and any((cells == "G").any() for cells in self.maps)

    def with_rules(self, rules: Mapping[str, object]) -> Self:
        given = {name.replace("-", "_"): value for name, value in rules.items()}
        world = self
        if "goal_reward" in given:
            with under("goal_reward"):
                if not self._has_goal:
                    raise LayoutError(f"{self.name} has no G, so goal-reward would change nothing")
                goal = replace(self.tiles["G"], reward=RULES["goal_reward"].parse(given.pop("goal_reward")))
            world = self if goal == self.tiles["G"] else replace(self, tiles={**self.tiles, "G": goal})
        world = super(GridWorld, world).with_rules(given)
        if not world.velocities and (idle := [name for name in _RACING_RULES if name in given]):
            raise LayoutError(f"{RULES[idle[0]].label} is only for moves that accelerate")
        return world

    def _content(self) -> object:
        arrays = [array.tobytes() for array in (*self.maps, self.edges) if array is not None]
        return self.shape, self.tiles, self.wind, self.change_steps, arrays

    def entries(self) -> dict[str, Any]:
        """The layout as TOML data."""
        tiles = {s: tile.entries() for s, tile in self.tiles.items() if tile != DEFAULT_TILES.get(s)}
        changes = [{"at_step": change.at_step, "map": rows_text(change.cells)} for change in self.changes]
        wind = list(self.wind) if any(self.wind) else []
        first = rows_text(self.cells) if self.edges is None else drawing(self.cells, self.edges)
        rest = {"wind": wind, "map": first, "tiles": tiles, "change": changes}
        return self.heading() | {key: value for key, value in rest.items() if value}

    def to_toml(self) -> str:
        entries = self.entries()
        tables = [("[tiles]", entries.pop("tiles"))] if "tiles" in entries else []
        tables += [("[[change]]", change) for change in entries.pop("change", [])]
        lines = toml_entries(entries)
        for header, table in tables:
            lines += ["", header, *toml_entries(table)]
        return "\n".join(lines) + "\n"
