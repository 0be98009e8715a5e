"""QMDP (Littman, Cassandra & Kaelbling 1995): a Bayesian belief over states, weighing their exact Q*."""

from typing import Self

import numpy as np

from rltui.algorithms.base import AlgorithmSpec, Budget, Learner
from rltui.algorithms.parts.estimate import Estimate, Overlay, greedy_estimate
from rltui.algorithms.parts.explanation import Equation, Explanation
from rltui.algorithms.parts.names import Names
from rltui.algorithms.parts.observations import PartialObserver
from rltui.algorithms.parts.observer import Observer
from rltui.algorithms.parts.pomdp_observers import PomdpObserver
from rltui.algorithms.parts.records import GREEDY, Clock, Transition
from rltui.algorithms.parts.setup import Setup
from rltui.algorithms.parts.updates import BeliefStep, UpdateRecord
from rltui.algorithms.parts.values import Row
from rltui.arrays import Floats, Ints, Record, Rng, within
from rltui.exact.optimal import solution_of
from rltui.formatting import compact, counted, number
from rltui.jit import compiled
from rltui.worlds.mdp import Mdp
from rltui.worlds.pomdp_env import PomdpEnv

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
    """QMDP: takes the action with the best Σ b(s)·Q*(s,a). It is given the model, and learns nothing."""

    mdp: Mdp
    observer: Observer
    clock: Clock
    q: Floats
    states: Ints  # The first `size` are possible; there are none before an episode's first view.
    probs: Floats  # Of each of those.
    bayes: Record
    expected: Floats  # One row: each action's value under the belief that was last acted on.
    priors: Floats  # By state; zero between steps.
    candidates: Ints  # The states that have a prior.

    def start_episode(self) -> None:
        self.bayes["size"] = 0

    def act(self, state: int, rng: Rng) -> tuple[int, int]:
        return self.expected_q(state).argmax(rng.random()), GREEDY

    def expected_q(self, view: int) -> Row:
        mdp = self.mdp
        if self.bayes["size"] == 0:
            for index, start in enumerate(mdp.starts):
                earlier = mdp.start_cumulative[index - 1] if index else 0.0
                self.candidates[index], self.priors[start] = start, mdp.start_cumulative[index] - earlier
            self.condition_on(view, len(mdp.starts))
        for action in range(mdp.max_actions):
            self.expected[0, action] = 0.0
            for index in range(self.bayes["size"]):
                self.expected[0, action] += self.probs[index] * self.q[self.states[index], action]
        return Row(self.expected, 0, self.observer.n_actions[view])

    def learn(self, t: Transition, rng: Rng) -> float:
        if t.reason != GREEDY:
            self.expected_q(t.state)
        mdp = self.mdp
        count = 0
        self.bayes["size_before"] = self.bayes["size"]
        if not t.terminated:
            for index in range(self.bayes["size"]):
                for outcome in mdp.outcomes(self.states[index], t.action):
                    next_state = mdp.successor[outcome]
                    if self.priors[next_state] == 0:
                        self.candidates[count] = next_state
                        count += 1
                    self.priors[next_state] += max(self.probs[index] * mdp.probability[outcome], 1e-300)
            self.condition_on(t.next_state, count)
        return 0.0

    def condition_on(self, view: int, count: int) -> None:
        """Bayes' rule over the first `count` candidates, given the view and that the episode goes on."""
        bayes = self.bayes
        for attempt in range(2):
            size = 0
            evidence = 0.0
            best = 0.0
            for index in range(count):
                state = self.candidates[index]
                prior = self.priors[state]
                self.priors[state] = 0.0
                likelihood = 0.0 if self.mdp.terminal[state] else self.observer.likelihood(view, state)
                joint = prior * likelihood
                if joint > NEGLIGIBLE:
                    self.states[size] = state
                    self.probs[size] = joint
                    size = size + 1
                    evidence = evidence + joint
                if joint > best:
                    best = joint
                    bayes["likeliest"] = state
                    bayes["prior"] = prior
                    bayes["likelihood"] = likelihood
            bayes["size"] = size
            bayes["evidence"] = evidence
            bayes["lost"] = attempt
            if size or attempt:
                break
            count = len(self.priors)
            for state in range(count):
                self.candidates[state] = state
                self.priors[state] = 1 / count
        bayes["posterior"] = 0.0
        for index in range(size):
            self.probs[index] /= evidence
            bayes["posterior"] = max(bayes["posterior"], self.probs[index])

    def is_valid(self) -> bool:
        return within(self.states, len(self.q)) and within(self.bayes["size"], len(self.q) + 1)

    def has_memory(self) -> bool:
        return isinstance(self.observer, PartialObserver)

    def frozen(self) -> Learner:
        return self

    def estimate(self) -> Estimate:
        return greedy_estimate(self.q, self.mdp.n_actions, true_states=True)

    def explain(self, t: Transition, names: Names) -> Explanation:
        bayes = self.bayes
        actions = names.action_names(t.state)
        chosen = f"Σ b(s)·Q*(s,{actions[t.action]}) = {number(self.expected[0, t.action])}"
        lines: Explanation = [f"{chosen} over {counted(bayes['size_before'], 'state')}"]
        if not t.terminated:
            if bayes["lost"]:
                lines.append("that view was impossible: the belief starts over")
            lines.append(f"sees {names.state_name(t.next_state)}: {counted(bayes['size'], 'state')} possible")
            rule = "prior × P(view|s) / P(view)"
            terms = f"{number(bayes['prior'])} × {compact(bayes['likelihood'])} / {number(bayes['evidence'])}"
            lines.append(Equation("top b", bayes["posterior"], formula=rule, arithmetic=terms, column=5))
        width = max(map(len, actions))
        values = zip(actions, self.expected[0], strict=False)
        return [*lines, *(f"{name:{width}} {number(q)}" for name, q in values)]

    def latest_update(self, t: Transition, before: Self, names: Names) -> UpdateRecord:
        if not before.clock.episode_steps:
            before.start_episode()
        value = before.expected_q(t.state).at(t.action)  # At an episode's start, this forms the belief.
        size = before.bayes["size"]
        states = before.states[:size]
        return BeliefStep(
            states=states,
            belief=before.probs[:size],
            q=self.q[states, t.action],
            value=float(value),
            likeliest=int(self.bayes["likeliest"]),
            prior=float(self.bayes["prior"]),
            likelihood=float(self.bayes["likelihood"]),
            evidence=float(self.bayes["evidence"]),
            posterior=float(self.bayes["posterior"]),
        )

    def has_td_error(self) -> bool:
        return False

    def overlay(self, t: Transition) -> Overlay | None:
        size = self.bayes["size"]
        if t.terminated or t.truncated or not size:
            return None
        strengths = self.probs[:size] / self.probs[:size].max()
        return Overlay(
            "belief", dict(zip(self.states[:size].tolist(), strengths.tolist(), strict=True)), True
        )


@compiled
class PomdpQmdp(Learner):
    """QMDP in a POMDP, whose environment keeps the belief."""

    env: PomdpEnv
    q: Floats
    expected: Floats  # One row, as room to work in.

    def act(self, state: int, rng: Rng) -> tuple[int, int]:
        belief = self.env.belief
        n_actions = self.q.shape[1]
        for action in range(n_actions):
            self.expected[0, action] = 0.0
            for hidden in range(len(belief)):
                self.expected[0, action] += belief[hidden] * self.q[hidden, action]
        return Row(self.expected, 0, n_actions).argmax(rng.random()), GREEDY

    def learn(self, t: Transition, rng: Rng) -> float:
        return 0.0

    def has_memory(self) -> bool:
        return True

    def has_td_error(self) -> bool:
        return False

    def frozen(self) -> Learner:
        return self

    def estimate(self) -> Estimate:
        return greedy_estimate(self.q, self.env.n_actions, true_states=True)

    def explain(self, t: Transition, names: Names) -> Explanation:
        values = zip(names.action_names(t.state), self.env.before @ self.q, strict=True)
        return ["Σ b(s)·Q*(s,a): " + ", ".join(f"{name} {number(q)}" for name, q in values)]

    def latest_update(self, t: Transition, before: Self, names: Names) -> UpdateRecord:
        env = self.env
        states = np.flatnonzero(env.before)
        joint = env.likelihood * env.prior
        likeliest = int(joint.argmax())
        return BeliefStep(
            states=states,
            belief=env.before[states],
            q=self.q[states, t.action],
            value=float(env.before @ self.q[:, t.action]),
            likeliest=likeliest,
            prior=float(env.prior[likeliest]),
            likelihood=float(env.likelihood[likeliest]),
            evidence=float(env.evidence[0]),
            posterior=float(joint[likeliest] / env.evidence[0]),
        )


def _build(setup: Setup) -> Learner:
    mdp = setup.mdp
    q = np.where(mdp.available, solution_of(setup.world, int(setup.clock.steps)).q, 0.0)
    if isinstance(setup.observer, PomdpObserver):
        return PomdpQmdp(setup.observer.env, q, np.zeros((1, mdp.max_actions)))
    count = len(setup.mdp.n_actions)
    return Qmdp(
        mdp=mdp,
        observer=setup.observer,
        clock=setup.clock,
        q=q,
        states=setup.state.array("belief.states", count, np.int64),
        probs=setup.state.array("belief", count),
        bayes=setup.state.record("belief.bayes", BAYES),
        expected=setup.state.array("belief.values", (1, mdp.max_actions)),
        priors=np.zeros(count),
        candidates=np.zeros(count, np.int64),
    )


QMDP = AlgorithmSpec(
    name="qmdp",
    title="QMDP",
    family="Belief",
    rule="a = argmax Σ b(s)·Q*(s,a), with b updated by Bayes' rule",
    purpose="Knows the world but not where it is: open tiger, or set observe to walls.",
    source="Littman, Cassandra & Kaelbling 1995",
    settings=("observe", "radius", "noise", "seed"),
    build=_build,
    budget=Budget(0, 10_000, 10_000),
)
