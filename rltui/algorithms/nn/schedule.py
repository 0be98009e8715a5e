"""When a network and its target network are updated, and the scale of the values that it learns."""

import math

import numpy as np

from rltui.algorithms.parts.records import Clock
from rltui.algorithms.parts.setup import Setup
from rltui.algorithms.parts.step_size import Schedule, make_schedule
from rltui.arrays import Floats, Record
from rltui.jit import compiled

STEP_SETTINGS = ("alpha", "alpha_keep", "alpha_steps")


def reward_scale(setup: Setup) -> float:
    """The unit in which a network learns values: the mean size of the rewards that are not 0.

    It is fixed when a run begins, since the weights mean nothing without it. With no model it is 1.
    """
    if not setup.settings["scale_rewards"] or not setup.world.model(int(setup.clock.steps)):
        return 1.0

    def measure() -> Floats:
        mdp = setup.mdp
        sizes = np.hypot(mdp.reward, mdp.noise if len(mdp.noise) else 0)
        return np.array([sizes[sizes > 0].mean() if sizes.any() else 1.0])

    return float(setup.state.get_or_create("reward scale", measure)[0])


def highest_return(setup: Setup) -> float:
    """A bound for next values at gamma 1, where nothing else would ever wear an overestimate down."""
    mdp = setup.world.model(int(setup.clock.steps))
    if not (mdp and setup.world.gamma == 1 and setup.settings["scale_rewards"]):
        return math.inf
    ends = mdp.terminal[mdp.successor]
    return float(mdp.reward[ends].max(initial=0)) if mdp.reward[~ends].max(initial=0) == 0 else math.inf


def value_support(setup: Setup) -> tuple[float, float]:
    """A range for C51's atoms. Edits widen it and never narrow it."""
    if setup.settings["support"] == "given":
        return setup.settings["v_min"], setup.settings["v_max"]
    mdp = setup.world.model(int(setup.clock.steps))
    gamma = setup.world.gamma
    if not mdp:  # Its rewards are not known: allow for 1 a step, either way.
        most = min(1 / (1 - gamma) if gamma < 1 else math.inf, setup.world.step_limit)
        return -most, most
    ends = mdp.terminal[mdp.successor]
    final = mdp.reward[ends]
    repeating = mdp.reward[~ends]
    horizon = min(1 / (1 - gamma) if gamma < 1 else math.inf, max(100, len(mdp.n_actions)))
    # One disaster and then the usual costs. Room for one on every step would leave few atoms for the rest.
    usual = float(np.median(repeating)) if len(repeating) else 0.0
    low = min(usual, 0) * horizon + mdp.reward.min(initial=0)
    high = repeating.max(initial=0) * horizon + final.max(initial=0)
    noise = 3 * mdp.noise.max(initial=0)
    kept = setup.state.array("support", 2)
    kept[:] = min(kept[0], low - noise), max(kept[1], high + noise)
    return (float(kept[0]), float(kept[1])) if kept[0] < kept[1] else (-1.0, 1.0)


def value_ceiling(setup: Setup) -> float:
    """The highest of the run's worlds, so that an edit does not make sound values look diverged."""
    kept = setup.state.array("ceiling", 1)
    kept[0] = max(kept[0], setup.world.value_ceiling(int(setup.clock.steps)))
    return float(kept[0])


def alpha_schedule(setup: Setup) -> Schedule:
    alpha, keep, steps = (setup.settings[name] for name in STEP_SETTINGS)
    return make_schedule("linear", alpha, alpha * keep, steps, setup.clock)


@compiled
class UpdateSchedule:
    """When to update and from what, and when the target network follows."""

    clock: Clock
    alpha: Schedule
    gamma: float
    n: int
    replays: bool
    size: int  # Of a batch.
    wait: int  # Steps stored before the first update.
    train_every: int
    has_target: bool
    sync_every: int
    tau: float  # 0 unless the target is soft.
    priority_power: float
    priority_beta: float
    scale: float
    ceiling: float

    def update_due(self, held: int) -> bool:
        return held >= self.wait and (self.train_every == 1 or (self.clock.steps + 1) % self.train_every == 0)

    def steps_to_update(self, held: int) -> int:
        """With `held` steps in the buffer now."""
        soonest = max(self.wait - int(held), 1)
        return soonest + -(int(self.clock.steps) + soonest) % self.train_every

    def is_sound(self, largest_value: float, error: float, loss: float, grad_norm: float) -> bool:
        """Whether an update has left the values far from diverging. NaN fails every comparison."""
        return largest_value + error < self.ceiling and math.isfinite(loss) and math.isfinite(grad_norm)

    def target_tau(self, stats: Record) -> float:
        """How far the target network moves at the end of the step under way."""
        step = self.clock.steps + 1
        if self.tau:
            return self.tau if stats["step"] == step else 0.0
        # Even while it is off, so that it is recent when switched on.
        return 1.0 if step % self.sync_every == 0 else 0.0

    def note_update(self, stats: Record, loss: float, error: float, gradient: float) -> None:
        stats["step"] = self.clock.steps + 1
        stats["size"] = self.size
        stats["has_target"] = self.has_target
        stats["loss"] = loss
        stats["error"] = error
        stats["gradient"] = gradient

    def just_updated(self, stats: Record) -> bool:
        return bool(stats["step"] == self.clock.steps > 0)


def make_update_schedule(setup: Setup) -> UpdateSchedule:
    settings = setup.settings
    replays = settings.get("replay", True)
    return UpdateSchedule(
        clock=setup.clock,
        alpha=alpha_schedule(setup),
        gamma=float(setup.world.gamma),
        n=settings.get("n", 1),
        replays=replays,
        size=settings["batch"] if replays else 1,
        wait=settings["batch"] if replays else min(settings["n"], settings["buffer"]),
        train_every=settings["train_every"] if replays else 1,
        has_target=settings["target"] != "off",
        sync_every=settings["sync_every"],
        tau=settings["tau"] if settings["target"] == "soft" else 0.0,
        priority_power=settings.get("priority_power", 0.0),
        priority_beta=settings.get("priority_beta", 0.0),
        scale=reward_scale(setup),
        ceiling=value_ceiling(setup),
    )
