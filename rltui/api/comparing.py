"""Many runs of several algorithms or settings."""

from collections.abc import Callable, Sequence
from typing import Any

from rltui.algorithms.algorithm import Algorithm
from rltui.api.job import Source, find_world, sort_options
from rltui.api.policies import read_policy
from rltui.experiments.plan import SIZES, Choice, Plan, Sweeps, make_plan
from rltui.experiments.results import Comparison
from rltui.experiments.running import run_plan


def compare(
    world: Source,
    algos: Sequence[Choice] | str | Algorithm,
    *,
    runs: int | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    sweep: Sweeps | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[Comparison], object] | None = None,
    cancelled: Callable[[], bool] | None = None,
    **options: Any,
) -> Comparison:
    """`options` are rules, settings, ways of reading the world, `last` and `checks`.

    Ctrl-C raises a KeyboardInterrupt whose `partial` is the comparison so far.
    """
    plan, _ = prepare_plan(world, algos, sweep, runs=runs, episodes=episodes, steps=steps, **options)
    return run_plan(plan, jobs=jobs, scheduler=scheduler, progress=progress, cancelled=cancelled)


def prepare_plan(
    source: Source, algos: Sequence[Choice] | str | Algorithm, sweep: Sweeps | None = None, **options: Any
) -> tuple[Plan, list[str]]:
    """The plan, and the words that name its world on a command line."""
    sizes = {name: options.pop(name, None) for name in SIZES}
    reading, rules, settings = sort_options(options)
    origin, _ = find_world(source, reading)
    if "policy" in settings:
        settings["policy"] = read_policy(settings["policy"], origin.world.with_rules(rules))
    chosen = [algos] if isinstance(algos, str | Algorithm) else algos
    return make_plan(origin.world, chosen, rules | settings, sweep, **sizes), origin.words
