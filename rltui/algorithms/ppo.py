"""Proximal policy optimization, with a network for the actor and another for the critic."""

import math
from functools import partial
from typing import Self

import numpy as np

from rltui.algorithms.base import OBSERVATION_SETTINGS, AlgorithmSpec, Budget, Learner
from rltui.algorithms.nn.actor_policy import ActorPolicy, make_softmax_policy
from rltui.algorithms.nn.explain import count_overlay
from rltui.algorithms.nn.explain_ppo import PpoStats, step_lines, update_lines
from rltui.algorithms.nn.gaussian_policy import make_gaussian_policy
from rltui.algorithms.nn.inputs import INPUT_CHOICES, make_inputs
from rltui.algorithms.nn.network import plan_network
from rltui.algorithms.nn.schedule import STEP_SETTINGS, alpha_schedule, reward_scale, value_ceiling
from rltui.algorithms.nn.trainable import Trainable, make_trainable
from rltui.algorithms.parts.estimate import Estimate, Overlay
from rltui.algorithms.parts.explanation import Explanation
from rltui.algorithms.parts.names import Names
from rltui.algorithms.parts.observer import Observer
from rltui.algorithms.parts.records import BY_HAND, GREEDY, SAMPLED, Clock, Transition
from rltui.algorithms.parts.rollout import Rollout, make_rollout
from rltui.algorithms.parts.setup import Setup
from rltui.algorithms.parts.step_size import Schedule
from rltui.algorithms.parts.updates import ClippedSample, RolloutStep, UpdateRecord
from rltui.arrays import Ints, Rng
from rltui.jit import compiled, replaced
from rltui.worlds.real_actions import RealActions


@compiled
class Ppo(Learner):
    """PPO with a clipped objective. Schulman et al. 2017, algorithm 1."""

    actor: Trainable
    critic: Trainable
    policy: ActorPolicy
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
        outputs = self.actor.outputs_for(state)
        if not self.learning:
            return self.policy.greedy(outputs, state, rng), GREEDY
        return self.policy.sample(outputs, state, rng), SAMPLED

    def learn(self, t: Transition, rng: Rng) -> float:
        if not self.learning:
            return 0.0
        rollout = self.rollout
        if t.reason >= BY_HAND:  # Otherwise `act` has prepared this state's distribution.
            self.policy.prepare(self.actor.outputs_for(t.state), t.state)
        value = rollout.newest().next_value if rollout.continues() else self._value(t.state)

        sample = rollout.add(t)
        slot = rollout.status.count - 1
        self.actor.network.inputs.keep(sample, slot)
        self.policy.keep_action(t.state, slot)
        sample.old_prob = self.policy.prob(sample, slot)
        sample.value = value
        sample.next_value = 0.0 if t.terminated else self._value(t.next_state)
        sample.discount = self.gamma
        sample.delta = t.reward + self.gamma * sample.next_value - value

        if rollout.is_full():
            gradients_are_finite = self._update(rng)
            if not (gradients_are_finite and abs(self._value(t.state)) < self.ceiling):
                return math.inf
        return sample.delta

    def _value(self, state: int) -> float:
        return self.critic.outputs_for(state).at(0)

    def _update(self, rng: Rng) -> bool:
        """Learn from the rollout, in several epochs of minibatches. False if a gradient was not finite."""
        rollout = self.rollout
        batch_size = len(self.batch_states)
        grad_norms = 0.0
        rollout.estimate_advantages(self.gamma * self.lambda_)
        for epoch in range(self.epochs):
            rollout.shuffle(rng)
            self.stats.objective = self.stats.entropy = self.stats.value_loss = 0.0
            for first in range(0, rollout.length(), batch_size):
                size = min(batch_size, rollout.length() - first)
                for index in range(size):
                    self.batch_states[index] = rollout.shuffled(first + index).state
                self._actor_loss(first, size, epoch + 1 == self.epochs)
                grad_norms += self.actor.step(self.alpha.value())
                grad_norms += self.policy.step(self.actor, self.alpha.value())
                self._critic_loss(first, size)
                grad_norms += self.critic.step(self.alpha.value())
        self._note_update()
        return math.isfinite(grad_norms)

    def _actor_loss(self, first: int, size: int, is_last_epoch: bool) -> None:
        """The batch's mean of -[min(ratio·A, clip(ratio, 1 - ε, 1 + ε)·A) + c·entropy], and its gradient."""
        policy = self.policy
        objective = 0.0
        entropy = 0.0
        self.actor.forward(self.batch_states, size)
        for index in range(size):
            sample = self.rollout.shuffled(first + index)
            slot = self.rollout.order[first + index]
            outputs = self.actor.outputs(index)
            policy.prepare(outputs, sample.state)
            sample.prob = policy.prob(sample, slot)

            ratio = sample.prob / sample.old_prob
            unclipped = ratio * sample.advantage
            clipped = min(max(ratio, 1 - self.clip_ratio), 1 + self.clip_ratio) * sample.advantage
            sample.clipped = clipped < unclipped
            objective += min(unclipped, clipped)
            if is_last_epoch:  # Only the explanation needs the entropy itself.
                entropy += policy.entropy(outputs)

            # A clipped sample's objective is flat. Otherwise its gradient is ratio·A·∇ln π(a|s).
            weight = 0.0 if sample.clipped else unclipped
            policy.add_grads(self.actor, index, sample, slot, (weight, self.entropy, -1 / size))
        self.stats.objective += objective / self.rollout.length()
        self.stats.entropy += entropy / self.rollout.length()

    def _critic_loss(self, first: int, size: int) -> None:
        """The batch's mean of ½[V(s) - λ-return]², in units of the critic's scale, and its gradient."""
        critic = self.critic
        rollout = self.rollout
        loss = 0.0
        critic.forward(self.batch_states, size)
        for index in range(size):
            sample = rollout.shuffled(first + index)
            lambda_return = sample.value + sample.gae
            error = (critic.outputs(index).at(0) - lambda_return) / critic.network.head.scale
            critic.add_grad(index, 0, error * (1 / size))
            loss += error * error / 2
        self.stats.value_loss += loss / rollout.length()

    def _note_update(self) -> None:
        """Keep the sample whose probability moved most, to be shown until the next update."""
        stats = self.stats
        samples = self.rollout.samples
        spare = self.rollout.length()
        furthest = 0
        distance = 0.0
        clipped = 0
        for index in range(spare):
            clipped += samples[index].clipped
            moved = abs(samples[index].prob / samples[index].old_prob - 1)
            if moved > distance:
                furthest = index
                distance = moved
        samples[spare] = samples[furthest]
        self.actor.network.inputs.keep(samples[spare], spare)
        self.policy.copy_action(furthest, spare)
        stats.step = self.clock.steps + 1
        stats.samples = spare
        stats.clipped = clipped
        stats.epochs = self.epochs
        stats.clip_ratio = self.clip_ratio

    def is_valid(self) -> bool:
        counts = self.actor.optimizer.adam_steps[0], self.critic.optimizer.adam_steps[0]
        return min(counts) >= 0 and self.rollout.is_valid(self.critic.network.inputs.n_actions)

    def steps_to_update(self) -> int:
        return self.rollout.length() - int(self.rollout.status.count) % self.rollout.length()

    def frozen(self) -> Learner:
        return replaced(self, learning=False)

    def estimate(self) -> Estimate:
        return self.estimate_at(self.observer.agent_states())

    def estimate_at(self, states: Ints) -> Estimate:
        outputs = self.actor.table(states)
        return self.policy.estimate(outputs, self.critic.table(states)[:, 0], self.observer.n_actions[states])

    def explain(self, t: Transition, names: Names) -> Explanation:
        update = update_lines(self.stats, self.rollout, partial(self._entry, names))
        step = step_lines(self.rollout, t, self.policy)
        return update + step if self.rollout.is_full() else step + update

    def _entry(self, names: Names, slot: int) -> str:
        return self.policy.entry(self.rollout.samples[slot], slot, self.actor.network.inputs.names(names))

    def latest_update(self, t: Transition, before: Self, names: Names) -> UpdateRecord:
        rollout = self.rollout
        if rollout.is_full():
            sample = rollout.samples[-1]
            entry = self._entry(names, -1)
            return ClippedSample(entry, sample.old_prob, sample.prob, sample.advantage, self.stats.clip_ratio)
        sample = rollout.newest()
        return RolloutStep(
            position=int(rollout.status.count),
            steps_left=self.steps_to_update(),
            discount=sample.discount,
            value=sample.value,
            next_value=sample.next_value,
            delta=sample.delta,
        )

    def overlay(self, t: Transition) -> Overlay | None:
        if self.actor.network.inputs.copies():
            return None
        return count_overlay("this rollout", self.rollout.samples["state"][: self.rollout.status.count])

    def inspect(self, state: int, names: Names) -> list[str]:
        outputs = self.actor.table(np.array([state]))
        return self.policy.describe(outputs, state, self.observer.n_actions[state], names)


def build_ppo(setup: Setup) -> Ppo:
    """Sizes are checked before anything is changed."""
    settings = setup.settings
    actions = setup.world.actions
    outputs = actions.dimensions if isinstance(actions, RealActions) else setup.env.max_actions()
    inputs = make_inputs(setup, settings["rollout"])
    plan_network(settings, inputs, outputs)
    rollout = make_rollout(setup.state, settings["rollout"])
    inputs = inputs.keeping(setup.state, rollout.samples)
    policy: ActorPolicy
    if isinstance(actions, RealActions):
        policy = make_gaussian_policy(setup, actions, inputs, len(rollout.samples))
        # A network gives one output for each of its inputs' actions.
        actor_inputs = replaced(inputs, n_actions=np.full_like(inputs.n_actions, outputs))
    else:
        policy = make_softmax_policy(outputs)
        actor_inputs = inputs
    actor = make_trainable(setup, "actor", actor_inputs, outputs)
    return Ppo(
        actor=actor,
        critic=make_trainable(setup, "critic", inputs, 1, reward_scale(setup)).sharing(actor),
        policy=policy,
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
    real_settings=("explore", "ou_theta"),
    real_defaults={"explore": "gaussian", "rollout": 2048, "entropy": 0.0},
    choices={**INPUT_CHOICES, "explore": ("gaussian", "ou")},
    budget=Budget(2000, 1_000_000, 3_000_000, continuous=600_000),
    rival="dqn",
)
