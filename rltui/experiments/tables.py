"""Scoring many runs of a tabular learner at once, from the copies of its table that the loop has taken."""

import numpy as np

from rltui.algorithms.base import ValueLearner
from rltui.algorithms.parts.estimate import greedy_estimate
from rltui.algorithms.parts.values import ActionValues, StateValues
from rltui.arrays import Bools, Floats
from rltui.exact.many_policies import always_end, start_values
from rltui.experiments.scoring import Scorer
from rltui.experiments.trial import Trial, about_of, share_out
from rltui.run.engine import Engine
from rltui.run.samples import STEPS, UPDATES

MAX_OUTCOMES = 5000  # In a larger world, scoring runs together saves little and takes much memory.
MAX_COPIED = 200_000  # Values, in one run.


def tabular_learner(engine: Engine, checks: int) -> ValueLearner | None:
    """The learner, if a table is its whole estimate, and the world is small and fixed."""
    world = engine.world
    learner = engine.algorithm
    if not engine.model or len(engine.model.successor) > MAX_OUTCOMES:
        return None
    if checks * len(engine.model.indptr) > MAX_COPIED:
        return None
    if world.change_steps or world.for_seed(-1) is not world:
        return None
    if not (engine.sees_true_states and engine.memoryless):
        return None
    if not isinstance(learner, ValueLearner) or type(learner).estimate is not ValueLearner.estimate:
        return None
    return learner if type(learner.q) in (ActionValues, StateValues) else None


def score_tables(
    trials: list[Trial], learner: ValueLearner, scorer: Scorer, checked: list[str], wanted: frozenset[str]
) -> None:
    """Add the curves of `checked`, and those of the `wanted` measures that are about the greedy policy."""
    reference = scorer.reference
    mdp = reference.mdp
    values, policies = _estimates(learner.q, [trial.samples.copies for trial in trials])
    values[:, mdp.terminal] = 0.0
    share_out(trials, {}, {name: scorer.score(name, values).reshape(len(trials), -1) for name in checked})
    if wanted & {"greedy", "updates"} and not reference.why_no_verdict:
        _note_verdicts(trials, learner, reference.are_optimal(policies).reshape(len(trials), -1))
    if "greedy" in wanted:
        checks = len(values) // len(trials)
        values = values[checks - 1 :: checks]
        policies = np.ascontiguousarray(policies[checks - 1 :: checks])
        scores = {
            "greedy_value": start_values(mdp, float(reference.world.gamma), policies),
            "greedy_never_ends": (~always_end(mdp, policies)).astype(float),
        }
        share_out(
            trials, scores, {"values": values, "policy": policies, "miss": reference.differences(values)}
        )
        trials[-1].about = about_of(reference, exact=not reference.world.estimated)


def _estimates(table: ActionValues, copies: list[Floats]) -> tuple[Floats, Floats]:
    """Stacks of values and of policies: one for each check of each run in turn."""
    width, _, size = copies[0].shape
    rows = np.concatenate(copies, axis=1).reshape(width, -1).T
    count = len(rows) // size
    if isinstance(table, StateValues):
        return rows.reshape(count, size), np.tile(table.policy, (count, 1, 1))
    greedy = greedy_estimate(rows, np.tile(table.n_actions, count))
    return greedy.values.reshape(count, size), greedy.policy.reshape(count, size, width)


def _note_verdicts(trials: list[Trial], learner: ValueLearner, optimal: Bools) -> None:
    """`optimal` is by run and check."""
    for trial, verdicts in zip(trials, optimal.tolist(), strict=True):
        if not any(verdicts):  # The usual case, in which the steps do not matter.
            trial.note_optimal(False, 0, 0)
            continue
        totals = trial.samples.totals[trial.samples.copy_at >= 0].tolist()
        for verdict, row in zip(verdicts, totals, strict=True):
            trial.note_optimal(verdict, row[STEPS], learner.update_count(row[STEPS], row[UPDATES]))
