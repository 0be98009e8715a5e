"""A network's latest update, in words."""

from collections import Counter

import numpy as np

from rltui.algorithms.deep.replay import Replay
from rltui.algorithms.deep.routine import Routine
from rltui.algorithms.estimate import Overlay
from rltui.algorithms.wording import Names, entry_name, given, minus, number
from rltui.arrays import Floats, Record, Records

LESSON = np.dtype(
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


def _status(routine: Routine, replay: Replay) -> str:
    left = -int(routine.clock["steps"]) % routine.sync_every
    sync = f"τ {given(routine.tau)}" if routine.tau else f"sync in {left:,}" if left else "synced now"
    buffer = f"buffer {replay.fill['held']:,}/{len(replay.stored):,}" if routine.replays else "no replay"
    return f"{buffer}, {f'target {sync}' if routine.has_target else 'no target network'}"


def _waiting_lines(routine: Routine, replay: Replay) -> list[str]:
    if replay.fill["held"] < routine.wait:
        return [f"stored; updates begin at {routine.wait:,} steps", _status(routine, replay)]
    left = routine.train_every - int(routine.clock["steps"]) % routine.train_every
    return [f"stored; next update in {left:,}", _status(routine, replay)]


def update_lines(
    lesson: Record, batch: Records, routine: Routine, replay: Replay, after: str, names: Names
) -> list[str]:
    """Five lines on the update and its first sample, then the whole batch."""
    if not routine.just_updated(lesson):
        return _waiting_lines(routine, replay)
    batch, first, network = batch[: lesson["size"]], batch[0], "Q⁻" if lesson["has_target"] else "Q"
    bootstrap = f"{network}({after},argmax Q)" if lesson["double"] else f"max {network}({after},·)"
    steps, error = int(first["steps"]), first["target"] - first["old"]
    reward, discount = ("r", "γ") if steps == 1 else (f"{steps} rewards", f"γ^{steps}")
    rule = f"{reward}, the end" if first["terminated"] else f"{reward} + {discount}·{bootstrap}"
    exact = first["reward"] + first["discount"] * first["bootstrap"]
    sum_ = f"{given(first['reward'])} + {given(first['discount'])} × {number(first['bootstrap'])} = "
    cut = abs(first["target"] - exact) > 1e-3 * max(1, abs(exact))
    return [
        f"batch of {lesson['size']}: loss {number(lesson['loss'])}, mean |δ| {number(lesson['error'])}",
        _status(routine, replay),
        f"{entry_name(names, first['state'], first['action'])}: {rule}",
        f"target = {'' if first['terminated'] else sum_}{number(exact)}",
        *([f"       → {number(first['target'])} within the atoms' range"] if cut else []),
        f"δ      = {minus(first['target'], first['old'])} = {number(error, '+')}",
        f"gradient length {number(lesson['gradient'])}",
        *(_table(batch, names) if len(batch) > 1 else []),
    ]


def _table(batch: Records, names: Names) -> list[str]:
    weighted = (batch["weight"] != 1).any()
    rows = [("sample", "target", "Q", "δ", "weight")]
    for sample in batch[:MAX_LISTED]:
        target, old = sample["target"], sample["old"]
        name = entry_name(names, sample["state"], sample["action"])
        rows.append((name, number(target), number(old), number(target - old, "+"), f"{sample['weight']:.2f}"))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)][: 5 if weighted else 4]
    lines = [" ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
    return lines + ([f"and {len(batch) - MAX_LISTED:,} more"] if len(batch) > MAX_LISTED else [])


def batch_overlay(lesson: Record, batch: Records, routine: Routine) -> Overlay | None:
    if not routine.just_updated(lesson):
        return None
    counts = Counter(batch["state"][: lesson["size"]].tolist())
    most = max(counts.values())
    return Overlay("sampled batch", {state: count / most for state, count in counts.items()})


def distribution_lines(
    chances: Floats, returns: Floats, actions: tuple[str, ...], columns: int = 26
) -> list[str]:
    """A bar chart of one line for each action, to one scale. Neighbouring atoms merge to fit."""
    merged = np.add.reduceat(chances, np.arange(0, len(returns), -(-len(returns) // columns)), axis=1)
    heights = np.ceil(merged / merged.max() * (len(_BARS) - 1) - 0.1).astype(int)
    width, low, high = max(map(len, actions)), f"{returns[0]:.3g}", f"{returns[-1]:.3g}"
    return [
        f"{'':{width}}  {low} {high:>{max(0, merged.shape[1] - len(low) - 1)}}  mean",
        *(
            f"{name:{width}} │{''.join(_BARS[height] for height in bars)}│ {number(mean)}"
            for name, bars, mean in zip(actions, heights, chances @ returns, strict=True)
        ),
    ]
