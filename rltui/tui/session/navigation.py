"""Moving a session through its run's past: by a state's updates, and along the timeline."""

from rltui.errors import RltuiError
from rltui.evaluation.stopping import check_flips
from rltui.explain.blame import answer_for
from rltui.explain.credit import SHARED_WEIGHTS, source_of
from rltui.explain.history import History
from rltui.explain.practice.asking import next_question
from rltui.explain.replayed import Link, ReplayedStep
from rltui.explain.state_report import start_state, update_to_follow
from rltui.render.terminal.history import StepAxis
from rltui.run.stop import StopCondition, Watch
from rltui.run.watching import parse_state
from rltui.tui.session.session import Session
from rltui.views.plane import map_position, state_on_map
from rltui.worlds.spaces import StateKey

SCRUB_STOPS = 40  # Key presses from one end of the timeline to the other.


def show_history(session: Session, shown: bool) -> None:
    """A continuous world has no cursor, so there it begins at the observation of the latest step."""
    session.history_cache.want_history(shown)
    engine = session.engine
    if not engine.world.states.finite:
        latest = (
            start_state(session.run) if (t := engine.last_step) is None else engine.state_key(t.env_state)
        )
        session.selected = latest if shown else None


def select_on_map(session: Session, x: float, y: float) -> None:
    """At this point of the map of values. In its other dimensions the selected state stays as it is."""
    session.selected = state_on_map(session.engine.world, session.axes, _selected(session), (x, y))


def move_on_map(session: Session, right: float, up: float) -> None:
    x, y = map_position(session.engine.world, session.axes, _selected(session))
    select_on_map(session, x + right, y + up)


def previous_update(session: Session) -> None:
    history = _history(session)
    hits = history.latest(max(session.engine.steps - 1, 0), 1, session.searching)
    if not len(hits):
        raise RltuiError(f"no earlier update changed {_name(session)}")
    go_to_update(session, int(hits[0]["step"]))


def last_flip(session: Session) -> None:
    check_flips(session.engine)
    history = _history(session)
    step = history.last_flip(max(session.engine.steps - 1, 0), session.searching)
    if step is None:
        raise RltuiError(f"the greedy action of {_name(session)} has no earlier flip")
    go_to_update(session, step)
    if session.engine.steps == step:
        session.say(session.flip_text(history.watch.state))


def next_update(session: Session) -> None:
    watch = _watch(session)
    session.history_cache.link = Link(session.engine.steps, watch.state)  # Show it, whichever action's it is.
    session.run_to(StopCondition(converged=True, watch=watch))


def go_to_update(session: Session, step: int) -> None:
    _jump(session, Link(step, _watch(session).state))


def follow_back(session: Session) -> None:
    """To the update that produced the value which the update on show used."""
    run = session.run
    history = _history(session)
    blamed = answer_for(run, session.reference(), history.watch.state, replays=False).blamed
    link = update_to_follow(history, blamed, session.history_cache.link, session.searching)
    if link is None:
        raise RltuiError(f"no update has changed that value of {_name(session)} yet")
    replayed = ReplayedStep(run, link.step)
    source = source_of(replayed, link, session.searching)
    if isinstance(source, str):
        session.say(f"It goes back no further. {source}")
    else:
        _jump(session, source)
        if replayed.shares_weights:
            session.say(f"{SHARED_WEIGHTS} This one changed it last.")


def undo_jump(session: Session) -> None:
    if not session.history_cache.trail:
        raise RltuiError("there is no jump to undo")
    step, session.selected, session.history_cache.link = session.history_cache.trail.pop()
    session.seek(step)


def scrub(session: Session, direction: int) -> None:
    """One stop along the timeline, or to a mark that comes first."""
    run = session.run
    now = session.engine.steps
    axis = StepAxis(run.timeline.beginning, run.furthest)
    if now == (axis.first if direction < 0 else axis.last):
        session.say("This is the beginning of the run." if direction < 0 else "The run has gone no further.")
        return
    distance = max(abs(axis.step_at(float(axis.share(now)) + direction / SCRUB_STOPS) - now), 1)
    marks = [
        mark for mark in session.history_cache.marks(run) if 0 < (mark.step - now) * direction <= distance
    ]
    if marks:
        mark = marks[0 if direction > 0 else -1]
        session.say(f"Step {mark.step:,}: {mark.text}.")
    session.seek(mark.step if marks else now + direction * distance)


def go_to_first(session: Session, kind: str) -> None:
    """To the first reward or the first optimal policy, however long the replay takes."""
    session.set_running(False)
    if not session.wait_for_solution():
        return
    milestones = session.history_cache.milestones(session.run)
    while not (found := [mark for mark in milestones.marks if mark.kind == kind]) and not milestones.finished:
        if session.searching(milestones.share):
            return
        milestones.search(0.05)
    if not found:
        raise RltuiError(f"this run has had no {'optimal policy' if kind == 'optimal' else 'reward'} yet")
    session.seek(found[0].step)
    session.say(f"Step {found[0].step:,}: {found[0].text}.")


def ask_question(session: Session) -> None:
    """Go to just before the next update, and hide it."""
    session.set_running(False)
    session.question = None
    if session.ready():
        question = next_question(session.run)
        session.seek(question.step - 1)
        session.question = question


def _selected(session: Session) -> StateKey:
    if session.selected is None:
        raise RltuiError("select a state first, with the arrow keys or a click")
    return session.selected


def _watch(session: Session) -> Watch:
    return Watch(parse_state(_selected(session), session.engine.world, session.engine.steps))


def _history(session: Session) -> History:
    session.set_running(False)
    return session.history_cache.history(session.run, _watch(session))


def _name(session: Session) -> str:
    return session.engine.world.states.label(_selected(session))


def _jump(session: Session, link: Link) -> None:
    history_cache = session.history_cache
    history_cache.trail.append((session.engine.steps, session.selected, history_cache.link))
    session.selected = link.state
    history_cache.link = link
    session.seek(link.step)
