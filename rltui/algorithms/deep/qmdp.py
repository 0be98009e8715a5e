"""QMDP (Littman, Cassandra & Kaelbling 1995): a Bayesian belief over states, weighing their exact Q*."""

import numpy as np

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.estimate import Estimate, Overlay, greedy_estimate
from rltui.algorithms.method import Learner
from rltui.algorithms.records import GREEDY
from rltui.algorithms.row import Row
from rltui.algorithms.senses import PartialSight, Senses
from rltui.algorithms.wording import Names, given, number
from rltui.arrays import Floats, Ints, Record, Rng, within
from rltui.jit import compiled
from rltui.worlds.mdp import Mdp

# For the likeliest state after the latest step: posterior = prior × likelihood / evidence.
BAYES = np.dtype(
    [
        *((name, "i8") for name in ("size", "size_before", "likeliest")),
        *((name, "f8") for name in ("prior", "likelihood", "evidence", "posterior")),
        ("lost", "?"),  # What was seen could not happen, after an edit, so the belief began afresh.
    ]
)
NEGLIGIBLE = 1e-100  # Dropped, since numbers near underflow are slow.


@compiled
class Qmdp(Learner):
    mdp: Mdp
    senses: Senses
    q: Floats
    states: Ints  # The first `size` are possible; there are none before an episode's first view.
    chances: Floats  # Of each of those.
    bayes: Record
    expected: Floats  # One row: each action's value under the belief that was last acted on.
    priors: Floats  # By state; zero between steps.
    candidates: Ints  # The states that have a prior.

    @classmethod
    def build(cls, setup: Setup) -> Learner:
        mdp, memory, count = setup.mdp, setup.memory, len(setup.mdp.choices)
        q = np.where(mdp.available, setup.optimal_q(), 0.0)
        belief = memory.array("belief.states", count, np.int64), memory.array("belief", count)
        latest = memory.record("belief.bayes", BAYES), memory.array("belief.values", (1, mdp.width))
        return cls(mdp, setup.senses, q, *belief, *latest, np.zeros(count), np.zeros(count, np.int64))

    def begin(self) -> None:
        self.bayes["size"] = 0

    def act(self, state: int, rng: Rng) -> tuple[int, int]:
        return self.weigh_actions(state).pick_greedy(rng.random()), GREEDY

    def weigh_actions(self, view: int) -> Row:
        mdp = self.mdp
        if self.bayes["size"] == 0:
            for index, start in enumerate(mdp.starts):
                earlier = mdp.start_cumulative[index - 1] if index else 0.0
                self.candidates[index], self.priors[start] = start, mdp.start_cumulative[index] - earlier
            self.condition_on(view, len(mdp.starts))
        for action in range(mdp.width):
            self.expected[0, action] = 0.0
            for index in range(self.bayes["size"]):
                self.expected[0, action] += self.chances[index] * self.q[self.states[index], action]
        return Row(self.expected, 0, self.senses.choices[view])

    def learn(self, step: Record, rng: Rng) -> float:
        if step["reason"] != GREEDY:
            self.weigh_actions(step["state"])
        mdp, count = self.mdp, 0
        self.bayes["size_before"] = self.bayes["size"]
        if not step["terminated"]:
            for index in range(self.bayes["size"]):
                for outcome in mdp.outcomes(self.states[index], step["action"]):
                    arrival = mdp.successor[outcome]
                    if self.priors[arrival] == 0:
                        self.candidates[count] = arrival
                        count += 1
                    self.priors[arrival] += max(self.chances[index] * mdp.probability[outcome], 1e-300)
            self.condition_on(step["after"], count)
        return 0.0

    def condition_on(self, view: int, count: int) -> None:
        """Bayes' rule over the first `count` candidates, given the view and that the episode goes on."""
        bayes = self.bayes
        for attempt in range(2):
            size, evidence, best = 0, 0.0, 0.0
            for index in range(count):
                state = self.candidates[index]
                prior, self.priors[state] = self.priors[state], 0.0
                likelihood = 0.0 if self.mdp.terminal[state] else self.senses.likelihood(view, state)
                joint = prior * likelihood
                if joint > NEGLIGIBLE:
                    self.states[size], self.chances[size] = state, joint
                    size, evidence = size + 1, evidence + joint
                if joint > best:
                    best, bayes["likeliest"], bayes["prior"], bayes["likelihood"] = (
                        joint,
                        state,
                        prior,
                        likelihood,
                    )
            bayes["size"], bayes["evidence"], bayes["lost"] = size, evidence, attempt
            if size or attempt:
                break
            count = len(self.priors)
            for state in range(count):
                self.candidates[state], self.priors[state] = state, 1 / count
        bayes["posterior"] = 0.0
        for index in range(size):
            self.chances[index] /= evidence
            bayes["posterior"] = max(bayes["posterior"], self.chances[index])

    def intact(self) -> bool:
        return within(self.states, len(self.q)) and within(self.bayes["size"], len(self.q) + 1)

    def remembers(self) -> bool:
        return isinstance(self.senses, PartialSight)

    def frozen(self) -> Learner:
        return self

    def estimate(self) -> Estimate:
        return greedy_estimate(self.q, self.mdp.choices, true_states=True)

    def explain(self, step: Record, names: Names) -> list[str]:
        bayes, actions = self.bayes, names.action_names(step["state"])
        chosen = f"Σ b(s)·Q*(s,{actions[step['action']]}) = {number(self.expected[0, step['action']])}"
        lines = [f"{chosen} over {_states(bayes['size_before'])}"]
        if not step["terminated"]:
            product = f"{number(bayes['prior'])} × {given(bayes['likelihood'])} / {number(bayes['evidence'])}"
            lines += [
                *(["that view was impossible: the belief starts over"] if bayes["lost"] else []),
                f"sees {names.state_name(step['after'])}: {_states(bayes['size'])} possible",
                "top b = prior × P(view|s) / P(view)",
                f"      = {product} = {number(bayes['posterior'])}",
            ]
        width = max(map(len, actions))
        return lines + [
            f"{name:{width}} {number(q)}" for name, q in zip(actions, self.expected[0], strict=False)
        ]

    def overlay(self, step: Record) -> Overlay | None:
        size = self.bayes["size"]
        if step["terminated"] or step["truncated"] or not size:
            return None
        strengths = self.chances[:size] / self.chances[:size].max()
        return Overlay(
            "belief", dict(zip(self.states[:size].tolist(), strengths.tolist(), strict=True)), True
        )


def _states(count: int) -> str:
    return "1 state" if count == 1 else f"{count:,} states"
