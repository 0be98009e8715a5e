"""Deep Q-learning (Mnih et al. 2015). Rainbow's tricks are settings of this one learner."""

import math

from rltui.algorithms.deep.loss import CHOSEN, HERE, VALUED, Loss, measure
from rltui.algorithms.deep.network import Network, add_gradient, values_of, work_out
from rltui.algorithms.deep.optimiser import Optimiser, descend, list_stretches
from rltui.algorithms.deep.replay import PRIORITY_FLOOR, Replay, draw_batch, read_batch
from rltui.algorithms.deep.report import batch_overlay, distribution_lines, update_lines
from rltui.algorithms.deep.routine import Routine
from rltui.algorithms.deep.weights import Weights, add_sigma_gradient, draw_noise, move_target
from rltui.algorithms.estimate import Estimate, Overlay, greedy_estimate
from rltui.algorithms.exploration import Explorer
from rltui.algorithms.method import Learner
from rltui.algorithms.records import BY_HAND, GREEDY
from rltui.algorithms.senses import Senses
from rltui.algorithms.wording import Names
from rltui.arrays import Record, Records, Rng, within
from rltui.jit import compiled, replaced


@compiled
class Dqn(Learner):
    online: Network
    target: Network  # Its rows are kept for as long as its weights stay the same.
    weights: Weights
    optimiser: Optimiser
    replay: Replay
    loss: Loss
    routine: Routine
    explorer: Explorer
    senses: Senses
    batch: Records
    lesson: Record
    learning: bool

    def begin(self) -> None:
        self.replay.close_episode()

    def act(self, state: int, rng: Rng) -> tuple[int, int]:
        online, weights = self.online, self.weights
        online.free_rows()
        row = online.row_for(state)
        if not self.learning:
            work_out(online, weights.learned, weights.learned)
            return online.values_in(row).pick_greedy(rng.random()), GREEDY
        draw_noise(weights, rng)
        work_out(online, weights.first, weights.later)
        return self.explorer.choose(online.values_in(row), state, rng)

    def learn(self, step: Record, rng: Rng) -> float:
        routine, replay, weights, error = self.routine, self.replay, self.weights, 0.0
        if not self.learning:
            return error
        replay.keep_step(step)
        if routine.update_due(replay.fill["held"]):
            if routine.replays:
                draw_batch(replay, self.batch, routine.priority_beta, rng)
            else:
                slot = (replay.fill["newest"] + 1 - routine.wait) % len(replay.stored)
                self.batch[0]["slot"], self.batch[0]["weight"] = slot, 1.0
            read_batch(replay, self.batch, routine.n, routine.gamma)
            if step["reason"] >= BY_HAND:  # Otherwise `act` has drawn this step's noise.
                draw_noise(weights, rng)
            error = self.fit_batch()
        share = routine.target_share(self.lesson)
        if share:
            move_target(weights.target, weights.learned, share)
        if share or not routine.has_target:
            self.target.free_rows()
        return error

    def fit_batch(self) -> float:
        """One gradient step. Gives the errors' mean size, or infinity if the step has wrecked the network."""
        online, target, weights, batch, rows = (
            self.online,
            self.target,
            self.weights,
            self.batch,
            self.loss.rows,
        )
        online.free_rows()
        if target.rows["taken"] + len(batch) > len(target.states):
            target.free_rows()
        for index in range(len(batch)):
            rows[index, HERE] = online.row_for(batch[index]["state"])
            rows[index, VALUED] = target.row_for(batch[index]["after"])
        states = online.rows["taken"]
        for index in range(len(batch) if self.loss.double else 0):
            rows[index, CHOSEN] = online.row_for(batch[index]["after"])
        older = weights.target if self.routine.has_target else weights.learned
        work_out(target, older, older)
        work_out(online, weights.first, weights.later)

        loss = measure(self.loss, batch, online, target.head, states)
        add_gradient(online, weights.later, self.optimiser.gradient, states)
        add_sigma_gradient(weights, self.optimiser.gradient)
        stretches = list_stretches(self.optimiser, online.layers, states)
        length = descend(self.optimiser, weights.learned, stretches, self.routine.alpha.level())

        error = 0.0
        for sample in batch:
            size = abs(sample["target"] - sample["old"])
            error += size / len(batch)
            if len(self.replay.tree):
                self.replay.prioritise(sample["slot"], (size + PRIORITY_FLOOR) ** self.routine.priority_power)
        self.routine.note_update(self.lesson, loss, error, length)
        self.lesson["double"] = self.loss.double

        # The new weights are tried at once, so that the step before a divergence still has good ones.
        online.rows["done"], online.rows["taken"] = 0, 1
        work_out(online, weights.learned, weights.learned)
        sound = abs(online.values_in(0).mean()) + error < self.routine.ceiling and length + loss < math.inf
        return error if sound else math.inf

    def intact(self) -> bool:
        stored, fill, choices = self.replay.stored, self.replay.fill, self.senses.choices
        return (
            self.optimiser.adam_steps[0] >= 0
            and within(fill["newest"], len(stored))
            and within(fill["held"], len(stored) + 1)
            and within(stored["after"], len(choices))
            and within(stored["action"], choices[stored["state"]])
        )

    def frozen(self) -> Learner:
        return replaced(self, learning=False)

    def estimate(self) -> Estimate:
        states = self.senses.learner_states()
        q = values_of(self.online, self.weights.learned, states)
        return greedy_estimate(q, self.senses.choices[states], true_states=True)

    def explain(self, step: Record, names: Names) -> list[str]:
        return update_lines(self.lesson, self.batch, self.routine, self.replay, "s′", names)

    def overlay(self, step: Record) -> Overlay | None:
        return batch_overlay(self.lesson, self.batch, self.routine)

    def inspect(self, state: int, names: Names) -> list[str]:
        head, actions = self.online.head, names.action_names(state)
        if not head.atoms or not actions:
            return []
        values_of(self.online, self.weights.learned, [state])
        chances = head.chances.reshape(-1, head.stride)[: len(actions), : head.atoms]
        return distribution_lines(chances.astype(float), head.returns[: head.atoms].astype(float), actions)
