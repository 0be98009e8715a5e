"""DQN on the latest steps of the episode, read by a GRU (after Hausknecht & Stone 2015) or by attention."""

import math
from copy import copy
from importlib.util import find_spec

import numpy as np

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.deep.histories import MOVED, STARTED, Shape, extended, stored_histories
from rltui.algorithms.deep.replay import batch_for, replay_for
from rltui.algorithms.deep.report import LESSON, batch_overlay, update_lines
from rltui.algorithms.deep.routine import routine_for
from rltui.algorithms.deep.sizes import check_size
from rltui.algorithms.estimate import Estimate, Overlay, greedy_estimate
from rltui.algorithms.exploration import explorer_for
from rltui.algorithms.method import Learner
from rltui.algorithms.records import GREEDY
from rltui.algorithms.row import Row
from rltui.algorithms.wording import Names
from rltui.arrays import Floats, Ints, Record, Rng
from rltui.errors import RltuiError

CHUNK = 256  # Histories valued at once for the screen. JAX compiles again for each new size.


class SequenceDqn(Learner):
    def __init__(self, setup: Setup, attends: bool) -> None:
        if not all(map(find_spec, ("jax", "optax", "equinox"))):
            raise RltuiError(
                "this algorithm needs the jax extra: run pip install '.[jax]' in rltui's checkout, "
                "or pip install jax optax equinox"
            )
        settings, memory, self.senses = setup.settings, setup.memory, setup.senses
        shape = Shape(
            attends, len(self.senses.choices), setup.mdp.width, settings["history"], settings["units"]
        )
        check_size(shape.states * shape.units, "weights", "use fewer units, or observe walls")
        check_size(len(setup.mdp.choices) * shape.history, "remembered steps", "use a shorter history")
        from rltui.algorithms.deep.sequence_models import model_for

        self.model, self.explorer, self.routine = model_for(shape), explorer_for(setup), routine_for(setup)
        self.weights = memory.keep("weights", lambda: np.array(self.model.first_weights(settings["seed"])))
        self.target = memory.keep("weights.target", self.weights.copy)
        self.moments = memory.array("adam.moments", (2, len(self.weights)), np.float32)
        self.adam_steps = memory.array("adam.steps", (), np.int32)
        self.clip, self.huber = settings["clip"] or math.inf, settings["loss"] == "huber"
        self.replay, self.batch = (
            replay_for(memory, settings["buffer"], False),
            batch_for(memory, settings["batch"]),
        )
        self.lesson = memory.record("lesson", LESSON)
        # The episode so far. Its last step is completed by the state in which the next action is taken.
        self.history = memory.array("history", (shape.history, 2), np.int32)
        # For the screen: the history in which each true state was last left.
        self.latest = memory.array("history.latest", (len(setup.mdp.choices), shape.history, 2), np.int32)
        self.known: dict[bytes, Floats] | None = None  # Once frozen: the values of each history.
        # Once now, so that JAX's compiling is not timed as learning.
        self._values(self.history[None])
        self._proposal(np.zeros((len(self.batch), shape.history, 2), np.int32))

    def begin(self) -> None:
        self.replay.close_episode()
        self.history[:] = extended(np.zeros_like(self.history), 0, STARTED)

    def act(self, state: int, rng: Rng) -> tuple[int, int]:
        self.history[-1, 0] = state
        size = self.senses.choices[state]
        if self.known is None:
            return self.explorer.choose(Row(self._values(self.history[None]), 0, size), state, rng)
        if (key := self.history.tobytes()) not in self.known:
            self.known[key] = self._values(self.history[None])
        return Row(self.known[key], 0, size).pick_greedy(rng.random()), GREEDY

    def learn(self, step: Record, rng: Rng) -> float:
        self.history[-1, 0] = step["state"]
        self.latest[step["origin"]] = self.history
        self.history[:] = extended(self.history, step["after"], MOVED + step["action"])
        if self.known is not None:
            return 0.0
        self.replay.keep_step(step)
        error = self._fit_batch(rng) if self.routine.update_due(self.replay.fill["held"]) else 0.0
        if share := self.routine.target_share(self.lesson):
            self.target[:] = (1 - share) * self.target + share * self.weights
        return error

    def _fit_batch(self, rng: Rng) -> float:
        batch, routine = self.batch, self.routine
        batch["slot"] = rng.integers(self.replay.fill["held"], size=len(batch))
        stored = self.replay.stored[batch["slot"]]
        for field in ("state", "action", "reward", "after", "terminated"):
            batch[field] = stored[field]
        batch["discount"], batch["steps"], batch["weight"] = routine.gamma * ~stored["terminated"], 1, 1.0
        before = stored_histories(self.replay, batch["slot"], len(self.history))
        self.weights[:], self.moments[0], self.moments[1], batch["bootstrap"], batch["old"], figures = (
            self._proposal(before)
        )
        self.adam_steps += 1
        batch["target"] = batch["reward"] + batch["discount"] * batch["bootstrap"]
        (loss, length, trial), error = figures.tolist(), float(abs(batch["target"] - batch["old"]).mean())
        routine.note_update(self.lesson, loss, error, length)
        return error if trial + error < routine.ceiling and length + loss < math.inf else math.inf

    def _proposal(self, before: Ints) -> list[Floats]:
        """The weights and moments after an update on the batch, and the numbers behind it."""
        batch = self.batch
        after = extended(before, batch["after"], MOVED + batch["action"])
        reward, discount = batch["reward"].astype(np.float32), batch["discount"].astype(np.float32)
        samples = (
            before,
            batch["action"].astype(np.int32),
            reward,
            discount,
            after,
            self.senses.choices[batch["after"]],
        )
        older = self.target if self.routine.has_target else self.weights
        rules = np.float32(self.routine.alpha.level()), np.float32(self.clip), self.huber
        results = self.model.update(self.weights, older, (self.adam_steps, *self.moments), samples, rules)
        return [np.asarray(result) for result in results]

    def _values(self, histories: Ints) -> Floats:
        return np.asarray(self.model.values(self.weights, histories), float)

    def remembers(self) -> bool:
        return True

    def frozen(self) -> Learner:
        player = copy(self)
        player.known = {}
        return player

    def estimate(self) -> Estimate:
        states = self.senses.learner_states()
        first = extended(np.zeros_like(self.latest), states, STARTED)
        histories = np.where(self.latest[:, -1:, 1:] > 0, self.latest, first)
        chunks = np.resize(histories, (-(-len(states) // CHUNK), CHUNK, *self.history.shape))
        q = np.concatenate([self._values(chunk) for chunk in chunks])[: len(states)]
        return greedy_estimate(q, self.senses.choices[states], true_states=True)

    def explain(self, step: Record, names: Names) -> list[str]:
        return update_lines(self.lesson, self.batch, self.routine, self.replay, "h′", names)

    def overlay(self, step: Record) -> Overlay | None:
        return batch_overlay(self.lesson, self.batch, self.routine)
