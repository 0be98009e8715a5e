"""The line below the world: how good the greedy policy is, in the words that fit."""

from collections.abc import Callable, Iterator

from rich.segment import Segment

from rltui.evaluation.reference.exact import Errors, ExactReference
from rltui.explain.greedy_words import off_path_text
from rltui.formatting import counted, number, three_figures, tick
from rltui.render.terminal.beliefs import bounds_text
from rltui.render.terminal.lines import Line
from rltui.render.terminal.palette import Palette
from rltui.tui.session.snapshot import Snapshot


def verdict(snapshot: Snapshot, width: int, palette: Palette) -> Line:
    """The greedy policy's value beside the best, what that means, and how many arrows are right."""
    score = snapshot.score
    reference = snapshot.exact
    greedy = snapshot.greedy
    styles = palette.styles
    if greedy and greedy.undiscounted is not None:
        figure = Segment(f"greedy return {three_figures(greedy.undiscounted)}")
        return [figure, Segment("  by rollouts", styles["dim"])]
    if score is None or reference is None:
        waiting = "solving exactly…" if snapshot.mdp else "scoring the greedy policy…"
        return [Segment("no exact solution" if snapshot.reference else waiting, styles["dim"])]
    has_no_choice = snapshot.mdp is not None and snapshot.mdp.max_actions == 1
    if snapshot.algorithm.is_prediction or has_no_choice:
        return [Segment(f"RMS error {number(score.rms_error)}", styles["dim"])]

    reached = greedy and reference.is_optimal_value(greedy.value)
    all_right = score.right_count == score.counted and not _is_sampled(snapshot)
    wordings = list(_wordings(snapshot, reference, score))
    first, second = next((each for each in wordings if len("".join(each)) <= width - 2), wordings[-1])
    return [
        Segment(first, styles["good" if reached else "plain"]),
        Segment(second, styles["good" if all_right else "dim"]),
    ]


def _wordings(snapshot: Snapshot, reference: ExactReference, score: Errors) -> Iterator[tuple[str, str]]:
    """From the longest to the shortest: what is said of the policy, and then of its arrows."""
    full = _values(snapshot, reference, "greedy value", three_figures)
    brief = _values(snapshot, reference, "greedy", tick)
    arrows, *fewer_words = _arrows(snapshot, reference, score)
    wrong = score.counted - score.right_count
    if trouble := snapshot.greedy_words.trouble:
        yield f"{full}: it {trouble}", arrows
        yield f"{brief}: it {trouble}", fewer_words[0]
        yield f"{brief}: {trouble}", ""
        yield f"greedy {trouble}", ""
    elif snapshot.greedy_words.is_optimal and reference.is_q_star and wrong:
        elsewhere = off_path_text(wrong, snapshot.world)
        yield f"{full}: optimal from the start", f"; {elsewhere}"
        yield "optimal from the start", f"; {elsewhere}"
        yield "optimal from the start", f"; {wrong:,} wrong off its path"
    else:
        yield full, arrows
        yield from ((brief, text) for text in (arrows, *fewer_words))


def _values(snapshot: Snapshot, reference: ExactReference, name: str, figure: Callable[[float], str]) -> str:
    lag = "" if snapshot.greedy_step is None else f" at step {snapshot.greedy_step:,}"
    values = [f"{name} {figure(snapshot.greedy.value)}{lag}" if snapshot.greedy else f"{name} …"]
    if reference.optimal_value is not None:
        values.append(f"best {figure(reference.optimal_value)}")
    if reference.bounds and not reference.bounds.meet:
        values.append(f"best {bounds_text(reference.bounds, figure)}")
    return ", ".join(values)


def _arrows(snapshot: Snapshot, reference: ExactReference, score: Errors) -> list[str]:
    """How many are right, in ever fewer words."""
    if _is_sampled(snapshot):
        return ["  by rollouts"] * 2
    noun = "arrow" if snapshot.world.actions.arrows else "state"
    right = score.right_count
    total = score.counted
    claim = "optimal" if reference.is_q_star else f"match {reference.label}"
    brief = "optimal" if reference.is_q_star else reference.label.removeprefix("best ")
    return [
        f"  {right:,} of {counted(total, noun)} {claim}",
        f"  {right:,}/{total:,} {brief}",
        f"  {100 * right // max(total, 1)}% {brief}",
    ]


def _is_sampled(snapshot: Snapshot) -> bool:
    """With rollouts, the arrows are only a sample of the policy."""
    return snapshot.greedy is not None and not snapshot.greedy.exact and not snapshot.world.estimated
