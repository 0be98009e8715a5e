"""When a network is updated, and when its target network follows."""

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.deep.scale import ceiling_for
from rltui.algorithms.schedules import Schedule, schedule_for
from rltui.arrays import Record
from rltui.jit import compiled


@compiled
class Routine:
    clock: Record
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
    ceiling: float

    def update_due(self, held: int) -> bool:
        return held >= self.wait and (
            self.train_every == 1 or (self.clock["steps"] + 1) % self.train_every == 0
        )

    def target_share(self, lesson: Record) -> float:
        """How far the target network moves at the end of the step under way."""
        step = self.clock["steps"] + 1
        if self.tau:
            return self.tau if lesson["step"] == step else 0.0
        # Even while it is off, so that it is recent when switched on.
        return 1.0 if step % self.sync_every == 0 else 0.0

    def note_update(self, lesson: Record, loss: float, error: float, gradient: float) -> None:
        lesson["step"], lesson["size"], lesson["has_target"] = (
            self.clock["steps"] + 1,
            self.size,
            self.has_target,
        )
        lesson["loss"], lesson["error"], lesson["gradient"] = loss, error, gradient

    def just_updated(self, lesson: Record) -> bool:
        return bool(lesson["step"] == self.clock["steps"] > 0)


def routine_for(setup: Setup) -> Routine:
    settings = setup.settings
    replays = settings.get("replay", True)
    return Routine(
        clock=setup.clock,
        alpha=schedule_for(
            "linear",
            settings["alpha"],
            settings["alpha"] * settings["alpha_keep"],
            settings["alpha_steps"],
            setup.clock,
        ),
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
        ceiling=ceiling_for(setup),
    )
