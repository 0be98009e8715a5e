"""A network's latest update, in words."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from rltui.algorithms.nn.schedule import UpdateSchedule
from rltui.algorithms.parts.estimate import Overlay
from rltui.algorithms.parts.explain import Names, entry_name, minus
from rltui.algorithms.parts.replay import Replay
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
    left = schedule.train_every - int(schedule.clock.steps) % schedule.train_every
    return [f"stored; next update in {left:,}", _status(schedule, replay)]


def update_lines(
    stats: Record, batch: Records, schedule: UpdateSchedule, replay: Replay, next_symbol: str, names: Names
) -> list[str]:
    """Five lines on the update and its first sample, then the whole batch."""
    if not schedule.just_updated(stats):
        return _waiting_lines(schedule, replay)
    batch, first, network = batch[: stats["size"]], batch[0], "Q⁻" if stats["has_target"] else "Q"
    bootstrap = f"{network}({next_symbol},argmax Q)" if stats["double"] else f"max {network}({next_symbol},·)"
    steps, error = int(first["steps"]), first["target"] - first["old"]
    reward, discount = ("r", "γ") if steps == 1 else (f"{steps} rewards", f"γ^{steps}")
    rule = f"{reward}, the end" if first["terminated"] else f"{reward} + {discount}·{bootstrap}"
    exact = first["reward"] + first["discount"] * first["bootstrap"]
    sum_ = f"{compact(first['reward'])} + {compact(first['discount'])} × {number(first['bootstrap'])} = "
    cut = abs(first["target"] - exact) > 1e-3 * max(1, abs(exact))
    return [
        f"batch of {stats['size']}: loss {number(stats['loss'])}, mean |δ| {number(stats['error'])}",
        _status(schedule, replay),
        f"{entry_name(names, first['state'], first['action'])}: {rule}",
        f"target = {'' if first['terminated'] else sum_}{number(exact)}",
        *([f"       → {number(first['target'])} within the atoms' range"] if cut else []),
        f"δ      = {minus(first['target'], first['old'])} = {number(error, '+')}",
        f"gradient length {number(stats['gradient'])}",
        *([f"the loss is in reward units of {schedule.scale:.3g}"] if schedule.scale != 1 else []),
        *(_table(batch, names) if len(batch) > 1 else []),
    ]


def _table(batch: Records, names: Names) -> list[str]:
    columns, rows = 5 if (batch["weight"] != 1).any() else 4, []
    for sample in batch[:MAX_LISTED]:
        target, old = sample["target"], sample["old"]
        name = entry_name(names, sample["state"], sample["action"])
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
    width, low, high = max(map(len, actions)), f"{returns[0]:.3g}", f"{returns[-1]:.3g}"
    return [
        f"{'':{width}}  {low} {high:>{max(0, merged.shape[1] - len(low) - 1)}}  mean",
        *(
            f"{name:{width}} │{''.join(_BARS[height] for height in bars)}│ {number(mean)}"
            for name, bars, mean in zip(actions, heights, probs @ returns, strict=True)
        ),
    ]
