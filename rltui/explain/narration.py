"""The latest step in words: what happened, the update, and the right answer beside it."""

from rltui.algorithms.parts.explanation import Event, Explanation
from rltui.algorithms.parts.names import Names
from rltui.algorithms.parts.records import LOGGED, Transition
from rltui.evaluation.reference.base import Reference
from rltui.run.engine import Engine
from rltui.run.playback import Playback
from rltui.worlds.grid.dynamics import MOVE_NAMES
from rltui.worlds.spaces import NO_ACTION


def narrate(engine: Engine, reference: Reference | None = None) -> Explanation:
    """The explanation of the latest step; none before the first."""
    t = engine.last_step
    if t is None:
        return []
    explanation: Explanation = [] if t.action == NO_ACTION else [_event(t, engine.true_names)]
    if isinstance(engine.source, Playback) and not engine.source.can_learn(t):
        return [*explanation, "no update: the file does not give the next action"]
    bayes = engine.observer.explain(engine.true_names)
    working = engine.algorithm.explain(t, engine.names)
    # A TD target comes after the new belief, but QMDP's choice of action came before it.
    explanation += bayes + working if engine.algorithm.has_td_error() else working + bayes
    if t.truncated and t.reason != LOGGED:
        explanation.append("time limit: the episode is truncated")
    if reference and (answer := reference.beside(engine.state_key(t.env_state), t.action)):
        explanation.append(answer)
    return explanation


def _event(t: Transition, names: Names) -> Event:
    return Event(
        entry=names.entry(t.env_state, t.action),
        reason=int(t.reason),
        slipped_to=MOVE_NAMES[t.slip] if t.slip >= 0 else "",
        next_state=names.state_name(t.next_env_state),
        reward=float(t.reward),
    )
