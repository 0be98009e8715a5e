"""The latest step in words: what happened, the update, and the exact answer beside it."""

from rltui.algorithms.records import BY_HAND, EXPLORING, GREEDY, LOGGED, NO_ACTION, SAMPLED
from rltui.algorithms.wording import given, number
from rltui.arrays import Record
from rltui.runs.engine import Engine
from rltui.runs.truth import Truth
from rltui.worlds.world import World

_REASONS = {
    GREEDY: "greedy",
    EXPLORING: "exploring",
    SAMPLED: "sampled",
    BY_HAND: "by hand",
    LOGGED: "from the file",
}


def narrate(engine: Engine, truth: Truth | None = None) -> list[str]:
    """Nothing before the first step."""
    step = engine.last_step
    if step is None:
        return []
    lines = _what_happened(step, engine.world) if step["action"] != NO_ACTION else []
    lines += engine.method.explain(step, engine.senses.names(engine.world))
    if step["truncated"]:
        lines.append("time limit: the episode is cut short")
    return lines + ([_exact(step, truth)] if truth else [])


def _what_happened(step: Record, world: World) -> list[str]:
    actions = world.action_names(step["origin"])
    choice = f"{world.state_name(step['origin'])} {actions[step['action']]}, {_REASONS[step['reason']]}"
    made = world.slip_name(step["slip"]) if step["slip"] >= 0 else ""
    slip = made and f", slipped {made.replace('stay', 'and stayed')}"
    return [f"{choice}{slip} → {world.state_name(step['arrival'])}, reward {given(step['reward'])}"]


def _exact(step: Record, truth: Truth) -> str:
    if step["action"] == NO_ACTION or truth.v_symbol == "Vπ":
        return f"exact {truth.v_symbol} here is {number(truth.values[step['origin']])}"
    return f"exact {truth.q_symbol} here is {number(truth.solution.q[step['origin'], step['action']])}"
