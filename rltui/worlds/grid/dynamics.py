"""The moves and rules of a grid, applied to many states at once to give its MDP."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from rltui.arrays import Bools, Floats, Ints
from rltui.worlds.checks import MAX_OUTCOMES, check_outcomes
from rltui.worlds.grid.board import Board, Tile
from rltui.worlds.grid.thin_walls import BELOW, RIGHT
from rltui.worlds.mdp import Mdp

STEPS = ((-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1), (0, 0))
MOVE_NAMES = ("up", "down", "left", "right", "up-left", "up-right", "down-left", "down-right", "stay")
ARROWS = "↑↓←→↖↗↙↘•"
STAY = MOVE_NAMES.index("stay")
MOVE_SETS = {
    "four": range(4),
    "king": range(8),
    "king+stay": range(9),
    "left-right": range(2, 4),
    "accelerate": range(9),
}


def moves_made(chosen: int, moves: str, slip: float, slip_to: str) -> dict[int, float]:
    """The probability of each move that can be made, the chosen one first."""
    down, right = STEPS[chosen]
    sides = sorted(STEPS.index(step) for step in ((right, -down), (-right, down)))
    others = {"sides": sides, "stay": [STAY], "any": list(MOVE_SETS[moves])}[slip_to]
    made = {chosen: 1 - slip}
    for move in others:
        made[move] = made.get(move, 0) + slip / len(others)
    return {move: probability for move, probability in made.items() if probability > 0}


_BLOCK = 2**15  # Branches worked on at once: they stay in the processor's cache, and other threads get turns.
_FLOOR = 0
_WALL = 1


class Block(NamedTuple):
    """What happens in some states (rows) on each branch of each action (columns)."""

    states: Ints
    exits: Bools  # For each state, whether its tile takes over from the move.
    outcomes: Ints  # 0 where the branch cannot happen, and more than 1 where it jumps to several cells.
    probability: Floats
    successor: Ints  # After a jump: the first state of the inventory, to which the landing cell is added.
    jump: Ints  # The position of the tile that jumps, or 0.
    reward: Floats
    noise: Floats


class GridRules(Protocol):
    """What `Dynamics` reads of a grid."""

    @property
    def shape(self) -> tuple[int, int]: ...

    @property
    def wind(self) -> tuple[int, ...]: ...

    @property
    def edges(self) -> Bools | None: ...

    def rules(self) -> dict[str, Any]: ...


class Dynamics:
    """Builds a grid's MDP. A branch is one way in which an action can go: the move made, and the gust met."""

    def __init__(self, world: GridRules, board: Board) -> None:
        board.check()
        self.world = world
        self.board = board
        self.rules = (rules := world.rules())
        gusts = (0, -1, 1) if rules["gusts"] and any(world.wind) else (0,)
        branches = [
            (action, move, gust, probability, -1 if move == chosen else move)
            for action, chosen in enumerate(MOVE_SETS[rules["moves"]])
            for move, probability in moves_made(
                chosen, rules["moves"], rules["slip"], rules["slip_to"]
            ).items()
            for gust in gusts
        ]
        action, move, self.gust, self.chance, self.slip = map(np.array, zip(*branches, strict=True))
        self.gusty = len(gusts) > 1
        self.leads = np.diff(action, prepend=-1) > 0  # The first branch of each action.
        # Actions share branches, so each distinct push is walked only once.
        pushes, self.push = np.unique(move * 3 + self.gust + 1, return_inverse=True)
        self.down, self.right = np.array(STEPS, np.int32)[pushes // 3].T
        self.push_gust = (pushes % 3 - 1).astype(np.int32)

    def check_size(self) -> None:
        board = self.board
        check_outcomes(self._plain_outcomes)
        landings = sum(
            board.counts[symbol] * board.counts[landing]
            for symbol, tile in board.tiles.items()
            for landing in (board.landing_symbols(tile.jump) if tile.jump else ())
        )
        # Counting is slow, so first a bound: a branch reaches a cell from two columns, as far as wind blows.
        sources = 2 * (2 * max(map(abs, self.world.wind)) + 5)
        if self._plain_outcomes + (landings * sources * len(self.push) << len(board.items)) > MAX_OUTCOMES:
            check_outcomes(self._capacity)

    @property
    def _plain_outcomes(self) -> int:
        """At most this many, if every jump lands on one cell."""
        cells = sum(count for symbol, count in self.board.counts.items() if not self.board.tiles[symbol].wall)
        return (cells << len(self.board.items)) * len(self.push)

    @property
    def _capacity(self) -> int:
        if self._table["fan"].max() == 1:
            return self._plain_outcomes
        return sum(int(block.outcomes.sum()) for block in self._blocks())

    @cached_property
    def _landings(self) -> dict[str, Ints]:
        jumps = {"start", *(tile.jump for tile in self.board.tiles.values() if tile.jump)}
        return {jump: self.board.landings(jump) for jump in sorted(jumps)}

    @cached_property
    def _table(self) -> dict[str, Any]:
        """Columns of facts on floor, wall, each tile, and each tile once its item is taken."""
        fresh = list(self.board.tiles.values())
        spent = [replace(tile, reward=None, reward_sd=0.0) for tile in fresh]
        offsets = dict(zip(self._landings, np.cumsum([0, *map(len, self._landings.values())]), strict=False))
        bits = {item: 1 << bit for bit, item in enumerate(self.board.items)}
        rows = [
            {
                "on_leave": tile.on == "leave",
                "ends": tile.terminal,
                "diverts": bool(tile.terminal or tile.jump),
                "pays": tile.reward is not None,
                "reward": tile.reward or 0.0,
                "noise": tile.reward_sd,
                "item": np.int32(bits.get(tile.item or "", 0)),
                "needs": np.int32(bits.get(tile.needs or "", 0)),
                "wall": tile.wall,
                "jumps": bool(tile.jump),
                "fan": len(self._landings[tile.jump]) if tile.jump else 1,
                "landings": offsets[tile.jump] if tile.jump else 0,
            }
            for tile in (Tile(), Tile(wall=True), *fresh, *spent)
        ]
        return {column: np.array([row[column] for row in rows]) for column in rows[0]}

    @cached_property
    def _tile(self) -> Ints:
        """For each state, its row of `_table`."""
        table = self._table
        tile = self.board.kinds.ravel() + 2
        inventory = np.arange(1 << len(self.board.items), dtype=np.int32)[:, None]
        spent = table["item"][tile] & inventory > 0
        shut = table["wall"][tile] | (table["needs"][tile] & ~inventory > 0)
        return np.where(shut, _WALL, tile + spent * np.int32(len(self.board.tiles))).ravel()

    @cached_property
    def _terminal(self) -> Bools:
        table = self._table
        return np.append((table["wall"] | (table["diverts"] & ~table["on_leave"]))[self._tile], True)

    @cached_property
    def _reach(self) -> tuple[Ints, Ints]:
        """For each state, the top and the bottom row of the open stretch of its column."""
        rows, columns = self.world.shape
        wall = (self._tile == _WALL).reshape(-1, rows, columns)
        row = np.arange(rows, dtype=np.int32)[:, None]
        top = np.maximum.accumulate(np.where(wall, row + 1, 0), axis=1)
        bottom = np.minimum.accumulate(np.where(wall, row - 1, rows - 1)[:, ::-1], axis=1)[:, ::-1]
        if (edges := self.world.edges) is not None:
            below = edges[..., BELOW]
            top = np.maximum(top, np.maximum.accumulate(np.where(np.roll(below, 1, axis=0), row, 0)))
            bottom = np.minimum(bottom, np.minimum.accumulate(np.where(below, row, rows - 1)[::-1])[::-1])
        return top.ravel(), bottom.ravel()

    def _blocks(self) -> Iterator[Block]:
        live = np.flatnonzero(~self._terminal)
        wind = np.array(self.world.wind, np.int32)
        size = _BLOCK // len(self.push)
        for begin in range(0, len(live), size):
            yield self._block(live[begin : begin + size], wind)

    def _block(self, states: Ints, winds: Ints) -> Block:
        world = self.world
        table = self._table
        top, bottom = self._reach
        area = math.prod(world.shape)
        columns = world.shape[1]
        inventory, cell = np.divmod(states, area)
        row, column = np.divmod(cell, columns)
        wind = winds[column]

        # One row for each push, one column for each state.
        down = self.down[:, None] - wind - self.push_gust[:, None]
        beside = states - column + np.clip(column + self.right[:, None], 0, columns - 1)
        blocked = self._tile[beside] == _WALL
        if world.edges is not None:
            blocked |= world.edges[..., RIGHT].ravel()[np.minimum(states, beside) % area]
        beside = np.where(blocked, states, beside)
        next_state = beside + (np.clip(row + down, top[beside], bottom[beside]) - row) * columns

        here = self._tile[states]
        there = self._tile[next_state].astype(np.intp)
        left = np.where(table["on_leave"][here], here, _FLOOR)
        exits = table["diverts"][left]
        stayed = next_state == states
        entered = np.where(stayed | exits | table["on_leave"][there], _FLOOR, there)
        bumped = stayed & ~exits & ((down != 0) | (self.right[:, None] != 0))
        reward = np.where(
            table["pays"][left] | table["pays"][entered],
            table["reward"][left] + table["reward"][entered],
            np.where(bumped, self.rules["bump_reward"], self.rules["step_reward"]),
        )
        noisy = table["noise"].any()
        noise = np.hypot(table["noise"][left], table["noise"][entered]) if noisy else np.empty((len(down), 0))
        acting = np.where(exits, left, entered)
        jump = acting * table["jumps"][acting]
        layer = (inventory | table["item"][left] | table["item"][entered]) * area
        successor = np.where(jump, layer, layer + next_state - inventory * area)
        successor[:, table["ends"][left]] = len(self._tile)

        def spread(by_push: Any) -> Any:
            return by_push[self.push].T

        outcomes = spread(table["fan"][jump])
        probability = self.chance / outcomes
        if self.gusty:
            probability[wind != 0] /= 3
            outcomes[wind == 0] *= self.gust == 0
        probability[exits] = 1 / table["fan"][left[exits], None]
        outcomes[exits] *= self.leads
        return Block(states, exits, outcomes, probability, *map(spread, (successor, jump, reward, noise)))

    def mdp(self) -> Mdp:
        table = self._table
        capacity = self._capacity
        width = int(self.leads.sum())
        first = np.zeros(len(self._terminal) * width + 1, np.uint32)
        successor = np.empty(capacity, np.uint32)
        slip = np.empty(capacity, np.int8)
        probability = np.empty(capacity)
        reward = np.empty(capacity)
        noise = np.empty(capacity if table["noise"].any() else 0)
        landings = np.concatenate(list(self._landings.values()))
        end = 0
        for block in self._blocks():
            counts = np.add.reduceat(block.outcomes, np.flatnonzero(self.leads), axis=1)
            first[1:].reshape(-1, width)[block.states] = counts
            copies = block.outcomes.ravel()
            pick = slice(None) if (copies == 1).all() else np.repeat(np.arange(len(copies)), copies)
            part = slice(end, end := end + int(counts.sum()))
            successor[part] = block.successor.ravel()[pick]
            probability[part] = block.probability.ravel()[pick]
            reward[part] = block.reward.ravel()[pick]
            slip[part] = np.where(block.exits[:, None], -1, self.slip).ravel()[pick]
            if len(noise):
                noise[part] = block.noise.ravel()[pick]
            if block.jump.any():
                jump = block.jump.ravel()[pick]
                rank = np.arange(len(jump)) - (np.cumsum(copies) - copies)[pick]
                landing = landings[table["landings"][jump] + rank]
                successor[part] += np.where(jump, landing, 0).astype(np.uint32)
        starts = self._landings["start"]
        return Mdp(
            max_actions=width,
            n_actions=np.full(len(self._terminal), width, np.int32),
            terminal=self._terminal,
            indptr=np.cumsum(first, dtype=np.uint32, out=first),
            successor=successor[:end],
            probability=probability[:end],
            reward=reward[:end],
            noise=noise[:end],
            slip=slip[:end],
            starts=starts.astype(np.uint32),
            start_cumulative=np.arange(1, len(starts) + 1) / len(starts),
        )
