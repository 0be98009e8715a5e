"""The latest step in words: what happened, the update, and the exact answer beside it."""

from rltui.algorithms.parts.explain import Names, entry_name
from rltui.algorithms.parts.records import BY_HAND, EXPLORING, GREEDY, LOGGED, NO_ACTION, SAMPLED, Transition
from rltui.evaluation.evaluator import Evaluator
from rltui.formatting import compact, number
from rltui.run.engine import Engine
from rltui.run.offline import Playback
from rltui.worlds.world import World

_REASONS = {
    GREEDY: "greedy",
    EXPLORING: "exploring",
    SAMPLED: "sampled",
    BY_HAND: "by hand",
    LOGGED: "from the file",
}


def narrate(engine: Engine, evaluator: Evaluator | None = None) -> list[str]:
    """The lines for the latest step; none before the first. `evaluator` must have an exact answer."""
    t = engine.last_step
    if t is None:
        return []
    lines = (
        _what_happened(t, engine.world, engine.observer.true_names(engine.world))
        if t.action != NO_ACTION
        else []
    )
    if isinstance(engine.source, Playback) and not engine.source.can_learn(t):
        return [*lines, "no update: the file does not give the next action"]
    lines += engine.method.explain(t, engine.observer.names(engine.world))
    if t.truncated and t.reason != LOGGED:
        lines.append("time limit: the episode is truncated")
    return lines + ([_exact(t, evaluator)] if evaluator else [])


def _what_happened(t: Transition, world: World, names: Names) -> list[str]:
    choice = f"{entry_name(names, t.env_state, t.action)}, {_REASONS[t.reason]}"
    made = world.slip_name(t.slip) if t.slip >= 0 else ""
    slip = made and f", slipped {made.replace('stay', 'and stayed')}"
    return [f"{choice}{slip} → {names.state_name(t.next_env_state)}, reward {compact(t.reward)}"]


def _exact(t: Transition, evaluator: Evaluator) -> str:
    if evaluator.average:  # Differential values are known only up to a constant.
        return f"exact best gain is {number(evaluator.solution.start_value)}"
    if t.action == NO_ACTION or evaluator.policy:
        return f"exact {'Vπ' if evaluator.policy else 'V*'} here is {number(evaluator.values[t.env_state])}"
    symbol = "ε-greedy Q" if evaluator.epsilon else "Q*"
    return f"exact {symbol} here is {number(evaluator.solution.q[t.env_state, t.action])}"
