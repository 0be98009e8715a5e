"""PPO's latest step and latest update, in words."""

from collections.abc import Callable

from rltui.algorithms.nn.actor_policy import ActorPolicy
from rltui.algorithms.nn.explain import MAX_LISTED, table_lines
from rltui.algorithms.parts.equations import minus
from rltui.algorithms.parts.explanation import Equation, Explanation
from rltui.algorithms.parts.records import Transition
from rltui.algorithms.parts.rollout import Rollout, Sample
from rltui.arrays import Struct
from rltui.formatting import compact, number


class PpoStats(Struct):
    """The latest update. The three losses are means over its last epoch."""

    step: int  # That made it, counting from 1.
    samples: int
    epochs: int
    clipped: int
    clip_ratio: float
    objective: float
    entropy: float
    value_loss: float


def step_lines(rollout: Rollout, t: Transition, policy: ActorPolicy) -> Explanation:
    count = rollout.status.count
    sample = rollout.newest()
    if not count:
        return ["a new rollout begins with the next step"]
    if t.terminated:
        rule = "r - V(s), as s′ is terminal"
        target = compact(sample.reward)
    else:
        rule = "r + γ·V(s′) - V(s)"
        target = f"{compact(sample.reward)} + {compact(sample.discount)} × {number(sample.next_value)}"
    value = number(sample.value) if sample.value >= 0 else f"({number(sample.value)})"
    prob = f"{policy.prob_name()} {number(sample.old_prob)}"
    return [
        f"step {count:,} of {rollout.length():,} in the rollout, {prob}",
        *policy.explain(count - 1),
        Equation("δ", sample.delta, formula=rule, arithmetic=f"{target} - {value}", signed=True, column=1),
    ]


def update_lines(stats: PpoStats, rollout: Rollout, entry: Callable[[int], str]) -> Explanation:
    """The sample whose probability moved most, the losses, and all samples while they are still there.

    `entry` names the state and the action at a place in the rollout.
    """
    if not stats.step:
        return []
    sample = rollout.samples[-1]
    status = rollout.status
    fresh = rollout.is_full()
    advantage = number(sample.advantage, "+")
    when = "update" if fresh else f"update at step {stats.step:,}"
    quotient = f"π/π_old = {number(sample.prob)} / {number(sample.old_prob)}"
    rule = "(GAE - mean) / deviation"
    centred = f"({minus(sample.gae, status.mean)}) / {number(status.deviation or 1.0)}"
    return [
        f"{when}: {stats.clipped:,} of {stats.samples:,} clipped",
        f"moved most: {entry(-1)}",
        f"advantage {advantage}, ratio {number(_ratio(sample))}: {'' if sample.clipped else 'not '}clipped",
        _verdict(sample, stats.clip_ratio),
        Equation("ratio", _ratio(sample), arithmetic=quotient, column=1),
        Equation("advantage", sample.advantage, formula=rule, arithmetic=centred, signed=True, column=1),
        f"epoch {stats.epochs}: objective {number(stats.objective)}",
        f"entropy {number(stats.entropy)}, value loss {number(stats.value_loss)}",
        *(_table(rollout, entry) if fresh else []),
    ]


def _ratio(sample: Sample) -> float:
    return sample.prob / sample.old_prob


def _verdict(sample: Sample, clip_ratio: float) -> str:
    ratio = _ratio(sample)
    low = compact(1 - clip_ratio)
    high = compact(1 + clip_ratio)
    if sample.clipped:
        return f"it is {f'above {high}' if ratio > 1 else f'below {low}'}, so it pulls no further"
    if abs(ratio - 1) <= clip_ratio:
        return f"it is within {low} to {high}"
    return "it moved against its advantage, so it still pulls"


def _table(rollout: Rollout, entry: Callable[[int], str]) -> list[str]:
    rows = [
        (
            entry(slot),
            *(number(sample.advantage, "+"), number(_ratio(sample)), "yes" if sample.clipped else "no"),
        )
        for slot, sample in enumerate(rollout.samples[:-1][:MAX_LISTED])
    ]
    return table_lines(("sample", "advantage", "ratio", "clipped"), rows, rollout.length())
