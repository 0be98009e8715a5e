"""A network's latest update, in words."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from rltui.algorithms.nn.schedule import UpdateSchedule
from rltui.algorithms.parts.equations import error_equation
from rltui.algorithms.parts.estimate import Overlay
from rltui.algorithms.parts.explanation import Equation, Explanation
from rltui.algorithms.parts.names import Names
from rltui.algorithms.parts.records import Transition
from rltui.algorithms.parts.replay import Replay
from rltui.algorithms.parts.updates import BatchSample, NetworkStep
from rltui.arrays import Floats, Ints, Record, Records
from rltui.formatting import compact, number

STATS = np.dtype(
    [
        ("step", "i8"),  # The step that made the update, counting from 1.
        ("size", "i8"),
        ("loss", "f8"),
        ("error", "f8"),  # Mean size.
        ("gradient", "f8"),  # Its length before clipping.
        ("has_target", "?"),
        ("double", "?"),
    ]
)
MAX_LISTED = 64
_BARS = " ▁▂▃▄▅▆▇█"


def _status(schedule: UpdateSchedule, replay: Replay) -> str:
    left = -int(schedule.clock.steps) % schedule.sync_every
    sync = f"τ {compact(schedule.tau)}" if schedule.tau else f"sync in {left:,}" if left else "synced now"
    buffer = f"buffer {replay.fill['held']:,}/{len(replay.stored):,}" if schedule.replays else "no replay"
    return f"{buffer}, {f'target {sync}' if schedule.has_target else 'no target network'}"


def _waiting_lines(schedule: UpdateSchedule, replay: Replay) -> list[str]:
    if replay.fill["held"] < schedule.wait:
        return [f"stored; updates begin at {schedule.wait:,} steps", _status(schedule, replay)]
    left = schedule.steps_to_update(replay.fill["held"])
    return [f"stored; next update in {left:,}", _status(schedule, replay)]


def update_lines(
    stats: Record, batch: Records, schedule: UpdateSchedule, replay: Replay, next_symbol: str, names: Names
) -> Explanation:
    """A few lines on the update and its first sample, then the whole batch."""
    if not schedule.just_updated(stats):
        return [*_waiting_lines(schedule, replay)]
    batch = batch[: stats["size"]]
    first = batch[0]
    lines: Explanation = [
        f"batch of {stats['size']}: loss {number(stats['loss'])}, mean |δ| {number(stats['error'])}",
        _status(schedule, replay),
        f"{names.entry(first['state'], first['action'])}: {_rule(stats, first, next_symbol)}",
        *_target_lines(first),
        error_equation(first["target"], first["old"]),
        f"gradient length {number(stats['gradient'])}",
    ]
    if schedule.scale != 1:
        lines.append(f"the loss is in reward units of {schedule.scale:.3g}")
    if len(batch) > 1:
        lines += _table(batch, names)
    return lines


def _rule(stats: Record, sample: Record, next_symbol: str) -> str:
    """A sample's target, in symbols."""
    steps = int(sample["steps"])
    reward = "r" if steps == 1 else f"{steps} rewards"
    if sample["terminated"]:
        return f"{reward}, the end"
    discount = "γ" if steps == 1 else f"γ^{steps}"
    network = "Q⁻" if stats["has_target"] else "Q"
    if stats["double"]:
        return f"{reward} + {discount}·{network}({next_symbol},argmax Q)"
    return f"{reward} + {discount}·max {network}({next_symbol},·)"


def _target_lines(sample: Record) -> Explanation:
    target = sample["reward"] + sample["discount"] * sample["bootstrap"]
    terms = f"{compact(sample['reward'])} + {compact(sample['discount'])} × {number(sample['bootstrap'])}"
    arithmetic = "" if sample["terminated"] else terms
    lines: Explanation = [Equation("target", target, arithmetic=arithmetic, is_target=True)]
    if abs(sample["target"] - target) > 1e-3 * max(1, abs(target)):
        lines.append(f"       → {number(sample['target'])} within the atoms' range")
    return lines


def first_sample(t: Transition, batch: Records, names: Names) -> NetworkStep:
    """The record of a step of DQN or its kin."""
    if not t.td_error:
        return NetworkStep()
    sample = batch[0]
    return BatchSample(
        entry=names.entry(sample["state"], sample["action"]),
        reward=float(sample["reward"]),
        discount=float(sample["discount"]),
        bootstrap=float(sample["bootstrap"]),
        old=float(sample["old"]),
        terminated=bool(sample["terminated"]),
    )


def _table(batch: Records, names: Names) -> list[str]:
    columns, rows = 5 if (batch["weight"] != 1).any() else 4, []
    for sample in batch[:MAX_LISTED]:
        target = sample["target"]
        old = sample["old"]
        name = names.entry(sample["state"], sample["action"])
        rows.append((name, number(target), number(old), number(target - old, "+"), f"{sample['weight']:.2f}"))
    return table_lines(("sample", "target", "Q", "δ", "weight")[:columns], rows, len(batch))


def table_lines(header: tuple[str, ...], rows: Sequence[tuple[str, ...]], total: int) -> list[str]:
    """The first `rows` of `total`, under as many columns as the header has."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=False)]
    lines = [
        " ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in (header, *rows)
    ]
    return lines + ([f"and {total - len(rows):,} more"] if total > len(rows) else [])


def batch_overlay(stats: Record, batch: Records, schedule: UpdateSchedule) -> Overlay | None:
    if not schedule.just_updated(stats):
        return None
    return count_overlay("sampled batch", batch["state"][: stats["size"]])


def count_overlay(label: str, states: Ints) -> Overlay:
    """A state is marked more strongly the more often it appears."""
    counts = Counter(states.tolist())
    most = max(counts.values(), default=1)
    return Overlay(label, {state: count / most for state, count in counts.items()})


def distribution_lines(
    probs: Floats, returns: Floats, actions: tuple[str, ...], columns: int = 26
) -> list[str]:
    """A bar chart of one line for each action, to one scale. Neighbouring atoms merge to fit."""
    merged = np.add.reduceat(probs, np.arange(0, len(returns), -(-len(returns) // columns)), axis=1)
    heights = np.ceil(merged / merged.max() * (len(_BARS) - 1) - 0.1).astype(int)
    width = max(map(len, actions))
    low = f"{returns[0]:.3g}"
    high = f"{returns[-1]:.3g}"
    return [
        f"{'':{width}}  {low} {high:>{max(0, merged.shape[1] - len(low) - 1)}}  mean",
        *(
            f"{name:{width}} │{''.join(_BARS[height] for height in bars)}│ {number(mean)}"
            for name, bars, mean in zip(actions, heights, probs @ returns, strict=True)
        ),
    ]
