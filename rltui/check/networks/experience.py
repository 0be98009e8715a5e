"""A record's transitions as arrays, and the way from a network's input back to its state."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import cached_property
from typing import TypeVar

import numpy as np
from scipy.spatial import KDTree

from rltui.check.episodes import share
from rltui.check.network_record import Call, floats
from rltui.check.record import Array, Record
from rltui.check.recorder.networks import GAUSSIAN
from rltui.check.recorder.stream import FIRST, RESET, TERMINATED, TRUNCATED

NO_KEY = 0
SAMPLED_CALLS = 300

T = TypeVar("T")
Decoder = Callable[[Array], Array]  # From rows of inputs to the keys of their states.
Encoder = Callable[[Array, int], Array]  # From rows of observations to rows of so many inputs.


def keys_of(rows: Array) -> Array:
    """A 64-bit hash of each row of float32."""
    bits = np.ascontiguousarray(rows, np.float32).view(np.uint32).astype(np.uint64)
    multipliers = np.cumprod(np.full(bits.shape[1], 0xD1342543DE82EF95, np.uint64))
    mixed = (bits + np.uint64(1)) * multipliers
    mixed ^= mixed >> np.uint64(29)
    keys = (mixed * np.uint64(0x9E3779B97F4A7C15)).sum(axis=1)
    return np.where(np.isnan(rows).any(axis=1) | (not bits.shape[1]), np.uint64(NO_KEY), keys)


def matrix(items: Sequence[bytes]) -> Array:
    """A row of float32 for each item. It is NaN for one that is not of the usual size."""
    size = int(np.bincount([len(item) for item in items], minlength=1).argmax())
    missing = np.full(size // 4, np.nan, np.float32).tobytes()
    data = b"".join([item if len(item) == size else missing for item in items])
    return np.frombuffer(data, np.float32).reshape(len(items), size // 4)


def spread(items: Sequence[T], count: int) -> list[T]:
    """At most `count` of them, from the first to the last."""
    positions = np.unique(np.linspace(0, len(items) - 1, min(count, len(items))).astype(int))
    return [items[position] for position in positions]


class Experience:
    """Each array has an item for each transition. States are compared by their keys."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self.calls = record.networks.calls
        envs, steps, sites, flags, rewards, states, actions, next_states = zip(
            *record.networks.transitions, strict=True
        )
        self.env = np.array(envs)
        self.step = np.array(steps)
        self.site = np.array(sites)
        self.reward = np.array(rewards)
        self.state = matrix(states)
        self.next_state = matrix(next_states)
        self.action = matrix(actions)
        self._link(np.array(flags))
        self.key = keys_of(self.state)
        self.next_key = keys_of(self.next_state)
        # What a script makes of a step's state or reward shows only at the next step.
        self.lacks_last = False
        self.decode: Decoder = keys_of
        self.encode: Encoder | None = None  # None if the script makes its inputs in a way of its own.
        self._choose_decoder()

    def __len__(self) -> int:
        return len(self.env)

    def step_at(self, time: int) -> int:
        return self.record.networks.step_at(time)

    def _link(self, flags: Array) -> None:
        order = np.argsort(self.env, kind="stable")
        same_env = np.diff(self.env[order]) == 0
        self.after: Array = np.full(len(self), -1)  # The next transition of the same environment, or -1.
        self.before: Array = np.full(len(self), -1)
        self.after[order[:-1][same_env]] = order[1:][same_env]
        self.before[order[1:][same_env]] = order[:-1][same_env]
        self.is_reset: Array = flags & RESET > 0  # A vector environment only reset itself.
        self.terminated: Array = flags & TERMINATED > 0
        self.first: Array = flags & FIRST > 0
        is_followed_by_reset = (self.after >= 0) & (self.first | self.is_reset)[self.after]
        is_final_truncation = (self.after < 0) & (flags & TRUNCATED > 0)
        self.last: Array = self.terminated | is_followed_by_reset | is_final_truncation
        # The episode did not terminate, and yet the script may take it to have ended.
        self.truncated: Array = (self.last | (flags & TRUNCATED > 0)) & ~self.terminated & ~self.is_reset

    @cached_property
    def _listed_actions(self) -> tuple[int, Array]:
        """A network may choose among only some of the actions, or among a few levels of a real one."""
        numbers = np.nan_to_num(self.action[:, 0]) if self.action.shape[1] == 1 else np.zeros(len(self))
        taken, positions = np.unique(numbers, return_inverse=True)
        widths = {call.width for call in self.calls if call.layer != GAUSSIAN}
        count = self.record.env.actions
        if count not in widths and len(taken) in widths - {1}:
            return len(taken), positions
        if not count and self.action.shape[1] == 1 and (taken == taken.round()).all():
            count = int(taken.max()) + 1
        return count, numbers.clip(0, max(count - 1, 0)).astype(int)

    @property
    def action_count(self) -> int:
        """0 for real-valued actions."""
        return self._listed_actions[0]

    @property
    def choice(self) -> Array:
        """The number of each action, where they are listed."""
        return self._listed_actions[1]

    @cached_property
    def age(self) -> Array:
        """How many steps of its episode came before each."""
        order = np.argsort(self.env, kind="stable")
        is_first = (self.first | (self.before < 0))[order]
        ages = np.empty(len(self), int)
        ages[order] = np.arange(len(self)) - np.flatnonzero(is_first)[np.cumsum(is_first) - 1]
        return ages

    def with_own_rewards(self) -> Iterator["Experience"]:
        """Copies with the numbers that one of the script's variables held, in place of the rewards."""
        seen = [self.reward]
        for found in self.record.networks.own_rewards.values():
            rewards = np.array([found.get(index, reward) for index, reward in enumerate(self.reward)])
            if not any(np.allclose(rewards, other) or self._is_total_of(rewards, other) for other in seen):
                seen.append(rewards)
                changed = copy(self)
                changed.reward = rewards
                changed.lacks_last = True
                yield changed

    def _is_total_of(self, totals: Array, rewards: Array) -> bool:
        """To learn from a running total is a mistake, so that is not taken for a reward."""
        added = totals - totals[self.before]
        is_later = (self.age > 0) & (rewards != 0)
        return share(np.isclose(added, rewards)[is_later]) > 0.5

    @cached_property
    def env_count(self) -> int:
        return len(np.unique(self.env))

    @cached_property
    def _by_key(self) -> tuple[Array, Array]:
        order = np.argsort(self.key, kind="stable")
        return order, self.key[order]

    def taken_from(self, key: int, start: int, end: int) -> Array:
        """The transitions from a state, within a span of time."""
        order, keys = self._by_key
        found = order[keys.searchsorted(np.uint64(key)) : keys.searchsorted(np.uint64(key), "right")]
        return found[found.searchsorted(start) : found.searchsorted(end)] if key != NO_KEY else found[:0]

    def only_from(self, keys: Array) -> Array:
        """For each state, the one transition from it; -1 if there is none, and -2 if there are several."""
        order, known = self._by_key
        low = known.searchsorted(keys)
        counts = np.where(keys == NO_KEY, 0, known.searchsorted(keys, "right") - low)
        return np.select([counts == 1, counts == 0], [order[low.clip(max=len(order) - 1)], -1], -2)

    def _choose_decoder(self) -> None:
        """A script may give its network the observation itself, a one-hot row, or something made from it."""
        calls = [call for call in self.calls if call.states and call.time < len(self)]
        inputs = [inputs_of([call]) for call in spread(calls, SAMPLED_CALLS)]
        known = np.union1d(self.key, self.next_key)
        known = known[known != NO_KEY]

        def recognises(decode: Decoder) -> bool:
            keys = [decode(rows[:1])[0] for rows in inputs]
            return share(np.isin(np.array(keys, np.uint64), known)) > 0.2

        def codings() -> Iterator[tuple[Decoder, Encoder]]:
            yield keys_of, lambda states, _: states
            yield _one_hot_keys, lambda states, width: states == np.arange(width)
            yield from self._rescaling(self._given_for_acting(calls))

        for decode, encode in codings():
            if recognises(decode):
                self.decode = decode
                self.encode = encode
                return
        given = self._given_for_acting(calls)
        if given.shape[1]:
            self.key = keys_of(given)
            self.next_key = np.where(self.last | (self.after < 0), np.uint64(NO_KEY), self.key[self.after])
            self._find_last_states(calls)
            self.lacks_last = True

    def _find_last_states(self, calls: list[Call]) -> None:
        """No action is chosen in an episode's last state, but a batch of next states may hold it."""
        for call in calls:
            if call.rows > 2 * self.env_count:
                keys = keys_of(inputs_of([call]))
                taken = self.only_from(keys)
                is_in_order = (taken[:-2] >= 0) & (self.after[taken[:-2]] == taken[1:-1])
                is_next = is_in_order & self.last[taken[1:-1]] & (taken[2:] == -1)
                self.next_key[taken[1:-1][is_next]] = keys[2:][is_next]

    def _given_for_acting(self, calls: list[Call]) -> Array:
        """For each transition, the last input that a network was given before it."""
        rows = [b""] * len(self)
        for call in calls:
            if call.rows <= self.env_count:
                size = len(call.states) // call.rows
                for row in range(min(call.rows, len(self) - call.time)):
                    rows[call.time + row] = call.states[row * size : (row + 1) * size]
        size = max(map(len, rows), default=0)
        return matrix([row or np.full(size // 4, np.nan, np.float32).tobytes() for row in rows])

    def _rescaling(self, given: Array) -> Iterator[tuple[Decoder, Encoder]]:
        """The coding in which inputs are the affine function of the observation that fits best."""
        has_input = np.isfinite(given).all(axis=1) & np.isfinite(self.state).all(axis=1)
        if has_input.sum() < 10 * (self.state.shape[1] + 1) or not (self.state.shape[1] and given.shape[1]):
            return
        states = np.vstack([self.state, self.next_state]).astype(float)
        states = np.column_stack([np.nan_to_num(states), np.ones(len(states))])
        weights = np.linalg.lstsq(states[: len(self)][has_input], given[has_input])[0]
        tree = KDTree(states @ weights)
        keys = np.concatenate([self.key, self.next_key, np.array([NO_KEY], np.uint64)])
        tolerance = 1e-5 * abs(given[has_input]).max()

        def decode(rows: Array) -> Array:
            if rows.shape[1] != given.shape[1]:
                return np.full(len(rows), NO_KEY, np.uint64)
            return np.asarray(keys[tree.query(np.nan_to_num(rows), distance_upper_bound=tolerance)[1]])

        yield decode, lambda states, _: states @ weights[:-1] + weights[-1]


def _one_hot_keys(rows: Array) -> Array:
    if rows.shape[1] < 2:
        return np.full(len(rows), NO_KEY, np.uint64)
    is_one_hot = (rows.max(axis=1) == 1) & (abs(rows).sum(axis=1) == 1)
    return keys_of(np.where(is_one_hot, rows.argmax(axis=1), np.nan)[:, None])


def inputs_of(calls: Sequence[Call]) -> Array:
    """The rows that some calls were given. They have no columns if they do not match the outputs."""
    rows = sum(call.rows for call in calls)
    inputs = np.frombuffer(b"".join([call.states for call in calls]), np.float32)
    return (
        inputs.reshape(rows, -1) if rows and len(inputs) % rows == 0 and len(inputs) else np.zeros((rows, 0))
    )


class Outputs:
    """The rows of some calls of one width, in the order in which they were made."""

    def __init__(self, experience: Experience, numbers: Sequence[int]) -> None:
        calls = [experience.calls[number] for number in numbers]
        counts = np.array([call.rows for call in calls], int)
        self.call = np.repeat(np.array(numbers, int), counts)
        self.time = np.repeat(np.array([call.time for call in calls], int), counts)
        self.values = floats(b"".join([call.outputs for call in calls])).reshape(
            -1, calls[0].width if calls else 1
        )
        self.key = experience.decode(inputs_of(calls))

    def __len__(self) -> int:
        return len(self.key)

    def at(self, keys: Array, latest: bool = True) -> Array:
        """The outputs for some states, from the latest call for each or else the earliest. NaN if none."""
        found = np.full((len(keys), self.values.shape[1]), np.nan)
        rows = self.rows_of(keys, latest)
        found[rows >= 0] = self.values[rows[rows >= 0]]
        return found

    def rows_of(self, keys: Array, latest: bool = True) -> Array:
        if not len(self):
            return np.full(len(keys), -1)
        order = np.argsort(self.key, kind="stable")
        position = (
            self.key[order].searchsorted(keys, "right") - 1 if latest else self.key[order].searchsorted(keys)
        )
        rows = order[position.clip(0, len(order) - 1)]
        return np.where((self.key[rows] == keys) & (keys != NO_KEY), rows, -1)
