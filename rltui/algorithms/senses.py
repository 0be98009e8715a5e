"""What a learner is told about where it is."""

from dataclasses import dataclass

import numpy as np

from rltui.algorithms.estimate import Estimate, Overlay
from rltui.algorithms.memory import Memory
from rltui.algorithms.views import LOOKS, SIDES, WALL, Offsets, as_grid, views_at, window
from rltui.algorithms.wording import Names
from rltui.arrays import Bools, Ints, Rng, within
from rltui.errors import RltuiError
from rltui.jit import compiled
from rltui.settings.setting import Settings
from rltui.worlds.mdp import Mdp
from rltui.worlds.world import World

MAX_STATES = 2**21  # Of a learner that stacks views.


@compiled
class Senses:
    """Full sight: the learner's states are the world's."""

    choices: Ints  # The number of actions in each of the learner's states.

    def glance(self, state: int, rng: Rng) -> int:
        """The learner's state at the start of an episode."""
        return state

    def observe(self, state: int, before: int, rng: Rng) -> int:
        """The learner's state after a move from its state `before`."""
        return state

    def likelihood(self, view: int, state: int) -> float:
        """The probability of seeing `view` in a true state."""
        return 1.0 if view == state else 0.0

    def steady(self) -> bool:
        """Whether each true state always gives the same learner's state."""
        return True

    def intact(self) -> bool:
        return True

    def learner_states(self) -> Ints:
        """For each true state, the learner's state that stands for it on the screen."""
        return np.arange(len(self.choices))

    def over_true_states(self, estimate: Estimate) -> Estimate:
        return estimate

    def overlay_on_true_states(self, overlay: Overlay) -> Overlay:
        return overlay

    def alike(self, true_state: int) -> Bools | None:
        """The true states that look like this one; None under full sight."""
        return None

    def picture(self, learner_state: int) -> list[str]:
        """What the agent sees, as rows of text, with stacked views from the oldest on."""
        return []

    def names(self, world: World) -> Names:
        return world


@compiled
class PartialSight(Senses):
    """A learner's state has a digit for each of the latest views, the newest last. View 0 is nothing."""

    views: Ints  # What each view shows. Their number is the base of the digits.
    view_of: Ints  # By true state.
    present: Ints  # The views that the world now has.
    latest: Ints  # For each true state, the learner's state when it last saw that state rightly.
    stack: int
    noise: float

    def glance(self, state: int, rng: Rng) -> int:
        return self.observe(state, 0, rng)

    def observe(self, state: int, before: int, rng: Rng) -> int:
        view = self.view_of[state]
        if view == 0:
            return 0
        if self.noise > 0 and rng.random() < self.noise:
            view = self.present[int(rng.random() * len(self.present))]
        after: int = before * len(self.views) % len(self.choices) + view
        if view == self.view_of[state]:
            self.latest[state] = after
        return after

    def likelihood(self, view: int, state: int) -> float:
        return self.noise / len(self.present) + (1 - self.noise if self.view_of[state] == view else 0.0)

    def steady(self) -> bool:
        return self.stack == 1 and self.noise == 0

    def intact(self) -> bool:
        return within(self.views, len(LOOKS)) and within(self.latest, len(self.choices))

    def learner_states(self) -> Ints:
        return np.where(self.latest % len(self.views) == self.view_of, self.latest, self.view_of)

    def over_true_states(self, estimate: Estimate) -> Estimate:
        if estimate.true_states:
            return estimate
        rows = self.learner_states()
        q, sampled = (
            None if table is None else table[rows] for table in (estimate.q, estimate.probabilities)
        )
        return Estimate(estimate.values[rows], estimate.policy[rows], q, sampled, true_states=True)

    def overlay_on_true_states(self, overlay: Overlay) -> Overlay:
        if overlay.true_states:
            return overlay
        by_view = np.zeros(len(self.views))
        for state, strength in overlay.strengths.items():
            by_view[state % len(by_view)] = max(strength, by_view[state % len(by_view)])
        strengths = by_view[self.view_of] * (self.view_of > 0)
        marked = {int(state): float(strengths[state]) for state in np.flatnonzero(strengths)}
        return Overlay(overlay.label, marked, true_states=True)

    def alike(self, true_state: int) -> Bools | None:
        same: Bools = (self.view_of == self.view_of[true_state]) & (self.view_of > 0)
        return same

    def stacked_views(self, learner_state: int) -> list[int]:
        base = len(self.views)
        digits = (int(learner_state) // base**age % base for age in reversed(range(self.stack)))
        return [view for view in digits if view]

    def picture(self, learner_state: int) -> list[str]:
        frames = [_drawn(self.views[view]) for view in self.stacked_views(learner_state)]
        return [" ".join(rows) for rows in zip(*frames, strict=True)]

    def names(self, world: World) -> Names:
        return ViewNames(self, world.action_names(0))


@dataclass(frozen=True)
class ViewNames:
    """Walls are named by the ways that are open, and windows by number."""

    senses: PartialSight
    actions: tuple[str, ...]

    def state_name(self, state: int) -> str:
        return f"[{' '.join(map(self._view_name, self.senses.stacked_views(state))) or 'end'}]"

    def action_names(self, state: int) -> tuple[str, ...]:
        return self.actions

    def _view_name(self, view: int) -> str:
        looks = self.senses.views[view]
        if len(looks) != len(SIDES):
            return f"v{view}"
        return "".join(arrow for arrow, look in zip("↑↓←→", looks, strict=True) if look != WALL) or "#"


def _drawn(looks: Ints) -> list[str]:
    text = "".join(LOOKS[look] for look in looks)
    if len(text) == len(SIDES):
        return [f" {text[0]} ", f"{text[2]}@{text[3]}", f" {text[1]} "]
    side, centre = round(len(text) ** 0.5), len(text) // 2
    text = f"{text[:centre]}@{text[centre + 1 :]}"
    return [text[start : start + side] for start in range(0, len(text), side)]


def senses_for(world: World, mdp: Mdp, settings: Settings, memory: Memory, step: int) -> Senses:
    observe = settings.get("observe", "state")
    if observe == "state":
        return Senses(mdp.choices)
    grid = as_grid(world, f"observe {observe}", "observe state")
    offsets = SIDES if observe == "walls" else window(settings["radius"])
    stack, found = settings.get("stack", 1), views_at(grid, step, offsets)

    def blank() -> Ints:
        stages = (views_at(grid, stage, offsets).distinct for stage in (0, *grid.change_steps))
        needed = len({view.tobytes() for distinct in stages for view in distinct})
        return np.zeros((_base(needed, offsets, stack), len(offsets)), np.uint8)

    views = memory.keep("views", blank)
    present = _numbered(found.distinct, views, memory.array("views.known", 1, np.int64))
    view_of = np.append(present, 0)[found.of_state]
    choices = np.full(len(views) ** stack, mdp.width, np.int32)
    latest = memory.array("views.latest", len(view_of), np.int64)
    return PartialSight(choices, views, view_of, present, latest, stack, settings["noise"])


def _base(needed: int, offsets: Offsets, stack: int) -> int:
    """Room for the views, and for more that edits may bring."""
    most = int(MAX_STATES ** (1 / stack) + 1e-6)
    if needed >= most:
        raise RltuiError(
            f"stacking {stack} of this world's {needed:,} views gives over {MAX_STATES:,} states; lower stack"
        )
    wanted = 2 ** len(SIDES) if offsets == SIDES else max(2 * needed, min(1024, round(2 ** (16 / stack))))
    return min(most, wanted + 1)


def _numbered(distinct: Ints, views: Ints, known: Ints) -> Ints:
    """Each view's number. Old ones keep theirs, so that what was learned outlives an edit."""
    numbers = {views[number].tobytes(): number for number in range(1, known[0] + 1)}
    present = np.array([numbers.setdefault(view.tobytes(), len(numbers) + 1) for view in distinct])
    if len(numbers) >= len(views):
        raise RltuiError(
            f"this edit brings the run past the {len(views) - 1:,} views it has room for; "
            "set observe to state while editing"
        )
    views[present], known[0] = distinct, len(numbers)
    return present
