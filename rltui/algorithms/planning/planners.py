"""Value iteration, policy evaluation and policy iteration."""

from functools import reduce

import numpy as np

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.estimate import Estimate
from rltui.algorithms.method import Planner
from rltui.algorithms.planning.bellman import backup_lines
from rltui.algorithms.planning.progress import CONVERGED, GOING_ON, STALL, STALLED, stalled_sweeps
from rltui.algorithms.planning.sweeper import Sweeper, differs, sweeper_fields
from rltui.algorithms.wording import Names
from rltui.arrays import Floats, Record, evenly, unsigned
from rltui.jit import compiled

_TIE = 1e-13  # Action values this close, as a share of their size, differ only by rounding.
_FUTILE = 20  # Sweeps without progress after which policy iteration stops evaluating, at gamma 1.
_BEST = "max Σ p·(r + γ·V(s′))"
_MEAN = "Σ π·Σ p·(r + γ·V(s′))"


@compiled
class ValueIteration(Sweeper):
    @classmethod
    def build(cls, setup: Setup) -> Planner:
        return cls(*sweeper_fields(setup))

    def back_up(self, state: int) -> float:
        self.values[state] = new = self.look_ahead(state).highest()
        return new

    def estimate(self) -> Estimate:
        q = self._action_values()
        best = reduce(np.fmax, q.T)
        return Estimate(self.values.copy(), evenly(q >= (best - _TIE * abs(best))[:, None]), q)

    def explain(self, step: Record, names: Names) -> list[str]:
        return backup_lines(self, int(step["state"]), names, f"V ← {_BEST}", None)


@compiled
class PolicyEvaluation(Sweeper):
    policy: Floats

    @classmethod
    def build(cls, setup: Setup) -> Planner:
        return cls(*sweeper_fields(setup), setup.policy)  # type: ignore[call-arg]

    def back_up(self, state: int) -> float:
        return self.evaluate_state(state)

    def evaluate_state(self, state: int) -> float:
        new = 0.0
        for action in range(self.mdp.choices[state]):
            chance = self.policy[state, unsigned(action)]
            if chance > 0:
                self.backed[0, unsigned(action)] = worth = self.action_worth(state, action)
                new += chance * worth
        self.values[state] = new
        return new

    def estimate(self) -> Estimate:
        return Estimate(self.values.copy(), self.policy.copy(), self._action_values())

    def explain(self, step: Record, names: Names) -> list[str]:
        return backup_lines(self, int(step["state"]), names, f"V ← {_MEAN}", self.policy[step["state"]])

    def _bellman(self, q: Floats) -> Floats:
        mean: Floats = np.nansum(self.policy * q, axis=1)
        return mean


@compiled
class PolicyIteration(PolicyEvaluation):
    eval_sweeps: int
    round_stall: Record
    previous: Floats  # The policy of the latest state improved, as it was before.

    @classmethod
    def build(cls, setup: Setup) -> Planner:
        memory = setup.memory
        policy = memory.array("policy", (len(setup.mdp.terminal), setup.mdp.width))
        if differs(setup, "first policy", setup.policy):
            policy[:] = setup.policy
        own = memory.record("round stall", STALL), memory.array("previous", setup.mdp.width)
        return cls(*sweeper_fields(setup), policy, setup.settings["eval_sweeps"], *own)  # type: ignore[call-arg]

    def back_up(self, state: int) -> float:
        progress = self.progress
        progress["improved"] = progress["improving"]
        if not progress["improving"]:
            return self.evaluate_state(state)
        q = self.look_ahead(state)
        best = q.highest()
        good_enough, ties, switched = best - _TIE * abs(best), 0, False
        for action in range(q.size):
            ties += q.at(action) >= good_enough
        for action in range(q.size):
            self.previous[action] = self.policy[state, action]
            self.policy[state, action] = (q.at(action) >= good_enough) / ties
            switched |= self.previous[action] != self.policy[state, action]
        progress["switches"] += switched
        return best

    def end_sweep(self) -> int:
        progress = self.progress
        if progress["improving"]:
            progress["improving"], progress["sweeps"] = False, 0
            progress["rounds"] += 1
            # The values are judged, not the actions, between which rounding could swap ties for ever.
            return CONVERGED if self.close_enough(1.0) else STALLED if progress["hopeless"] else GOING_ON
        if progress["sweeps"] == 0:
            self.round_stall["lowest"] = 0.0
        progress["sweeps"] += 1
        done = self.close_enough(self.gamma)
        futile = self.gamma == 1 and stalled_sweeps(self.round_stall, progress["total"], 1) >= _FUTILE
        if done or futile or 0 < self.eval_sweeps <= progress["sweeps"]:
            progress["improving"], progress["switches"] = True, 0
            progress["hopeless"] = not done and self.out_of_patience(min(progress["sweeps"], _FUTILE))
        return GOING_ON

    def explain(self, step: Record, names: Names) -> list[str]:
        progress, state = self.progress, int(step["state"])
        round_ = progress["rounds"] + 1 - (progress["improved"] and step["terminated"])
        if not progress["improved"]:
            lines = backup_lines(self, state, names, f"evaluate π{round_}: {_MEAN}", self.policy[state])
            return [
                line.replace("error ≤", f"off Vπ{round_} by ≤").replace("last sweep: ", "") for line in lines
            ]
        actions = names.action_names(state)
        old, new = (
            "/".join(name for name, chance in zip(actions, row, strict=False) if chance > 0)
            for row in (self.previous, self.policy[state])
        )
        result = f"π: stays {new}" if old == new else f"π: {old} → {new}"
        lines = backup_lines(self, state, names, f"improve π{round_}: {_BEST}", None, result)
        if progress["current"] and not step["terminated"]:
            lines[3] = f"states changed so far: {progress['switches']:,}"
        return lines

    def _bellman(self, q: Floats) -> Floats:
        return Sweeper._bellman(self, q)
