"""The command line that repeats a run."""

import shlex
from collections.abc import Mapping
from typing import Any, NamedTuple

from rltui.api.job import world_words
from rltui.experiments.spelling import flags_for, setting_flags
from rltui.runs.run import Run
from rltui.runs.timeline import Change
from rltui.worlds.world import World


class CommandLine(NamedTuple):
    text: str
    caveat: str  # Why it will not give the same numbers. Empty if it will.


def command_line(run: Run, source: str, base: World, reading: Mapping[str, Any] | None = None) -> CommandLine:
    """`base` is the world that `source` opens as, with the options `reading`: format, tiles, start, goal."""
    engine, timeline = run.engine, run.timeline
    algorithm, rules = engine.algorithm, base.rules_to_become(engine.world)
    words = ["rltui", "train", *world_words(source, reading or {}), *flags_for(rules or {})]
    words += ["--algo", algorithm.name, *setting_flags(algorithm, engine.settings)]

    caveat = ""
    if played := timeline.events[: timeline.played]:
        what = "changed" if isinstance(played[0], Change) else "driven by hand"
        caveat = f"This run was {what} at step {played[0].step:,}; only a saved run repeats that."
    elif timeline.checkpoints[0][0].steps:
        caveat = "This run began under other versions; only a saved run repeats it."
    elif rules is None:
        caveat = f"The world is not as {source} has it; write the layout first."
    return CommandLine(shlex.join([*words, "--steps", str(engine.steps)]), caveat)
