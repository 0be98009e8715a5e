"""DQN on the latest steps of the episode, read by a GRU (after Hausknecht & Stone 2015) or by attention."""

import math
from copy import copy
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Self

import numpy as np

from rltui.algorithms.base import AlgorithmSpec, Budget, Learner
from rltui.algorithms.dqn import DQN, REPLAY_SETTINGS, check_settings
from rltui.algorithms.nn.explain import STATS, batch_overlay, first_sample, update_lines
from rltui.algorithms.nn.histories import MOVED, STARTED, Shape, extended, stored_histories
from rltui.algorithms.nn.inputs import check_size
from rltui.algorithms.nn.schedule import STEP_SETTINGS, make_update_schedule
from rltui.algorithms.parts.estimate import Estimate, Overlay, greedy_estimate
from rltui.algorithms.parts.explanation import Explanation
from rltui.algorithms.parts.exploration import EXPLORATION_SETTINGS, make_policy
from rltui.algorithms.parts.names import Names
from rltui.algorithms.parts.records import GREEDY, Transition
from rltui.algorithms.parts.replay import make_batch, make_replay
from rltui.algorithms.parts.setup import Setup
from rltui.algorithms.parts.updates import UpdateRecord
from rltui.algorithms.parts.values import Row
from rltui.arrays import Floats, Ints, Rng
from rltui.errors import RltuiError

CHUNK = 256  # Histories valued at once for the screen. JAX compiles again for each new size.


class SequenceDqn(Learner):
    """DQN whose network reads the episode's latest steps. It runs interpreted, with JAX."""

    def __init__(self, setup: Setup, attends: bool) -> None:
        if not all(map(find_spec, ("jax", "optax", "equinox"))):
            raise RltuiError(
                "this algorithm needs the jax extra: run pip install '.[jax]' in rltui's checkout, "
                "or pip install jax optax equinox"
            )
        settings = setup.settings
        run_state = setup.state
        self.observer = setup.observer
        shape = Shape(
            attends,
            len(self.observer.n_actions),
            setup.env.max_actions(),
            settings["history"],
            settings["units"],
        )
        check_size(shape.states * shape.units, "weights", "use fewer units, or observe walls")
        check_size(len(setup.env.n_actions) * shape.history, "remembered steps", "use a shorter history")
        from rltui.algorithms.nn.sequence_models import model_for

        self.model = model_for(shape)
        self.policy = make_policy(setup)
        self.schedule = make_update_schedule(setup)
        self.weights = run_state.get_or_create(
            "weights", lambda: np.array(self.model.first_weights(settings["seed"]))
        )
        self.target = run_state.get_or_create("weights.target", self.weights.copy)
        self.moments = run_state.array("adam.moments", (2, len(self.weights)), np.float32)
        self.adam_steps = run_state.array("adam.steps", (), np.int32)
        self.clip = settings["clip"] or math.inf
        self.huber = settings["loss"] == "huber"
        self.replay = make_replay(run_state, settings["buffer"], False)
        self.batch = make_batch(run_state, settings["batch"])
        self.stats = run_state.record("update stats", STATS)
        # The episode so far. Its last step is completed by the state in which the next action is taken.
        self.history = run_state.array("history", (shape.history, 2), np.int32)
        # For the screen: the history in which each true state was last left.
        self.latest = run_state.array(
            "history.latest", (len(setup.env.n_actions), shape.history, 2), np.int32
        )
        self.known: dict[bytes, Floats] | None = None  # Once frozen: the values of each history.
        # Once now, so that JAX's compiling is not timed as learning.
        self._values(self.history[None])
        self._proposal(np.zeros((len(self.batch), shape.history, 2), np.int32))

    def start_episode(self) -> None:
        self.replay.end_episode()
        self.history[:] = extended(np.zeros_like(self.history), 0, STARTED)

    def act(self, state: int, rng: Rng) -> tuple[int, int]:
        self.history[-1, 0] = state
        size = self.observer.n_actions[state]
        if self.known is None:
            return self.policy.choose(Row(self._values(self.history[None]), 0, size), state, rng)
        if (key := self.history.tobytes()) not in self.known:
            self.known[key] = self._values(self.history[None])
        return Row(self.known[key], 0, size).argmax(rng.random()), GREEDY

    def learn(self, t: Transition, rng: Rng) -> float:
        self.history[-1, 0] = t.state
        self.latest[t.env_state] = self.history
        self.history[:] = extended(self.history, t.next_state, MOVED + t.action)
        if self.known is not None:
            return 0.0
        self.replay.add(t)
        error = self._update(rng) if self.schedule.update_due(self.replay.fill["held"]) else 0.0
        if tau := self.schedule.target_tau(self.stats):
            self.target[:] = (1 - tau) * self.target + tau * self.weights
        return error

    def _update(self, rng: Rng) -> float:
        batch = self.batch
        schedule = self.schedule
        batch["slot"] = rng.integers(self.replay.fill["held"], size=len(batch))
        stored = self.replay.stored[batch["slot"]]
        for field in ("state", "action", "reward", "next_state", "terminated"):
            batch[field] = stored[field]
        batch["discount"] = schedule.gamma * ~stored["terminated"]
        batch["steps"] = 1
        batch["weight"] = 1.0
        histories = stored_histories(self.replay, batch["slot"], len(self.history))
        self.weights[:], self.moments[0], self.moments[1], batch["bootstrap"], batch["old"], figures = (
            self._proposal(histories)
        )
        self.adam_steps += 1
        batch["bootstrap"] *= schedule.scale
        batch["old"] *= schedule.scale
        batch["target"] = batch["reward"] + batch["discount"] * batch["bootstrap"]
        loss, grad_norm, largest_output = figures.tolist()
        error = float(abs(batch["target"] - batch["old"]).mean())
        schedule.note_update(self.stats, loss, error, grad_norm)
        is_sound = schedule.is_sound(schedule.scale * largest_output, error, loss, grad_norm)
        return error if is_sound else math.inf

    def _proposal(self, histories: Ints) -> list[Floats]:
        """The weights and moments after an update on the batch, and the numbers behind it."""
        batch = self.batch
        next_histories = extended(histories, batch["next_state"], MOVED + batch["action"])
        reward = (batch["reward"] / self.schedule.scale).astype(np.float32)
        discount = batch["discount"].astype(np.float32)
        samples = (
            histories,
            batch["action"].astype(np.int32),
            reward,
            discount,
            next_histories,
            self.observer.n_actions[batch["next_state"]],
        )
        target_weights = self.target if self.schedule.has_target else self.weights
        rules = np.float32(self.schedule.alpha.value()), np.float32(self.clip), self.huber
        results = self.model.update(
            self.weights, target_weights, (self.adam_steps, *self.moments), samples, rules
        )
        return [np.asarray(result) for result in results]

    def _values(self, histories: Ints) -> Floats:
        values: Floats = np.asarray(self.model.values(self.weights, histories), float) * self.schedule.scale
        return values

    def steps_to_update(self) -> int:
        return self.schedule.steps_to_update(self.replay.fill["held"])

    def has_memory(self) -> bool:
        return True

    def frozen(self) -> Learner:
        player = copy(self)
        player.known = {}
        return player

    def estimate(self) -> Estimate:
        states = self.observer.agent_states()
        first = extended(np.zeros_like(self.latest), states, STARTED)
        histories = np.where(self.latest[:, -1:, 1:] > 0, self.latest, first)
        chunks = np.resize(histories, (-(-len(states) // CHUNK), CHUNK, *self.history.shape))
        q = np.concatenate([self._values(chunk) for chunk in chunks])[: len(states)]
        return greedy_estimate(q, self.observer.n_actions[states], true_states=True)

    def explain(self, t: Transition, names: Names) -> Explanation:
        return update_lines(self.stats, self.batch, self.schedule, self.replay, "h′", names)

    def latest_update(self, t: Transition, before: Self, names: Names) -> UpdateRecord:
        return first_sample(t, self.batch, names)

    def overlay(self, t: Transition) -> Overlay | None:
        return batch_overlay(self.stats, self.batch, self.schedule)


RECURRENT_DQN = AlgorithmSpec(
    name="recurrent-dqn",
    title="Recurrent DQN",
    family="Deep",
    rule="minimise [r + γ·max Q⁻(h′,·) - Q(h,a)]², where h is the latest steps",
    purpose="A GRU learns what to remember. Set observe to walls, on t-maze.",
    source="Hausknecht & Stone 2015",
    settings=(
        *("observe", "radius", "noise", "history", "units", *STEP_SETTINGS, "loss", "scale_rewards", "clip"),
        *(*REPLAY_SETTINGS, *EXPLORATION_SETTINGS, "seed"),
    ),
    build=partial(SequenceDqn, attends=False),
    defaults={
        **DQN.defaults,
        "alpha": 0.003,
        "alpha_steps": 5000,
        "decay_steps": 3000,
        "train_every": 4,
        "sync_every": 200,
    },
    budget=Budget(100, 10_000, 30_000),
    rival="dqn",
    interpreted=True,
    check=check_settings,
    extra="jax",
)
TRANSFORMER_DQN = replace(
    RECURRENT_DQN,
    name="transformer-dqn",
    title="Transformer DQN",
    purpose="Attention learns what to look back at. Set observe to walls, on t-maze.",
    source="Esslinger, Platt & Amato 2022",
    build=partial(SequenceDqn, attends=True),
)
