"""Proximal policy optimization, with a network for the actor and another for the critic."""

import math

import numpy as np

from rltui.algorithms.base import OBSERVATION_SETTINGS, AlgorithmSpec, Budget, Learner
from rltui.algorithms.nn.explain import count_overlay
from rltui.algorithms.nn.explain_ppo import PpoStats, step_lines, update_lines
from rltui.algorithms.nn.inputs import INPUT_CHOICES, make_inputs
from rltui.algorithms.nn.network import TIE, plan_network
from rltui.algorithms.nn.schedule import STEP_SETTINGS, alpha_schedule, reward_scale, value_ceiling
from rltui.algorithms.nn.trainable import Trainable, make_trainable
from rltui.algorithms.parts.estimate import Estimate, Overlay, greedy_estimate, softmax_estimate
from rltui.algorithms.parts.explain import Names
from rltui.algorithms.parts.exploration import Boltzmann
from rltui.algorithms.parts.observations import Observer
from rltui.algorithms.parts.records import BY_HAND, GREEDY, SAMPLED, Clock, Transition
from rltui.algorithms.parts.rollout import Rollout, make_rollout
from rltui.algorithms.parts.setup import Setup
from rltui.algorithms.parts.step_size import Schedule
from rltui.algorithms.parts.values import Row
from rltui.arrays import Ints, Rng
from rltui.jit import compiled, replaced


@compiled
class Ppo(Learner):
    """PPO with a clipped objective. Schulman et al. 2017, algorithm 1."""

    actor: Trainable  # Its outputs are the actions' logits.
    critic: Trainable
    softmax: Boltzmann
    rollout: Rollout
    batch_states: Ints
    gamma: float
    lambda_: float
    epochs: int
    clip_ratio: float
    entropy: float
    alpha: Schedule
    ceiling: float
    observer: Observer
    clock: Clock
    stats: PpoStats
    learning: bool

    def start_episode(self) -> None:
        self.rollout.newest().last = True

    def act(self, state: int, rng: Rng) -> tuple[int, int]:
        logits = self.actor.outputs_for(state)
        if not self.learning:
            return logits.argmax(rng.random()), GREEDY
        return self.softmax.probs(logits, state).sample(rng.random()), SAMPLED

    def learn(self, t: Transition, rng: Rng) -> float:
        if not self.learning:
            return 0.0
        rollout = self.rollout
        if t.reason >= BY_HAND:  # Otherwise `act` has left this state's probabilities.
            self.softmax.probs(self.actor.outputs_for(t.state), t.state)
        value = rollout.newest().next_value if rollout.continues() else self._value(t.state)
        sample = rollout.add(t)
        self.actor.network.inputs.keep(sample, rollout.status.count - 1)
        sample.old_prob, sample.value = self.softmax.scratch[0, t.action], value
        sample.next_value = 0.0 if t.terminated else self._value(t.next_state)
        sample.discount, sample.delta = self.gamma, t.reward + self.gamma * sample.next_value - value
        if rollout.is_full() and not self._update(rng) + abs(self._value(t.state)) < self.ceiling:
            return math.inf
        return sample.delta

    def _value(self, state: int) -> float:
        return self.critic.outputs_for(state).at(0)

    def _update(self, rng: Rng) -> float:
        """Learn from the rollout. Returns 0, or NaN if a gradient was not finite."""
        rollout, stats, lengths = self.rollout, self.stats, 0.0
        rollout.estimate_advantages(self.gamma * self.lambda_)
        for epoch in range(self.epochs):
            rollout.shuffle(rng)
            stats.objective, stats.entropy, stats.value_loss = 0.0, 0.0, 0.0
            for first in range(0, rollout.length(), len(self.batch_states)):
                size = min(len(self.batch_states), rollout.length() - first)
                for index in range(size):
                    self.batch_states[index] = rollout.samples[rollout.order[first + index]].state
                self._actor_loss(first, size, epoch + 1 == self.epochs)
                lengths += self.actor.descend(self.alpha.value())
                self._critic_loss(first, size)
                lengths += self.critic.descend(self.alpha.value())
        self._note_update()
        return 0.0 * lengths

    def _actor_loss(self, first: int, size: int, shown: bool) -> None:
        """The batch's mean of -[min(ratio·A, clip(ratio, 1 - ε, 1 + ε)·A) + c·entropy], and its gradient."""
        actor, rollout, objective, entropy = self.actor, self.rollout, 0.0, 0.0
        actor.forward(self.batch_states, size)
        for index in range(size):
            sample, logits = rollout.samples[rollout.order[first + index]], actor.outputs(index)
            probs = self.softmax.probs(logits, sample.state)
            sample.prob = probs.at(sample.action)
            ratio = sample.prob / sample.old_prob
            unclipped = ratio * sample.advantage
            clipped = min(max(ratio, 1 - self.clip_ratio), 1 + self.clip_ratio) * sample.advantage
            sample.clipped = clipped < unclipped
            objective += min(unclipped, clipped)
            mean_logit = 0.0
            for action in range(probs.size):
                mean_logit += probs.at(action) * logits.at(action)
            if shown:  # The gradient does not need it.
                entropy += logits.max() - math.log(probs.max()) - mean_logit
            for action in range(probs.size):
                by_objective = (
                    (not sample.clipped) * unclipped * ((action == sample.action) - probs.at(action))
                )
                by_entropy = probs.at(action) * (mean_logit - logits.at(action))
                actor.add_grad(index, action, (by_objective + self.entropy * by_entropy) * (-1 / size))
        self.stats.objective += objective / rollout.length()
        self.stats.entropy += entropy / rollout.length()

    def _critic_loss(self, first: int, size: int) -> None:
        """The batch's mean of ½[V(s) - λ-return]², in units of the critic's scale, and its gradient."""
        critic, rollout, loss = self.critic, self.rollout, 0.0
        critic.forward(self.batch_states, size)
        for index in range(size):
            sample = rollout.samples[rollout.order[first + index]]
            error = (critic.outputs(index).at(0) - (sample.value + sample.gae)) / critic.network.head.scale
            critic.add_grad(index, 0, error * (1 / size))
            loss += error * error / 2
        self.stats.value_loss += loss / rollout.length()

    def _note_update(self) -> None:
        """Keep the sample whose probability moved most, to be shown until the next update."""
        stats, samples, spare = self.stats, self.rollout.samples, self.rollout.length()
        furthest, distance, clipped = 0, 0.0, 0
        for index in range(spare):
            clipped += samples[index].clipped
            moved = abs(samples[index].prob / samples[index].old_prob - 1)
            if moved > distance:
                furthest, distance = index, moved
        samples[spare] = samples[furthest]
        self.actor.network.inputs.keep(samples[spare], spare)
        stats.step, stats.samples, stats.clipped = self.clock.steps + 1, spare, clipped
        stats.epochs, stats.clip_ratio = self.epochs, self.clip_ratio

    def is_valid(self) -> bool:
        counts = self.actor.optimizer.adam_steps[0], self.critic.optimizer.adam_steps[0]
        return min(counts) >= 0 and self.rollout.is_valid(self.actor.network.inputs.n_actions)

    def steps_to_update(self) -> int:
        return self.rollout.length() - int(self.rollout.status.count) % self.rollout.length()

    def frozen(self) -> Learner:
        return replaced(self, learning=False)

    def estimate(self) -> Estimate:
        return self.estimate_at(self.observer.agent_states())

    def estimate_at(self, states: Ints) -> Estimate:
        logits = greedy_estimate(self.actor.table(states), self.observer.n_actions[states], True, TIE)
        return softmax_estimate(self.critic.table(states)[:, 0], logits)

    def explain(self, t: Transition, names: Names) -> list[str]:
        update = update_lines(self.stats, self.rollout, self.actor.network.inputs.names(names))
        step = step_lines(self.rollout, t)
        return update + step if self.rollout.is_full() else step + update

    def overlay(self, t: Transition) -> Overlay | None:
        if self.actor.network.inputs.copies():
            return None
        return count_overlay("this rollout", self.rollout.samples["state"][: self.rollout.status.count])

    def inspect(self, state: int, names: Names) -> list[str]:
        logits = Row(self.actor.table(np.array([state])), 0, self.observer.n_actions[state])
        return self.softmax.describe(logits, state, names) if logits.size else []


def build_ppo(setup: Setup) -> Ppo:
    """Sizes are checked before anything is changed."""
    settings, actions = setup.settings, setup.env.max_actions()
    inputs = make_inputs(setup, settings["rollout"])
    plan_network(settings, inputs, actions)
    rollout = make_rollout(setup.state, settings["rollout"])
    inputs = inputs.keeping(setup.state, rollout.samples)
    actor = make_trainable(setup, "actor", inputs, actions)
    return Ppo(
        actor=actor,
        critic=make_trainable(setup, "critic", inputs, 1, reward_scale(setup)).sharing(actor),
        softmax=Boltzmann(temperature=Schedule(1.0), scratch=np.zeros((1, actions))),
        rollout=rollout,
        batch_states=np.zeros(settings["batch"], np.int64),
        gamma=float(setup.world.gamma),
        lambda_=settings["lambda"],
        epochs=settings["epochs"],
        clip_ratio=settings["clip_ratio"],
        entropy=settings["entropy"],
        alpha=alpha_schedule(setup),
        ceiling=value_ceiling(setup),
        observer=setup.observer,
        clock=setup.clock,
        stats=setup.state.record("update stats", PpoStats.DTYPE),
        learning=True,
    )


PPO = AlgorithmSpec(
    name="ppo",
    title="PPO",
    family="Deep",
    rule="maximise min(ratio·A, clip(ratio, 1-ε, 1+ε)·A) + c·entropy",
    purpose="A policy gradient that reuses each rollout, and clips how far the policy moves.",
    source="Schulman et al. 2017",
    settings=(
        *("hidden", "inputs", "tile_size", "rollout", "epochs", "batch", "clip_ratio", "lambda", "entropy"),
        *(*STEP_SETTINGS, "optimizer", "scale_rewards", "clip", "seed", *OBSERVATION_SETTINGS),
    ),
    build=build_ppo,
    # With less entropy, it settles in a maze or on Taxi before it has found the reward.
    defaults={
        "alpha": 0.001,
        "alpha_steps": 500_000,
        "batch": 64,
        "lambda": 0.95,
        "rollout": 2048,
        "entropy": 0.3,
    },
    continuous_defaults={"inputs": "coordinates", "rollout": 512, "entropy": 0.01},
    choices=INPUT_CHOICES,
    budget=Budget(2000, 1_000_000, 3_000_000, continuous=600_000),
    rival="dqn",
)
