"""The steps of each environment, however they were seen: their numbering, their order and their episodes."""

from __future__ import annotations

import threading
from contextlib import suppress
from typing import Any

from .stream import BATCH, FIRST, RESET, TERMINATED, TRUNCATED, UNKNOWN, Stream, flattened, pack_step
from .transitions import TransitionRecorder
from .values import IS_NUMBER, IS_TENSOR, as_array

MAX_KEYS = 200_000
MAX_REAL_ACTIONS = 1000
TURN_SECONDS = 0.05  # How long a thread waits for another to finish its update.
MAX_MISSED_TURNS = 40

Step = tuple[int, int, float, int, int, int, int]  # As `pack_step` takes it.


class ThreadState(threading.local):
    has_stepped = False
    is_in_env = False  # It is within a call of `step` or `reset`.
    is_active = False  # It has stepped, and is not within such a call.


class Lane:
    """Where one environment stands. A vector environment has one of these for each that it holds."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.observation = UNKNOWN
        self.flags = FIRST  # Of the latest step, or only FIRST after a reset.
        self.step_count = 0
        self.horizon = 0  # The steps of the longest episode, if the script cut that one short.
        self._began = 0
        self._longest = 0

    @property
    def has_ended(self) -> bool:
        return bool(self.flags & (TERMINATED | TRUNCATED))

    def begin_episode(self, observation: int) -> None:
        length = self.step_count - self._began
        if length >= self._longest:
            self._longest = length
            self.horizon = 0 if self.has_ended else length
        self._began = self.step_count
        self.observation = observation
        self.flags = FIRST

    def advance(self, site: int, action: int, reward: float, observation: int, ends: int) -> Step:
        step = self.observation, action, reward, observation, ends | self.flags & FIRST, site, self.number
        self.observation = observation
        self.flags = ends
        self.step_count += 1
        return step


class Steps:
    """Each step goes into the record just before the update that learns from it."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.thread = ThreadState()
        self.transitions = TransitionRecorder(stream)
        self.are_seen = False  # Some call has shown a step, so none need be inferred from updates.
        self.held: list[Step] = []  # The latest of a vector environment, which no update has yet followed.
        self.action_count = 0  # Of the latest environment, if it has a list of them.
        self._lanes = 0
        self._numbers: dict[Any, int] = {}
        self._turn = threading.Lock()
        self._turn_of: int | None = None
        self._missed_turns = 0
        self._has_threads = False  # More than one has stepped.

    def new_lane(self, facts: dict[str, Any]) -> Lane:
        self.stream.events.append(("env", facts))
        self.action_count = facts.get("actions", 0)
        self._lanes += 1
        return Lane(self._lanes - 1)

    def begin_episode(self, lane: Lane, observation: Any) -> None:
        lane.begin_episode(self.number(observation))
        self.transitions.begin_episode(lane.number, observation)

    def add(self, step: Step) -> None:
        stream = self.stream
        stream.steps += pack_step(*step)
        stream.step_count += 1
        if len(stream.steps) > BATCH:
            stream.flush()

    def release_for(self, entry: tuple[Any, ...]) -> None:
        """Add the held step that took this entry of a table; or else the oldest, as keys may be bins."""
        keys = self.stream.keys
        real = [step for step in self.held if not step[4] & RESET]
        for step in (*real, *self.held):
            if UNKNOWN not in step[:2] and keys[step[0]] + keys[step[1]] == entry:
                break
        else:
            if not real:
                return
            step = real[0]
        self.held.remove(step)
        self.add(step)

    def release_all(self) -> None:
        """A reset is a step only if it was learned from."""
        held, self.held = self.held, []
        for step in held:
            if not step[4] & RESET:
                self.add(step)

    def take_turn(self) -> None:
        """Until its next step, a thread has the table to itself, so that its update can be judged."""
        thread = self.thread
        if not thread.has_stepped:
            self._has_threads = self.are_seen
            self.are_seen = thread.has_stepped = thread.is_active = True
        if self._has_threads:
            if self._missed_turns < MAX_MISSED_TURNS and not self._turn.acquire(timeout=TURN_SECONDS):
                self._missed_turns += 1  # The other has ended, or is waiting for this one.
            self._turn_of = threading.get_ident()

    def end_turn(self) -> None:
        if self._has_threads and self._turn_of == threading.get_ident():
            self._turn_of = None
            if self._turn.locked():
                self._turn.release()

    def number(self, value: Any, is_action: bool = False) -> int:
        """That of an observation or an action."""
        if IS_TENSOR[type(value)]:  # A tensor is hashed by its identity.
            value = as_array(value)
        try:
            return self._numbers[value]
        except (KeyError, TypeError):
            if value is None or (not is_action and _is_wide_or_real(value)):
                return UNKNOWN
        key = flattened(value)
        if key not in self._numbers:
            limit = MAX_KEYS
            if any(type(atom) is float and not atom.is_integer() for atom in key):
                limit = MAX_REAL_ACTIONS if is_action else 0
            if len(self._numbers) >= limit:
                return UNKNOWN
            self._numbers[key] = self.stream.number(key)
        if isinstance(value, (tuple, str)) or IS_NUMBER[type(value)]:
            with suppress(TypeError):
                self._numbers[value] = self._numbers[key]
        return self._numbers[key]


def ends(terminated: Any, truncated: Any) -> int:
    return (TERMINATED if terminated else 0) | (TRUNCATED if truncated else 0)


def _is_wide_or_real(observation: Any) -> bool:
    """Whether it is an array that no table would have as a key."""
    size = observation.numel() if hasattr(observation, "numel") else getattr(observation, "size", 1)
    is_real = getattr(getattr(observation, "dtype", None), "kind", "") == "f"
    return is_real or (isinstance(size, int) and size > 100)
