"""Writing the steps of a run to a CSV file, from which another run can learn offline."""

import csv
import io
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from rltui.arrays import Records
from rltui.errors import RltuiError
from rltui.files import replacing
from rltui.runs.loop import FOREVER, Until
from rltui.runs.offline import COLUMNS
from rltui.runs.run import NEVER, Diverged, Progress, Run
from rltui.worlds.columns import as_text
from rltui.worlds.rows import GROUPED
from rltui.worlds.world import World


def write_transitions(
    run: Run, path: Path, steps: int = FOREVER, until: Until = NEVER, progress: Progress | None = None
) -> int:
    """Advance the run and write each step it takes; returns how many. For its past, seek back first."""
    engine = run.engine
    if engine.algorithm.plans:
        raise RltuiError(f"{engine.algorithm.name} takes no actions, so it has no transitions to write")
    first, diverged, stopped = engine.steps, None, False
    with replacing(path) as stream:
        text = io.TextIOWrapper(stream, encoding="utf-8", newline="")
        writer, rows = csv.writer(text, lineterminator="\n"), _rows_for(engine.world)
        writer.writerow(COLUMNS)
        while not stopped and engine.steps < first + steps:
            before = engine.steps
            try:
                stopped = run.advance(min(first + steps - before, len(engine.recent.records)), until)
            except Diverged as error:
                diverged, stopped = error, True
            writer.writerows(rows(engine.recent.since(before)))
            stopped |= bool(progress and progress())
        text.detach()
    if diverged:
        raise diverged
    return engine.steps - first


def _rows_for(world: World) -> Callable[[Records], list[tuple[object, ...]]]:
    place = lru_cache(2**16)(lambda state: as_text(world.state_name(state)))
    move = lru_cache(2**16)(lambda state, action: as_text(world.action_names(state)[action]))
    # A fourth decimal keeps 1.234 from being taken for thousands.
    paid = lru_cache(2**10)(lambda reward: f"{reward}0" if GROUPED.fullmatch(str(reward)) else str(reward))

    def rows(steps: Records) -> list[tuple[object, ...]]:
        fields = steps[["origin", "action", "reward", "arrival", "terminated", "truncated"]].tolist()
        return [
            (place(state), move(state, action), paid(reward), place(after), int(ended), int(cut))
            for state, action, reward, after, ended, cut in fields
        ]

    return rows
