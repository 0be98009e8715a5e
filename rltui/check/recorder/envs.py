"""Recording the calls of an environment's `step` and `reset`, by the script or by a library."""

from __future__ import annotations

import os
import random
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from .describing import describe, is_vector, single_env, wrappers_of
from .functions import WorldFunctions
from .options import Options
from .outcome import outcome_of, tells_truncation, with_reward
from .own_rewards import OwnRewards
from .random_play import random_returns
from .serving import serve
from .steps import Lane, Steps, ends
from .values import is_array
from .vectors import Vector

MAX_ENVS = 256  # That are remembered. A script may make a new one for each episode.
IN_LIBRARY = -1  # In place of a site, which is then the script's line that called the library.


class _Known:
    """An environment that has been reset or stepped. Holding it keeps its id from being reused."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self.first_observation: Any = None
        self.lane: Lane | None = None  # From its first step.
        self.vector: Vector | None = None
        self.autoreset: Any = None  # The wrapper, if the step after an episode's end is a reset.
        self.library_site = IN_LIBRARY

    @property
    def first_lane(self) -> Lane | None:
        return self.vector.lanes[0] if self.vector else self.lane


class Envs:
    def __init__(
        self, steps: Steps, functions: WorldFunctions, options: Options, calling_site: Callable[[], int]
    ) -> None:
        self._should_stop = False
        self._steps = steps
        self._options = options
        self._stream = steps.stream
        self._thread = steps.thread
        self._functions = functions
        self._own_rewards = OwnRewards(steps.stream)
        self._calling_site = calling_site
        self._noise = random.Random(0) if options.noisy_rewards else None
        # Random play would add to the logs and videos that an environment keeps.
        self._plays_at_random = options.protection != "none" and not options.noisy_rewards
        self._known: dict[int, _Known] = {}  # By id.
        self._actions: dict[int, Any] = {}  # As the script gave them, by their numbers.
        self._not_steps: set[int] = set()  # Sites that turned out to call something else, such as an agent.

    def reset(self, env: Any) -> Any:
        if self._thread.is_in_env:
            return env.reset
        self._functions.note_reset(env)
        return partial(self._reset, env, env.reset) if hasattr(env, "step") else env.reset

    def step(self, site: int, env: Any, /, *args: Any, **named: Any) -> Any:
        if self._thread.is_in_env:
            return env.step(*args, **named)
        if site in self._not_steps or not hasattr(env, "reset"):
            return self._functions.call(site, env.step, *args, **named)
        result = self._step(site, env, env.step, args, named)
        if self._steps.transitions.are_wanted and (outcome := outcome_of(result)):
            self._own_rewards.note_step(sys._getframe(1), self._steps.transitions.count - 1, outcome[1])
        return result

    def in_library(
        self, name: str, method: Any, env: Any, args: tuple[Any, ...], named: dict[str, Any]
    ) -> Any:
        """A call of `step` or `reset` on one of Gymnasium's classes."""
        if self._thread.is_in_env:
            return method(env, *args, **named)
        if name == "reset":
            return self._reset(env, partial(method, env), *args, **named)
        return self._step(IN_LIBRARY, env, partial(method, env), args, named)

    def stop_soon(self) -> None:
        """From another thread. The next step plays at random, if there is an environment to play in."""
        self._should_stop = True
        if not self._known:
            self._stream.events.append(("random", []))

    def play_at_random(self) -> None:
        """Send the returns of random play in the environment that was stepped most. This spoils it."""
        self._steps.release_all()
        self._stream.end_output()
        self._thread.is_in_env = True
        self._thread.is_active = False
        stepped = [(known.env, lane) for known in list(self._known.values()) if (lane := known.first_lane)]
        returns: list[float] = []
        if stepped and self._plays_at_random:
            env, lane = max(stepped, key=lambda pair: pair[1].step_count)
            with suppress(Exception):  # It may have been closed, or may refuse some actions.
                for total in random_returns(single_env(env), list(self._actions.values()), lane.horizon):
                    returns.append(total)
        self._stream.events.append(("random", returns))
        self._stream.flush()

    def _serve_if_wanted(self, env: Any) -> None:
        """Before its first step, hand the environment to rltui for good."""
        if self._options.served_env in ("", describe(env, True, "step")["name"]):
            self._thread.is_in_env = True
            if (single := single_env(env)) is not None:
                serve(single, self._options, self._stream)
            os._exit(0)

    def _step(self, site: int, env: Any, method: Any, args: tuple[Any, ...], named: dict[str, Any]) -> Any:
        if self._should_stop:
            self.play_at_random()
            os._exit(0)
        if self._options.served_env is not None:
            self._serve_if_wanted(env)
        known = self._known.get(id(env)) or self._add(env)
        is_reset = known.autoreset is not None and known.autoreset.autoreset
        result = self._call(method, args, named)
        try:
            action = args[0] if args else next(iter(named.values()))
            if is_reset:
                self._begin_episode(known, result[0])
            elif known.vector or (known.lane is None and is_vector(env)):
                self._record_vector(site, known, action, result)
            else:
                return self._record(site, known, action, result)
        except Exception as error:  # The script must not crash for a fault of ours.
            self._stream.note_failure(error)
        return result

    def _call(self, method: Any, args: tuple[Any, ...], named: dict[str, Any]) -> Any:
        """Nothing within the call is recorded, so the steps of a wrapped environment count once."""
        thread = self._thread
        self._own_rewards.send()
        self._steps.end_turn()
        thread.is_in_env = True
        thread.is_active = False
        try:
            return method(*args, **named)
        finally:
            thread.is_in_env = False
            thread.is_active = thread.has_stepped

    def _reset(self, env: Any, method: Any, /, *args: Any, **named: Any) -> Any:
        inner = getattr(env, "unwrapped", env)
        if getattr(inner, "render_mode", None) == "human":  # It would wait for a window that nobody sees.
            with suppress(AttributeError):
                inner.render_mode = None
        options = named.get("options")
        mask = options.get("reset_mask") if isinstance(options, dict) else None  # Gymnasium removes it.
        result = self._call(method, args, named)
        has_info = type(result) is tuple and len(result) == 2 and isinstance(result[1], dict)
        try:
            known = self._known.get(id(env)) or self._add(env)
            self._begin_episode(known, result[0] if has_info else result, mask)
        except Exception as error:
            self._stream.note_failure(error)
        return result

    def _add(self, env: Any) -> _Known:
        if len(self._known) >= MAX_ENVS:
            del self._known[next(iter(self._known))]
        known = self._known[id(env)] = _Known(env)
        return known

    def _begin_episode(self, known: _Known, observation: Any, mask: Any = None) -> None:
        known.library_site = IN_LIBRARY
        if known.vector:
            known.vector.reset(observation, mask)
        elif known.lane:
            self._steps.begin_episode(known.lane, observation)
        elif isinstance(observation, list) or is_array(observation):  # The first step may change it.
            known.first_observation = observation.copy()
        else:
            known.first_observation = observation

    def _record_vector(self, site: int, known: _Known, actions: Any, result: Any) -> None:
        self._steps.take_turn()
        if known.vector is None:
            known.vector = Vector(known.env, describe(known.env, True, "vector"), self._steps)
            known.vector.reset(known.first_observation)
        known.vector.step(self._calling_site() if site == IN_LIBRARY else site, actions, result)

    def _record(self, site: int, known: _Known, action: Any, result: Any) -> Any:
        """Record a step, and return what the script is to be given for it."""
        steps = self._steps
        outcome = outcome_of(result)
        if outcome is None:
            self._note_other_result(site, result)
            return result
        observation, reward, terminated, truncated = outcome
        if self._noise:
            reward = reward - self._noise.random()
            result = with_reward(result, reward)
        steps.take_turn()
        lane = known.lane or self._first_step(known, site, result)
        if site == IN_LIBRARY:
            if known.library_site == IN_LIBRARY:
                known.library_site = self._calling_site()
            site = known.library_site
        number = steps.number(action, is_action=True)
        self._actions[number] = action
        if steps.held:
            steps.release_all()
        flags = ends(terminated, truncated)
        if steps.transitions.are_wanted:
            steps.transitions.add(lane.number, site, action, reward, observation, flags)
        steps.add(lane.advance(site, number, reward, steps.number(observation), flags))
        return result

    def _first_step(self, known: _Known, site: int, result: Any) -> Lane:
        seen_by = "library" if site == IN_LIBRARY else "step"
        known.lane = self._steps.new_lane(describe(known.env, tells_truncation(result), seen_by))
        self._steps.begin_episode(known.lane, known.first_observation)
        known.autoreset = next((one for one in wrappers_of(known.env) if "autoreset" in vars(one)), None)
        return known.lane

    def _note_other_result(self, site: int, result: Any) -> None:
        if isinstance(result, (tuple, list)) and 3 <= len(result) <= 5:
            self._stream.note_unseen("the steps whose reward or `done` is not a plain number")
        else:
            self._not_steps.add(site)
