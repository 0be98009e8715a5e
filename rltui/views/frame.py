"""A run at one moment, and the `StateMap` of each of its views."""

from dataclasses import dataclass, replace
from enum import StrEnum, auto
from typing import Any

import numpy as np

from rltui.algorithms.parts.estimate import Estimate
from rltui.arrays import Bools, Floats, Ints
from rltui.evaluation.reference.exact import ExactReference
from rltui.views.layouts import Layout, ListLayout, PlaneLayout, layout_of
from rltui.views.state_map import VALUE, Quantity, StateMap
from rltui.worlds.world import World


class View(StrEnum):
    """What can be shown of a run's states."""

    VALUES = auto()
    Q = auto()
    ACTION = auto()
    SPREAD = auto()
    VISITS = auto()
    ERROR = auto()
    EXACT = auto()
    # These two are no state maps.
    RENDERING = auto()
    TABLE = auto()


@dataclass(frozen=True)
class Frame:
    """What a run has at one moment. Its arrays have an entry for each place of its layout."""

    layout: Layout
    estimate: Estimate
    label: str = ""
    is_planner: bool = False
    visits: Ints | None = None
    unvisited: Bools | None = None  # Places whose values come from no experience, and get no colour.
    spread: Floats | None = None  # How much of the latest update each place got, from 0 to 1.
    exact: ExactReference | None = None  # None while it is being solved, or if there is none.
    wrong: Bools | None = None
    approximate: Estimate | None = None
    here: Estimate | None = None  # On a plane: one row, for where the agent is.
    keys: Any = None  # On a plane: an array of the keys of its points' states.

    @property
    def state_keys(self) -> Any:
        """An array with the key of the state at each place."""
        return np.arange(len(self.estimate.values)) if self.keys is None else self.keys

    def views(self) -> dict[View, str]:
        """The views that it has, in order, with their titles."""
        views = {View.VALUES: "Values and policy"}
        if self.layout.splits_actions and self.estimate.probabilities is not None:
            views[View.Q] = "Action probabilities"
        elif self.layout.splits_actions and self.estimate.q is not None:
            views[View.Q] = "All Q-values"
        if self.estimate.means is not None:
            views[View.ACTION] = "Mean action"
        if self.spread is not None:
            views[View.SPREAD] = "Spread of this update"
        if self.visits is not None and not self.is_planner:
            views[View.VISITS] = "Visits"
        if self.approximate:
            views |= {View.ERROR: "Approximate error", View.EXACT: "Approximate solution"}
        elif self.layout.world.model():
            answer = self.exact.label if self.exact else "the exact values"
            solution = "Solution" if self.layout.world.estimated else "Exact solution"
            views |= {View.ERROR: f"Error against {answer}", View.EXACT: f"{solution}: {answer}"}
        return views

    def state_map(self, view: View = View.VALUES) -> StateMap:
        """A view whose numbers are not yet known is the bare world."""
        bare = StateMap(self.layout, label=self.label)
        match view:
            case View.ACTION:
                return self._values(bare, by_action=False).of_mean_action()
            case View.SPREAD:
                return self._spread(bare)
            case View.VISITS:
                return replace(
                    bare, values=self.visits, quantity=Quantity("visits", counts=self.layout.log_counts)
                )
            case View.ERROR:
                return self._error(bare)
            case View.EXACT:
                return self._answer(bare)
        return self._values(bare, by_action=view is View.Q)

    def _values(self, bare: StateMap, by_action: bool) -> StateMap:
        estimate = self.estimate
        is_probability = estimate.probabilities is not None
        q = estimate.probabilities if is_probability else estimate.q
        return replace(
            bare,
            values=estimate.values,
            unvisited=self.unvisited,
            quantity=Quantity("probability", limits=(0.0, 1.0)) if is_probability and by_action else VALUE,
            policy=estimate.policy,
            means=estimate.means,
            exact=self.exact.values if self.exact and self.layout.shows_exact else None,
            q=q if by_action else None,
            q_is_probability=is_probability,
            by_action=by_action,
        )

    def _spread(self, bare: StateMap) -> StateMap:
        # A plane's points only sample the update, so they need not reach either end of the scale.
        limits = (0.0, 1.0) if isinstance(self.layout, PlaneLayout) else None
        return replace(bare, values=self.spread, quantity=Quantity("share of the update", limits=limits))

    def _error(self, bare: StateMap) -> StateMap:
        if self.approximate:
            errors = self.estimate.values - self.approximate.values
            name = "V − approximate V*"
        elif self.exact:
            errors = self.exact.error_map(self.estimate)
            name = "error"
        else:
            return bare
        quantity = Quantity(name, signed=True)
        return replace(bare, values=errors, quantity=quantity, policy=self.estimate.policy, wrong=self.wrong)

    def _answer(self, bare: StateMap) -> StateMap:
        bare = replace(bare, is_reference=True)
        if best := self.approximate:
            return replace(bare, values=best.values, quantity=Quantity("approximate V*"), policy=best.policy)
        if self.exact:
            solution = self.exact.solution
            return replace(bare, values=self.exact.values, policy=solution.best, q=solution.q)
        return bare


def frame_of_estimate(world: World, step: int, estimate: Estimate, label: str = "") -> Frame:
    """For a finite world, as it is after `step` steps."""
    return Frame(layout_of(world.fixed_at(step)), estimate, label)


def listing_visited(layout: Layout, visits: Ints, agent: int = -1) -> Layout:
    """Without a model, a list shows only the states that have been met."""
    if not isinstance(layout, ListLayout) or layout.world.model():
        return layout
    return replace(layout, listed=np.union1d(np.flatnonzero(visits), [max(agent, 0)]))
