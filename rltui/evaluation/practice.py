"""Practice: the next update of any method, as a question."""

import math
import time
from collections.abc import Callable
from numbers import Real

import numpy as np

from rltui.algorithms.base import Algorithm, Planner
from rltui.algorithms.dqn import Dqn
from rltui.algorithms.parts.explain import entry_name, minus
from rltui.algorithms.parts.records import NO_ACTION
from rltui.algorithms.ppo import Ppo
from rltui.algorithms.qmdp import Qmdp
from rltui.algorithms.sequence_dqn import SequenceDqn
from rltui.arrays import Floats
from rltui.errors import RltuiError
from rltui.evaluation import mistakes
from rltui.evaluation.credit import ReplayedStep
from rltui.evaluation.narration import narrate
from rltui.evaluation.question import Question, tolerance_for
from rltui.evaluation.targets import (
    MOST_TERMS,
    Target,
    bootstrapped_target,
    next_name,
    plain_target,
    return_target,
    row_line,
)
from rltui.formatting import compact, number
from rltui.run.run import Run
from rltui.run.stop import StopCondition, Watch
from rltui.run.watching import action_names, lasting_state, state_name, watched_row

_VISIBLE_ERROR = 0.002  # An update with a smaller TD error is too dull to ask about.
_LOOK_AHEAD_STEPS, _LOOK_AHEAD_SECONDS = 1_000_000, 1.0
_MOST_OUTCOMES = 16
_ROLLOUT_STEPS_ASKED = 3  # Then PPO goes on to the update at the end of its rollout.

_Outcomes = tuple[Floats, Floats, Floats]  # Of an action: the probabilities, rewards and next values.


def next_question(run: Run) -> Question:
    """On the next update that visibly changes a value, if one comes soon. The run does not move."""
    engine, method = run.engine, run.engine.method
    if (
        isinstance(method, Ppo)
        and _ROLLOUT_STEPS_ASKED <= method.rollout.status.count < method.rollout.length()
    ):
        return _clipping_question(ReplayedStep(run, engine.steps + method.steps_to_update()))
    ask = _question_for(method)
    # Failing a visible update, a small one will do, and then any. QMDP learns nothing, so has no TD error.
    for least in (-1.0,) if isinstance(method, Qmdp) else (_VISIBLE_ERROR, 0.0, -1.0):
        ahead, deadline = run.fork(engine.steps), math.inf
        stop = StopCondition(steps=engine.steps + _LOOK_AHEAD_STEPS, td_error=least)
        while ahead.advance(stop=stop, seconds=_LOOK_AHEAD_SECONDS) == "until":
            if question := ask(ReplayedStep(ahead, ahead.engine.steps)):
                return question
            if time.perf_counter() > (deadline := min(deadline, time.perf_counter() + _LOOK_AHEAD_SECONDS)):
                break
    raise RltuiError("no update is coming soon; let it run for a while first")


def _question_for(method: Algorithm) -> Callable[[ReplayedStep], Question | None]:
    """It gives None for a step that has nothing to work out."""
    if isinstance(method, Planner):
        return _backup_question
    if isinstance(method, Dqn | SequenceDqn):
        return _batch_question
    if isinstance(method, Ppo):
        return _td_error_question
    if isinstance(method, Qmdp):
        return _belief_question
    return _update_question if method.value_function() else _own_rule_question


def _update_question(replayed: ReplayedStep) -> Question | None:
    """For a table or linear values: one of the step's updates."""
    if not len(updates := replayed.updates):
        return None
    visible = np.flatnonzero(abs(updates["target"] - updates["old"]) > _VISIBLE_ERROR).tolist() or [0]
    # For Monte Carlo, the longest return that is still a short sum.
    returns = {index: target for index in visible if (target := return_target(replayed, index))}
    index = max(returns, key=lambda index: returns[index].rewards, default=visible[0])
    update = updates[index]
    old, alpha = float(update.old), float(update.alpha)
    # With Adam, a trace or an importance ratio, the step is not α·δ.
    plain_step = math.isclose(update.new, old + alpha * (update.target - old), rel_tol=1e-9, abs_tol=1e-12)
    answers, target = {"the target": float(update.target)}, returns.get(index)
    target = target or bootstrapped_target(replayed, index)
    if not target and plain_step and (replayed.has_given_target(update) or not update.discount):
        answers, target = {}, Target([f"the target is {number(update.target)}"], [])
    target = target or plain_target(update.reward, update.discount, update.bootstrap)
    symbol = f"Q{update.state % 2 + 1}" if replayed.tables == 2 else replayed.symbol
    givens, wrong = (
        [*target.givens, f"{symbol} of {replayed.entry(update)} is {number(old)}"],
        target.mistakes,
    )
    if plain_step:
        givens[-1] += f", and α = {alpha:.4g}"
        answers[f"the new {symbol}"] = float(update.new)
        wrong = [*wrong, *((old + alpha * (value - old), text) for value, text in wrong)]
        wrong += mistakes.of_step(old, alpha, update.target)
    tolerance = tolerance_for(old, update.bootstrap, update.target) + target.rounding
    tolerance += abs((float(f"{alpha:.4g}") - alpha) * (update.target - old))
    return Question(replayed.step, givens, answers, wrong, tolerance, replayed.update_lines(index))


def _own_rule_question(replayed: ReplayedStep) -> Question | None:
    """For a user's algorithm, whose rule only its author knows: the new value of the step's own entry."""
    engine, previous, t = replayed.engine, replayed.previous, replayed.t
    state, next_state = lasting_state(engine, t.env_state), lasting_state(engine, t.next_env_state)
    row, next_row = (watched_row(previous, Watch(each)) for each in (state, next_state))
    by_action = engine.algorithm.aim != "policy"
    column, symbol = (int(t.action), "Q") if by_action else (0, "V")
    old, new = float(row[column]), float(watched_row(engine, Watch(state))[column])
    if new == old and t.td_error:  # It changed some other entry.
        return None
    entry, gamma = f"{state_name(engine, state)} {action_names(engine, state)[t.action]}", engine.world.gamma
    givens = [
        f"{entry} → {next_name(replayed, next_state, t.terminated)}",
        f"reward {compact(t.reward)}, and γ = {compact(gamma)}",
    ]
    if not t.terminated:
        title, labels = f"{symbol} of {state_name(engine, next_state)}", action_names(engine, next_state)
        givens += [row_line(title, labels, next_row) if by_action else f"{title} is {number(next_row[0])}"]
        givens += [] if t.next_action == NO_ACTION else [f"the next action is {labels[t.next_action]}"]
    givens.append(f"{symbol} of {entry if by_action else state_name(engine, state)} is {number(old)}")
    answers, wrong, working = {f"the new {symbol}": new}, mistakes.Mistakes(), narrate(engine)
    # The agent may be decaying its own alpha.
    alpha = getattr(getattr(previous.method, "agent", None), "alpha", None)
    if isinstance(alpha, Real) and (step_size := float(alpha)):
        givens[-1] += f", and α = {step_size:.4g}"
        target = old + (new - old) / step_size
        answers = {"the target": target} | answers
        working.append(f"that is {number(old)} + {step_size:.4g} × ({minus(target, old)}) = {number(new)}")
        wrong = mistakes.of_step(old, step_size, target)
        next_value = (target - t.reward) / gamma if gamma and not t.terminated else 0.0
        for value, text in mistakes.of_sum(t.reward, gamma, next_value):
            wrong += [(value, text), (old + step_size * (value - old), text)]
    tolerance = tolerance_for(old, new, *next_row)
    return Question(replayed.step, givens, answers, wrong, tolerance, working)


def _batch_question(replayed: ReplayedStep) -> Question | None:
    """For DQN and its kin, the target of the first sample in the batch."""
    if not replayed.t.td_error:
        return None
    method, sample = replayed.method, replayed.method.batch[0]
    reward, discount, next_value = (float(sample[name]) for name in ("reward", "discount", "bootstrap"))
    names = method.online.inputs.names(replayed.names) if isinstance(method, Dqn) else replayed.names
    first = f"The batch's first sample is {entry_name(names, sample['state'], sample['action'])}"
    target = plain_target(reward, discount, next_value)
    givens = [first, *target.givens]
    if sample["terminated"]:
        givens = [f"{first}, and s′ is terminal", f"its reward term is {compact(reward)}"]
    givens.append(f"its Q is {number(sample['old'])}")
    answers = {"the target": reward + discount * next_value}
    tolerance = tolerance_for(reward, next_value)
    return Question(replayed.step, givens, answers, target.mistakes, tolerance, narrate(replayed.engine))


def _td_error_question(replayed: ReplayedStep) -> Question:
    """For a step of PPO's rollout: the TD error, of which its advantages are made."""
    engine, t = replayed.engine, replayed.t
    if replayed.method.rollout.is_full():
        return _clipping_question(replayed)
    sample = replayed.method.rollout.newest()
    state, next_state = lasting_state(engine, t.env_state), lasting_state(engine, t.next_env_state)
    givens = [
        f"{state_name(engine, state)} → {next_name(replayed, next_state, t.terminated)}",
        f"reward {compact(t.reward)}, and γ = {compact(sample.discount)}",
        f"the critic's V(s) is {number(sample.value)}"
        + ("" if t.terminated else f", and its V(s′) is {number(sample.next_value)}"),
    ]
    answers = {"the TD error δ": float(sample.delta)}
    wrong = mistakes.of_td_error(t.reward, sample.discount, sample.next_value, sample.value)
    tolerance = tolerance_for(sample.value, sample.next_value, sample.delta)
    return Question(replayed.step, givens, answers, wrong, tolerance, narrate(engine))


def _clipping_question(replayed: ReplayedStep) -> Question:
    """For PPO's update: the objective of the sample that its explanation shows."""
    method = replayed.method
    sample, clip = method.rollout.samples[-1], method.stats.clip_ratio
    entry = entry_name(method.actor.network.inputs.names(replayed.names), sample.state, sample.action)
    givens = [
        f"The rollout is complete. One of its samples is {entry}",
        f"π_old(a|s) was {sample.old_prob:.5g}, and π(a|s) is now {sample.prob:.5g}",
        f"its advantage A is {number(sample.advantage)}, and ε = {compact(clip)}",
    ]
    ratio, advantage = sample.prob / sample.old_prob, float(sample.advantage)
    clipped, objective = mistakes.clipped_objective(ratio, clip, advantage)
    working = [
        f"ratio = π/π_old = {sample.prob:.5g} / {sample.old_prob:.5g} = {number(ratio)}",
        "objective = min(ratio·A, clip(ratio, 1-ε, 1+ε)·A)",
        f"  = min({number(ratio)} × {number(advantage)}, {number(clipped)} × {number(advantage)})",
        f"  = {number(objective)}",
    ]
    answers, wrong = {"its clipped objective": objective}, mistakes.of_clipping(ratio, clip, advantage)
    tolerance = tolerance_for(advantage) * max(ratio, 1, abs(advantage))
    return Question(replayed.step, givens, answers, wrong, tolerance, working)


def _belief_question(replayed: ReplayedStep) -> Question | None:
    """For QMDP: Bayes' rule if the view told it something, or else the value of its action."""
    engine, t, bayes = replayed.engine, replayed.t, replayed.method.bayes
    prior, likelihood, evidence = (float(bayes[name]) for name in ("prior", "likelihood", "evidence"))
    if not (t.terminated or math.isclose(likelihood, evidence)):
        name = state_name(engine, int(bayes["likeliest"]))
        givens = [
            f"It sees {replayed.names.state_name(t.next_state)}, which had probability {evidence:.4g}",
            f"Before seeing it, its belief in {name} was {prior:.4g}",
            f"In that state this view has probability {likelihood:.4g}",
        ]
        answers, wrong = (
            {"its new belief in it": float(bayes["posterior"])},
            mistakes.of_bayes(prior, likelihood, evidence),
        )
        return Question(replayed.step, givens, answers, wrong, 0.0011, narrate(engine))
    before = replayed.method_before
    if not replayed.previous.clock.episode_steps:
        before.start_episode()
    value = float(before.expected_q(t.state).at(t.action))
    if (size := before.bayes["size"]) > MOST_TERMS:
        return None
    states, belief, action = (
        before.states[:size],
        before.probs[:size],
        action_names(engine, t.env_state)[t.action],
    )
    q = before.q[states, t.action]
    givens = [
        f"belief {chance:.4g} in {state_name(engine, state)}, where Q* of {action} is {number(each)}"
        for state, chance, each in zip(states.tolist(), belief, q, strict=True)
    ]
    answers, tolerance = {f"its value for {action}": value}, tolerance_for(*q) + 1e-4 * abs(q).sum()
    return Question(replayed.step, givens, answers, mistakes.of_mean(belief, q), tolerance, narrate(engine))


def _backup_question(replayed: ReplayedStep) -> Question:
    """A planner's backup, from the outcomes of each action."""
    engine, state, world = replayed.engine, int(replayed.t.state), replayed.engine.world
    mdp, gamma, values, estimate = (
        replayed.previous.mdp,
        world.gamma,
        replayed.values_read(),
        engine.estimate(),
    )
    names, improving = world.action_names(state), bool(replayed.method.progress.improved)
    follows = engine.algorithm.aim == "policy" or (engine.method.policy_table() is not None and not improving)
    actions = [action for action in range(len(names)) if not follows or estimate.policy[state, action]]
    outcomes = (list(mdp.outcomes(state, action)) for action in actions)
    terms = [(mdp.probability[each], mdp.reward[each], values[mdp.successor[each]]) for each in outcomes]
    policy = estimate.policy[state, actions] if follows else None
    labels = [names[action] for action in actions]
    heading = f"Back up {state_name(engine, state)}, with γ = {compact(gamma)}"
    if sum(len(each[0]) for each in terms) > _MOST_OUTCOMES:
        heading += ". These are means over many outcomes"
        labels, terms, policy = _shortened(labels, terms, policy, gamma)
    givens = [heading]
    for position, (label, each) in enumerate(zip(labels, terms, strict=True)):
        chance = "" if policy is None else f" (π {policy[position]:.4g})"
        parts = (
            f"{f'p {p:.4g}, ' if p < 1 else ''}r {compact(r)}, V′ {number(v)}"
            for p, r, v in zip(*each, strict=True)
        )
        givens.append(f"{label}{chance}: {'; '.join(parts)}")
    new = float(values[state] + replayed.t.td_error if improving else estimate.values[state])
    size = max(abs(rewards).max() + abs(after).max() for _, rewards, after in terms)
    answers = {"the best action's value" if improving else "the new V": new}
    wrong, tolerance = mistakes.of_backup(terms, gamma, policy), tolerance_for(new, size) + 1e-4 * size
    return Question(replayed.step, givens, answers, wrong, tolerance, narrate(engine))


def _shortened(
    labels: list[str], terms: list[_Outcomes], policy: Floats | None, gamma: float
) -> tuple[list[str], list[_Outcomes], Floats | None]:
    """The same backup with a mean outcome for each action. Of many actions: the best few, or their mean."""
    means = np.array([(p @ r, p @ v) for p, r, v in terms])
    if policy is None:
        kept = np.sort(np.argsort(-(means @ (1, gamma)), kind="stable")[:MOST_TERMS])
        labels, means = [labels[position] for position in kept], means[kept]
    elif len(means) > MOST_TERMS:
        labels, means, policy = ["all actions"], (policy @ means)[None], np.ones(1)
    return labels, [(np.ones(1), mean[:1], mean[1:]) for mean in means], policy
