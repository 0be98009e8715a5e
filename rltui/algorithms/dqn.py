"""Deep Q-networks. Rainbow's six extensions are settings of the same learner."""

import math
from dataclasses import replace
from typing import Self

import numpy as np

from rltui.algorithms.base import OBSERVATION_SETTINGS, AlgorithmSpec, Budget, Learner
from rltui.algorithms.nn.explain import STATS, batch_overlay, distribution_lines, first_sample, update_lines
from rltui.algorithms.nn.heads import make_head, stride_for
from rltui.algorithms.nn.inputs import INPUT_CHOICES, make_inputs
from rltui.algorithms.nn.loss import (
    ONLINE_ROW,
    STATE_ROW,
    TARGET_ROW,
    Loss,
    assign_rows,
    categorical_loss,
    squared_loss,
)
from rltui.algorithms.nn.network import (
    TIE,
    Network,
    backward,
    forward,
    make_network,
    plan_network,
    probe,
    values_of,
)
from rltui.algorithms.nn.optim import Optimizer, make_optimizer
from rltui.algorithms.nn.schedule import (
    STEP_SETTINGS,
    UpdateSchedule,
    highest_return,
    make_update_schedule,
    value_support,
)
from rltui.algorithms.nn.simd import aligned
from rltui.algorithms.nn.tally import Tally, make_tally
from rltui.algorithms.nn.weights import Weights, add_sigma_gradient, make_weights, sample_noise, update_target
from rltui.algorithms.parts.estimate import Estimate, Overlay, greedy_estimate
from rltui.algorithms.parts.explanation import Explanation
from rltui.algorithms.parts.exploration import EXPLORATION_SETTINGS, Policy, make_policy
from rltui.algorithms.parts.names import Names
from rltui.algorithms.parts.observer import Observer
from rltui.algorithms.parts.records import BY_HAND, GREEDY, Transition
from rltui.algorithms.parts.replay import (
    Replay,
    make_batch,
    make_replay,
    read_batch,
    sample_batch,
)
from rltui.algorithms.parts.setup import Setup
from rltui.algorithms.parts.updates import UpdateRecord
from rltui.arrays import Ints, Record, Records, Rng
from rltui.errors import RltuiError
from rltui.jit import compiled, replaced
from rltui.settings.setting import Settings


@compiled
class Dqn(Learner):
    """DQN: Q-learning with a network, experience replay and a target network. Mnih et al. 2015."""

    online: Network
    target: Network  # Its rows are kept for as long as its weights stay the same.
    weights: Weights
    optimizer: Optimizer
    replay: Replay
    loss: Loss
    double: bool
    value_cap: float  # No next value is taken to be higher.
    schedule: UpdateSchedule
    policy: Policy
    observer: Observer
    batch: Records
    stats: Record
    tally: Tally
    learning: bool

    def start_episode(self) -> None:
        self.replay.end_episode()

    def act(self, state: int, rng: Rng) -> tuple[int, int]:
        online = self.online
        weights = self.weights
        online.free_rows()
        row = online.row_for(state)
        if not self.learning:
            forward(online, weights.params, weights.params)
            return online.values_in(row).argmax(rng.random()), GREEDY
        sample_noise(weights, rng)
        forward(online, weights.first, weights.later)
        return self.policy.choose(online.values_in(row), state, rng)

    def learn(self, t: Transition, rng: Rng) -> float:
        if not self.learning:
            return 0.0
        error = 0.0
        slot = self.replay.add(t)
        self.online.inputs.keep(self.replay.stored[slot], slot)
        if self.schedule.update_due(self.replay.fill["held"]):
            self._sample_batch(rng)
            if t.reason >= BY_HAND:  # Otherwise `act` has drawn this step's noise.
                sample_noise(self.weights, rng)
            error = self._update()
        self._sync_target()
        return error

    def _update(self) -> float:
        """One gradient step. Returns the mean |δ|, or infinity if the step has wrecked the network."""
        online = self.online
        weights = self.weights
        schedule = self.schedule
        target_weights = weights.target if schedule.has_target else weights.params

        rows = assign_rows(self.loss, self.batch, online, self.target, self.double)
        forward(self.target, target_weights, target_weights)  # Q⁻(s′,·)
        forward(online, weights.first, weights.later)  # Q(s,·)
        self.td_targets()

        online.clear_grads(rows)
        if online.head.atoms:
            loss = categorical_loss(self.loss, self.batch, online, self.target.head)
        else:
            loss = squared_loss(self.loss, self.batch, online)
        backward(online, weights.later, self.optimizer.gradient, rows)
        self.tally.add(online.layers, self.optimizer.gradient, rows)
        add_sigma_gradient(weights, self.optimizer.gradient)
        grad_norm = self.optimizer.step(weights.params, online.layers, rows, schedule.alpha.value())

        error = self.replay.update_priorities(self.batch, schedule.scale, schedule.priority_power)
        schedule.note_update(self.stats, loss, error, grad_norm)
        self.stats["double"] = self.double
        largest_value = probe(online, weights.params)
        return error if schedule.is_sound(largest_value, error, loss, grad_norm) else math.inf

    def td_targets(self) -> None:
        """target = r + γ·Q⁻(s′,a′). The action a′ is the best by Q⁻ or, in Double DQN, by Q."""
        for index in range(len(self.batch)):
            sample = self.batch[index]
            next_action = 0
            next_value = 0.0
            if not sample["terminated"]:
                next_q = self.target.values_in(self.loss.rows[index, TARGET_ROW])
                chooser = self.online.values_in(self.loss.rows[index, ONLINE_ROW]) if self.double else next_q
                next_action = chooser.first_best()
                next_value = min(next_q.at(next_action), self.value_cap)
            sample["target"] = sample["reward"] + sample["discount"] * next_value

            sample["next_action"] = next_action
            sample["bootstrap"] = next_value
            sample["old"] = self.online.head.q[self.loss.rows[index, STATE_ROW], sample["action"]]

    def _sample_batch(self, rng: Rng) -> None:
        """Without replay, the batch is the latest step whose n rewards are known."""
        replay = self.replay
        schedule = self.schedule
        if schedule.replays:
            sample_batch(replay, self.batch, schedule.priority_beta, rng)
        else:
            slot = (replay.fill["newest"] + 1 - schedule.wait) % len(replay.stored)
            self.batch[0]["slot"] = slot
            self.batch[0]["weight"] = 1.0
        read_batch(replay, self.batch, schedule.n, schedule.gamma)

    def _sync_target(self) -> None:
        """θ⁻ ← (1 - τ)·θ⁻ + τ·θ. A hard sync has τ = 1 now and then, and otherwise 0."""
        tau = self.schedule.target_tau(self.stats)
        if tau:
            update_target(self.weights.target, self.weights.params, tau)
        if tau or not self.schedule.has_target:
            self.target.free_rows()

    def is_valid(self) -> bool:
        return self.optimizer.adam_steps[0] >= 0 and self.replay.is_valid(self.online.inputs.n_actions)

    def steps_to_update(self) -> int:
        return self.schedule.steps_to_update(self.replay.fill["held"])

    def frozen(self) -> Learner:
        return replaced(self, learning=False)

    def estimate(self) -> Estimate:
        return self.estimate_at(self.observer.agent_states())

    def estimate_at(self, states: Ints) -> Estimate:
        q = values_of(self.online, self.weights.params, states)
        return greedy_estimate(
            q, self.observer.n_actions[states], true_states=True, tie=TIE * self.schedule.scale
        )

    def explain(self, t: Transition, names: Names) -> Explanation:
        kept_names = self.online.inputs.names(names)
        return update_lines(self.stats, self.batch, self.schedule, self.replay, "s′", kept_names)

    def latest_update(self, t: Transition, before: Self, names: Names) -> UpdateRecord:
        return first_sample(t, self.batch, self.online.inputs.names(names))

    def overlay(self, t: Transition) -> Overlay | None:
        return None if self.online.inputs.copies() else batch_overlay(self.stats, self.batch, self.schedule)

    def inspect(self, state: int, names: Names) -> list[str]:
        head = self.online.head
        actions = names.action_names(state)
        if not head.atoms or not actions:
            return []
        values_of(self.online, self.weights.params, [state])
        probs = head.probs.reshape(-1, head.stride)[: len(actions), : head.atoms]
        return distribution_lines(probs.astype(float), head.returns[: head.atoms].astype(float), actions)


CACHED_NUMBERS = 2**20  # Room for the target network's values between syncs.


def build_dqn(setup: Setup) -> Dqn:
    """Sizes are checked before anything is allocated or changed."""
    settings = setup.settings
    run_state = setup.state
    actions = setup.env.max_actions()
    inputs = make_inputs(setup, settings["buffer"])
    policy = make_policy(setup)
    dueling = settings["dueling"]
    atoms = settings["atoms"] if settings["categorical"] else 0
    plan, span, size = plan_network(settings, inputs, (actions + dueling) * stride_for(atoms))
    schedule = make_update_schedule(setup)
    support = value_support(setup) if atoms else (0.0, 1.0)
    stats = run_state.record("update stats", STATS)
    if inputs.copies() and len(run_state.items.get("replay", ())) != settings["buffer"]:
        stats["step"] = 0  # The copies are about to move, so the latest batch can no longer be shown.
    replay = make_replay(run_state, settings["buffer"], settings["replay"] and settings["prioritized"])
    inputs = inputs.keeping(run_state, replay.stored)

    def network(rows: int) -> Network:
        head = make_head(dueling, atoms, support, schedule.scale, actions, rows)
        return make_network(inputs, plan, span, head)

    weights = make_weights(setup, plan, size, inputs.n_active)
    rows = np.zeros((schedule.size, 3), np.int64)
    # A copy's number passes to another observation, so its values cannot be kept.
    cached_rows = (
        0 if inputs.copies() else min(len(inputs.n_actions), CACHED_NUMBERS // (span + inputs.n_active))
    )
    return Dqn(
        online=network(2 * schedule.size),
        target=network(schedule.size + cached_rows),
        weights=weights,
        optimizer=make_optimizer(setup, "adam", len(weights.params), inputs, dense=weights.noisy_from == 0),
        replay=replay,
        loss=Loss(huber=settings["loss"] == "huber", rows=rows, projected=aligned(stride_for(atoms))),
        double=settings["double"],
        value_cap=highest_return(setup),
        schedule=schedule,
        policy=policy,
        observer=setup.observer,
        batch=make_batch(run_state, schedule.size),
        stats=stats,
        tally=make_tally(plan, span),
        learning=True,
    )


def check_settings(settings: Settings) -> None:
    batch = settings["batch"]
    buffer = settings["buffer"]
    if settings.get("replay", True) and batch > buffer:
        raise RltuiError(f"batch must be from 1 to the buffer's {buffer:,}, not {batch:,}")
    if settings.get("support") == "given" and settings["v_min"] >= settings["v_max"]:
        raise RltuiError(
            f"v-min must be below v-max, which is {settings['v_max']:g}, not {settings['v_min']:g}"
        )


# The settings of every learner that fits a network to replayed steps, in the order of the form.
REPLAY_SETTINGS = ("buffer", "batch", "train_every", "target", "sync_every", "tau")
_EXTENSIONS = (
    *("double", "dueling", "prioritized", "priority_power", "priority_beta", "n", "noisy", "sigma"),
    *("categorical", "atoms", "support", "v_min", "v_max"),
)

DQN = AlgorithmSpec(
    name="dqn",
    title="DQN",
    family="Deep",
    rule="minimise [r + γ·max Q⁻(s′,·) - Q(s,a)]² over a replayed batch",
    purpose="Q-learning with a network, kept stable by replay and a target network.",
    source="Mnih et al. 2015",
    settings=(
        *("hidden", "inputs", "tile_size", *STEP_SETTINGS, "optimizer", "loss", "scale_rewards", "clip"),
        *("replay", *REPLAY_SETTINGS, *_EXTENSIONS, *EXPLORATION_SETTINGS, "seed", *OBSERVATION_SETTINGS),
    ),
    build=build_dqn,
    defaults={
        "alpha": 0.0005,
        "alpha_steps": 50_000,
        "epsilon": 1.0,
        "schedule": "linear",
        "decay_to": 0.1,
        "decay_steps": 20_000,
        "n": 1,
    },
    # The noise takes over once random actions have filled the buffer. From the first step it would not do:
    # it is smaller than the gaps between the first values, and shrinks before it has found a reward.
    defaults_if={"noisy": {"decay_to": 0.0, "decay_steps": 50_000}},
    continuous_defaults={
        "inputs": "coordinates",
        "alpha": 0.001,
        "alpha_steps": 200_000,
        "train_every": 4,
        "decay_steps": 10_000,
        "n": 3,
        "buffer": 100_000,
    },
    large_defaults={"alpha_steps": 200_000, "decay_steps": 100_000, "buffer": 100_000},
    choices=INPUT_CHOICES,
    budget=Budget(400, 200_000, 1_000_000, continuous=400_000),
    rival="dqn:double=on",
    revision=2,
    check=check_settings,
)
RAINBOW = replace(
    DQN,
    name="rainbow",
    title="Rainbow",
    rule="minimise the cross-entropy of Z(s,a) to n rewards + γⁿ·Z⁻(s′,argmax Q)",
    purpose="DQN with six extensions; switch each off to see its effect.",
    source="Hessel et al. 2018",
    defaults={
        **DQN.defaults,
        **dict.fromkeys(("double", "dueling", "prioritized", "noisy", "categorical"), True),
        "n": 3,
        "train_every": 2,
        "buffer": 20_000,  # Returns of n steps are off-policy, so the early random ones had better not stay.
        "alpha_steps": 80_000,
    },
    defaults_if={"noisy": {"decay_to": 0.0}},
    budget=Budget(200, 100_000, 400_000, continuous=300_000),
    rival="dqn",
)
