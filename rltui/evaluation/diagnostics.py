"""Why a run falls short, and what to change. Each cause is named only on evidence from the run."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import ROUND_CEILING, Context
from functools import cached_property
from typing import Any

import numpy as np

from rltui.algorithms.base import FEATURE_SETTINGS
from rltui.algorithms.parts.bins import BinObserver
from rltui.algorithms.parts.estimate import Estimate
from rltui.algorithms.qmdp import PomdpQmdp
from rltui.arrays import evenly
from rltui.evaluation.policy_tests import action_count, rollout_budget, step_budget
from rltui.evaluation.reference import exact_reference_of
from rltui.evaluation.reference.base import GreedyValue
from rltui.evaluation.reference.exact import TOLERATED, ExactReference
from rltui.evaluation.shortfall import Shortfall, shortfall_of
from rltui.exact.evaluation import start_value
from rltui.exact.reach import likeliest_path, loop_state, reachable
from rltui.formatting import counted
from rltui.run.engine import Engine
from rltui.run.playback import Recorded
from rltui.run.run import divergence_advice
from rltui.settings.algorithms import SETTINGS
from rltui.solvers.graph import Graph
from rltui.worlds.ring import MAX_EPISODE_STEPS
from rltui.worlds.spaces import MAX_TILED, ContinuousStates
from rltui.worlds.world import gamma_for

FAIR_TRIES = 300  # Steps for each state and action before it is fair to expect results.
_LARGE_ALPHA = 0.3
_OFTEN = 0.25  # A share of the steps.
_MAX_COMPARED = 200  # States of the best path whose features are compared.
_TABLE = dict.fromkeys(FEATURE_SETTINGS)  # The options that put a table in place of features.


@dataclass(frozen=True)
class Diagnosis:
    problem: str
    advice: str
    options: Mapping[str, object] = field(default_factory=dict)  # The advice, as options of `train`.


def diagnose(
    engine: Engine, estimate: Estimate, greedy: GreedyValue | None, finished: bool
) -> list[Diagnosis]:
    """The gravest first. Unless the run is `finished`, it is given time before it is found wanting.

    Without `greedy`, nothing is said that needs the exact answer.
    """
    if isinstance(engine.source, Recorded):  # It has no settings to advise on, and findings of its own.
        return []
    case = _Case(engine, estimate)
    if found := _diverging(case):
        return [found]
    if not engine.model:
        beyond = _beyond_bounds(case)
        if not (finished and greedy):
            return list(filter(None, [beyond]))
        return list(filter(None, [beyond, _never_ended(case, greedy) or _poor_return(engine, greedy)]))
    if not case.reference.comparable:
        return list(filter(None, [_hidden_state(case, greedy) if finished and greedy else None]))
    if found := _unreachable_goal(case) or _stalled(case):
        return [found]
    if engine.algorithm_spec.is_prediction or greedy is None:
        return list(filter(None, [_always_truncated(case)]))
    if case.reference.hides_the_goal:
        return [_hidden_goal(case)]
    finished = finished or case.steps >= step_budget(engine)
    if not finished and (engine.algorithm_spec.plans or case.steps < FAIR_TRIES * action_count(engine)):
        return list(filter(None, [_always_truncated(case)]))
    if not case.reference.falls_short(engine, estimate, greedy.value):
        return list(filter(None, [_large_step(case)]))  # The policy may be right only for the moment.
    for cause in _CAUSES:
        if (found := cause(case)) and (finished or cause not in (_too_few_steps, _within_budget)):
            return [replace(found, problem=f"{case.symptom(greedy)} {found.problem}".strip())]
        if found:
            return []
    advice = "No cause shows in this run. `rltui why` shows where it parts from the best policy."
    return [Diagnosis(case.symptom(greedy), advice)]


@dataclass
class _Case:
    """A run, and what its causes need to know of it."""

    engine: Engine
    estimate: Estimate

    @cached_property
    def reference(self) -> ExactReference:
        return exact_reference_of(self.engine)

    @property
    def steps(self) -> int:
        """Since the world last changed."""
        return self.engine.steps - self.reference.stage

    @cached_property
    def settings(self) -> dict[str, Any]:
        return self.engine.algorithm_spec.active_settings(self.engine.settings)

    @cached_property
    def best_path(self) -> list[int]:
        """The likeliest states of the best policy, from where the greedy one loses most."""
        mdp = self.engine.mdp
        solution = self.reference.optimal.solution
        with np.errstate(invalid="ignore"):
            losses = np.where(self.estimate.policy > 0, solution.values[:, None] - solution.q, 0).max(1)
        met = reachable(mdp, self.estimate.policy) & ~mdp.terminal
        start = int(np.argmax(np.where(met, np.nan_to_num(losses), -1)))
        path = likeliest_path(mdp, start, lambda state: int(solution.best[state].argmax()), solution.values)
        return [state for state in dict.fromkeys(path) if not mdp.terminal[state]]

    def name(self, state: int) -> str:
        return self.engine.world.state_name(state)

    def symptom(self, greedy: GreedyValue) -> str:
        engine = self.engine
        best = self.reference.attainable_value
        at_least = "at least " if self.reference.optimal_value is None else ""
        if engine.memoryless and self.reference.best_ends:  # With a memory, the arrows are not the policy.
            state = loop_state(engine.mdp, self.estimate.policy)
            if state is not None:
                return f"The greedy policy loops at {self.name(state)}."
        return f"The greedy policy is worth {greedy.value:.3g}, and the best {at_least}{best:.3g}."


def _diverging(case: _Case) -> Diagnosis | None:
    engine = case.engine
    values = case.estimate.values
    ceiling = engine.world.value_ceiling(engine.steps) + 100 * abs(case.settings.get("initial_value", 0))
    size = max(values.max(), -values.min())
    if engine.algorithm_spec.plans or size <= ceiling:
        return None
    problem = f"The values diverge: they have reached {size:.3g}, far beyond any possible return."
    return Diagnosis(problem, divergence_advice(engine.settings))


def _unreachable_goal(case: _Case) -> Diagnosis | None:
    goals = case.engine.world.goals(case.reference.stage)
    if goals.any() and not (goals & case.reference.reachable).any():
        return Diagnosis("The goal cannot be reached from the start.", "Open a way to it, or move the start.")
    return None


def _stalled(case: _Case) -> Diagnosis | None:
    if not case.engine.algorithm.stalled():
        return None
    return Diagnosis(
        "The values do not converge, as some loop never ends.", "Set gamma below 1.", {"gamma": 0.9}
    )


def _hidden_goal(case: _Case) -> Diagnosis:
    mdp = case.engine.mdp
    distance = (
        Graph(mdp.max_actions, mdp.indptr, mdp.successor).reach(mdp.terminal).distance[mdp.starts].max()
    )
    gamma = gamma_for(max(distance, 1))
    problem = (
        f"Gamma {case.engine.world.gamma:g} hides the goal: from the start, no move is measurably better."
    )
    return Diagnosis(problem, f"Set gamma to {gamma:g}.", {"gamma": gamma})


def _always_truncated(case: _Case) -> Diagnosis | None:
    engine = case.engine
    limit = case.engine.world.step_limit
    if engine.agent is None or engine.episodes < 10 or engine.clock.terminations:
        return None
    if not (case.reference.reachable & engine.mdp.terminal).any():
        return None
    if engine.algorithm_spec.is_prediction:
        return Diagnosis(
            "Every episode has hit the time limit.", "Raise max-steps, or choose a policy that ends."
        )
    if limit >= 10 * case.reference.reachable.sum():  # There is room enough, so the limit is not the cause.
        return None
    longer = max(100 * limit, 10_000)
    return Diagnosis(
        "Every episode has hit the time limit.", f"Raise max-steps to {longer:,}.", {"max_steps": longer}
    )


def _planner(case: _Case) -> Diagnosis | None:
    if not case.engine.algorithm_spec.plans:
        return None
    last = case.engine.last_step
    if last is None or not last.converged:
        return Diagnosis(
            "The sweeps have not converged yet.", "Give no limit.", {"episodes": None, "steps": None}
        )
    return Diagnosis(
        "The sweeps stopped while the values were still changing.", "Set theta to 0.", {"theta": 0}
    )


def _large_step(case: _Case) -> Diagnosis | None:
    return _noisy_values(case) if case.settings.get("alpha", 0) >= _LARGE_ALPHA else None


def _noisy_values(case: _Case) -> Diagnosis | None:
    """Where TD errors of both signs move a value by more than its action's lead over the next best."""
    engine = case.engine
    alpha = case.settings.get("alpha", 0)
    if (
        case.settings.get("step_size") != "constant"
        or case.estimate.q is None
        or case.reference.why_no_verdict
    ):
        return None
    solution = case.reference.optimal.solution
    recent = engine.recent.latest(1024)
    pairs = recent["env_state"] * engine.mdp.max_actions + recent["action"]
    least = 0.02 * abs(solution.start_value)  # A smaller lead costs too little to matter.
    for pair in np.flatnonzero(np.bincount(pairs) >= 8).tolist():
        state = pair // engine.mdp.max_actions
        errors = recent["td_error"][pairs == pair]
        noise = errors.std() * math.sqrt(alpha / 2)
        leads = solution.values[state] - solution.q[state]
        lead = leads[leads > least].min(initial=np.inf)
        if abs(errors.mean()) < errors.std() / 2 and noise > lead / 2:
            problem = (
                f"A constant step size of {alpha:g} keeps the values noisy: at {case.name(state)} they swing "
                f"by about {noise:.2g}, and the best action leads by {lead:.2g}."
            )
            return Diagnosis(problem, f"Lower alpha to {alpha / 10:g}.", {"alpha": alpha / 10})
    return None


def _too_few_steps(case: _Case) -> Diagnosis | None:
    return _within_budget(case) if case.steps < FAIR_TRIES * action_count(case.engine) else None


def _within_budget(case: _Case) -> Diagnosis | None:
    if case.steps >= (budget := step_budget(case.engine)):
        return None
    advice = f"Train longer: with no limit, it goes on until it stops improving, for up to {budget:,} steps."
    return Diagnosis(
        f"It has had only {counted(case.steps, 'step')}.", advice, {"episodes": None, "steps": None}
    )


def _offline(case: _Case) -> Diagnosis | None:
    if case.engine.agent is not None:
        return None
    logged = case.engine.transitions
    best = case.reference.optimal.solution.best
    known = np.unique(logged["state"][best[logged["state"], logged["action"]]])
    missing = [state for state in case.best_path if state not in known]
    if not missing:
        return None
    problem = f"The file never takes a best action at {case.name(missing[0])}."
    return Diagnosis(problem, "Record more steps, with more exploration.")


def _partial_observation(case: _Case) -> Diagnosis | None:
    observer = case.engine.observer
    best = case.reference.optimal.solution.best
    for state in case.best_path:
        alike = observer.alike(state)
        for other in [] if alike is None else np.flatnonzero(alike & ~(best & best[state]).any(1)).tolist():
            problem = f"{case.name(state)} and {case.name(other)} look alike, and need different actions."
            options = {"observe": None, "stack": None, "noise": None, "radius": None}
            return Diagnosis(problem, "Give it more memory, or set observe to state.", options)
    return None


def _hidden_state(case: _Case, greedy: GreedyValue) -> Diagnosis | None:
    """Where an agent in a POMDP falls short of what one with a belief is known to earn."""
    engine = case.engine
    if not (
        engine.world.observation_names and case.reference.falls_short(engine, case.estimate, greedy.value)
    ):
        return None
    if isinstance(engine.algorithm, PomdpQmdp):
        found = Diagnosis(
            "QMDP assumes that it will see the state after one step, so it gives no value to information.",
            "Use q-learning with observe belief.",
            {"algo": "q-learning", "observe": "belief"},
        )
    elif case.settings["observe"] == "observation" and not engine.algorithm.has_memory():
        found = Diagnosis(
            "It knows only its latest observations.",
            "Set observe to belief.",
            {"observe": "belief", "stack": None},
        )
    else:
        found = _within_budget(case) or Diagnosis("", "No cause shows in this run. Try another algorithm.")
    return replace(found, problem=f"{case.symptom(greedy)} {found.problem}".strip())


def _never_ended(case: _Case, greedy: GreedyValue) -> Diagnosis | None:
    """Only where a threshold shows that lasting to the time limit is a failure, and not the aim."""
    engine = case.engine
    solved = case.engine.world.solved_return
    if (
        solved is None
        or engine.episodes < 20
        or engine.clock.terminations
        or (greedy.undiscounted or 0) >= solved
    ):
        return None
    longer = min(10 * engine.world.step_limit, MAX_EPISODE_STEPS)
    return Diagnosis(
        "Every episode has hit the time limit, so the agent has never seen one end.",
        f"Raise max-steps to {longer:,}.",
        {"max_steps": longer},
    )


def _poor_return(engine: Engine, greedy: GreedyValue) -> Diagnosis | None:
    """Where the greedy policy is no better than random play, or misses the world's threshold."""
    shortfall = shortfall_of(engine, greedy)
    if shortfall is None:
        return None
    found = _cause_of_poor_return(engine, shortfall)
    return replace(found, problem=f"{shortfall.symptom} {found.problem}".strip())


def _cause_of_poor_return(engine: Engine, shortfall: Shortfall) -> Diagnosis:
    world = engine.world
    numbers = len(world.states.box.names) if isinstance(world.states, ContinuousStates) else 0
    has_network = "hidden" in engine.settings
    if world.hides_state:
        problem = "What the environment does depends on more than its observation."
        return Diagnosis(problem, "Add what is missing to the observation, or set stack to 2.", {"stack": 2})
    if shortfall.pays_the_same and engine.episodes >= 10 and not engine.clock.terminations:
        problem = "No episode has ended before the time limit, so nothing shows which actions are better."
        if has_network and 0 < numbers <= MAX_TILED and shortfall.random_return < 0:
            advice = "Use sarsa-lambda, whose optimistic values make it explore."
            return Diagnosis(problem, advice, {"algo": "sarsa-lambda"})
        return Diagnosis(problem, "Pay a reward for progress, or start some episodes nearer the goal.")

    budget = rollout_budget(engine)
    if 2 * engine.steps < budget:
        advice = (
            f"Train longer: with no limit, it goes on until it stops improving, for up to {budget:,} steps."
        )
        problem = f"It has had only {counted(engine.steps, 'step')}."
        return Diagnosis(problem, advice, {"episodes": None, "steps": None})
    if numbers > MAX_TILED and not has_network:
        problem = f"Tiles and bins are too coarse for an observation of {numbers:,} numbers."
        return Diagnosis(problem, "Use ppo, which has a network.", {"algo": "ppo"})
    if shortfall.beats_random:
        return Diagnosis("", f"Train for {3 * engine.steps:,} steps.", {"steps": 3 * engine.steps})
    cure = "Try another algorithm." if world.compiled else "`rltui check` looks for faults in an environment."
    return Diagnosis("", f"No cause shows in this run. {cure}")


def _beyond_bounds(case: _Case) -> Diagnosis | None:
    """Where inputs that need bounds have only guessed ones, and the agent has gone beyond them."""
    engine = case.engine
    states = engine.world.states
    if not (isinstance(states, ContinuousStates) and states.unbounded):
        return None
    space = states.box
    clips = isinstance(engine.observer, BinObserver) or case.settings["inputs"] in ("fourier", "polynomial")
    steps = engine.recent.latest(engine.steps_kept)
    if not (clips and len(steps)):
        return None
    observations = engine.env.keys_of(steps["next_env_state"])
    shares = ((observations < space.low) | (observations > space.high)).mean(0)
    worst = int(shares.argmax())
    if shares[worst] < _OFTEN:
        return None
    problem = (
        f"In {shares[worst]:.0%} of the latest steps {space.names[worst]} is outside {space.low[worst]:.3g} "
        f"to {space.high[worst]:.3g}, the bounds that were guessed for it, and these inputs see no further."
    )
    return Diagnosis(problem, "Declare its bounds in the environment's observation_space.")


def _same_features(case: _Case) -> Diagnosis | None:
    engine = case.engine
    best = case.reference.optimal.solution.best
    path = np.array(case.best_path[:_MAX_COMPARED])
    for state in path.tolist():
        if (same := engine.algorithm.same_features(state)) is None:
            return None
        others = path[same[path] & ~(best[path] & best[state]).any(1)]
        if len(others):
            pair = f"{case.name(state)} and {case.name(others[0])}"
            problem = f"The states {pair} have the same features, and need different actions."
            if (sampled := case.estimate.probabilities) is not None:
                worth = start_value(engine.mdp, engine.world.gamma, sampled)
                problem += f" With its actions drawn at their probabilities, the policy is worth {worth:.4g}."
            return Diagnosis(problem, "Use finer features, or set inputs to one-hot.", _TABLE)
    return None


def _shared_weights(case: _Case) -> Diagnosis | None:
    if case.engine.algorithm.same_features(case.best_path[0]) is None:
        return None
    problem = "Its states share weights, and such values may be unable to rank every action rightly."
    return Diagnosis(problem, "Set inputs to one-hot to see whether the features are the cause.", _TABLE)


def _other_aim(case: _Case) -> Diagnosis | None:
    """Where the method would fall short even if it reached the values that it aims for."""
    engine = case.engine
    reference = case.reference
    settings = case.settings
    mdp = case.engine.mdp
    if reference.epsilon and not reference.solve():
        aimed = replace(case.estimate, policy=evenly(reference.solution.best))
        if reference.falls_short(engine, aimed, start_value(mdp, engine.world.gamma, aimed.policy)):
            problem = f"It aims for the best policy that explores {reference.epsilon:.0%} of the time."
            return Diagnosis(problem, "Use q-learning, which aims for the best one.", {"algo": "q-learning"})
    if engine.algorithm.assumes_determinism() and (len(mdp.noise) or np.diff(mdp.indptr).max() > 1):
        problem = "Its model keeps only the last outcome of each action, and here outcomes are random."
        return Diagnosis(problem, "Use model-based, which counts them.", {"algo": "model-based"})
    if settings.get("kappa") and not engine.world.change_steps:
        problem = "It plans with a bonus for long-untried actions, so its values are not the world's."
        return Diagnosis(problem, "Set kappa to 0.", {"kappa": 0})
    weight = engine.world.gamma ** len(case.best_path) if settings.get("discount_actor") else 1
    if weight < 0.3:
        problem = f"It weighs an update at step t by γ^t, which leaves {weight:.1g} of it near the goal."
        return Diagnosis(problem, "Switch discount-actor off.", {"discount_actor": False})
    return None


def _collapsed_policy(case: _Case) -> Diagnosis | None:
    """Where a softmax has all but stopped taking the best actions."""
    probabilities = case.estimate.probabilities
    best = case.reference.optimal.solution.best
    if probabilities is None:
        return None
    shares = (probabilities * best)[case.best_path].sum(1)
    if shares.min() > 0.02:
        return None
    where = case.name(case.best_path[shares.argmin()])
    problem = f"Its policy settled too early: it hardly ever tries the best action at {where}."
    if "entropy" in case.settings:
        entropy = max(5 * case.settings["entropy"], 0.05)
        return Diagnosis(problem, f"Raise entropy to {entropy:g}.", {"entropy": entropy})
    if case.settings["step_size"] != "adam" and abs(case.estimate.values).max() > 20:
        return Diagnosis(
            problem, "Set step-size to adam and alpha to 0.01.", {"step_size": "adam", "alpha": 0.01}
        )
    alpha = case.settings.get("alpha", 0.1) / 10
    return Diagnosis(problem, f"Lower alpha to {alpha:g}.", {"alpha": alpha})


def _stale_averages(case: _Case) -> Diagnosis | None:
    """Where averages of returns still lie far below the values of the best policy."""
    solution = case.reference.optimal.solution
    state = case.best_path[0]
    if case.engine.algorithm_spec.updates != "each episode" or case.estimate.q is None:
        return None
    action = int(solution.best[state].argmax())
    learned = case.estimate.q[state, action]
    exact = solution.q[state, action]
    if not learned < exact - TOLERATED * abs(exact):
        return None
    problem = (
        f"The returns that it has seen value the best action at {case.name(state)} at {learned:.3g}, "
        f"not {exact:.3g}, as they come from earlier and worse policies."
    )
    return Diagnosis(problem, "Use q-learning, which does not wait for returns.", {"algo": "q-learning"})


def _too_little_exploring(case: _Case) -> Diagnosis | None:
    engine = case.engine
    settings = case.settings
    visits = engine.visits[case.best_path]
    if engine.agent is None or visits.min() > max(0.01 * engine.visits.max(), FAIR_TRIES):
        return None
    where = case.name(case.best_path[int(visits.argmin())])
    times = counted(visits.min(), "time")
    problem = f"It explores too little: it has been at {where}, on the best path, {times}."
    top = _rounded_up(case.reference.optimal.values[case.reference.counted].max())
    if (
        settings.get("initial_value", math.inf) < top
        and not engine.world.change_steps
        and case.estimate.q is not None
    ):
        return Diagnosis(problem, f"Start optimistic: set initial-value to {top:g}.", {"initial_value": top})
    name = "decay_to" if "decay_to" in settings else "epsilon"
    if "epsilon" in settings and settings[name] < 0.5 and engine.algorithm_spec.aim == "optimal":
        return Diagnosis(problem, f"Raise {SETTINGS[name].label} to 0.8.", {name: 0.8})
    advice = "Use q-learning with epsilon 1, or drive the agent there by hand."
    return Diagnosis(problem, advice, {"algo": "q-learning", "epsilon": 1})


def _rounded_up(value: float) -> float:
    """To one digit, as 17.1 to 20."""
    return float(Context(prec=1, rounding=ROUND_CEILING).create_decimal(f"{value:.6g}"))


# In the order in which they are tried.
_CAUSES = (
    _planner,
    _always_truncated,
    _offline,
    _large_step,
    _same_features,
    _too_few_steps,
    _partial_observation,
    _other_aim,
    _within_budget,
    _shared_weights,
    _collapsed_policy,
    _stale_averages,
    _noisy_values,
    _too_little_exploring,
)
