"""The checks that take no time, which are made whenever a user's own environment is trained."""

import io
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import redirect_stderr, redirect_stdout
from typing import Any

from rltui.check.environment.analysis import EnvChecks
from rltui.check.known_worlds import has_active_wrappers
from rltui.check.record import place_text
from rltui.check.remote_env import RemoteEnv
from rltui.threads import in_thread
from rltui.worlds.gym.exploring import seeded_globals

STEPS = 500
SECONDS = 0.5
PATIENCE_SECONDS = 5.0  # A step may never return.
_CODES = ("aliased-observation", "not-finite", "outside-space", "reset-incomplete", "actions-ignored")


def fault_notes(make: Callable[[], Any]) -> tuple[str, ...]:
    """`make` gives an environment that may be spoilt. If it fails, the run will say so at its own step."""
    with seeded_globals(), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        work = in_thread(lambda: _notes(RemoteEnv.of(make())), "rltui-environment")
        wait([work], PATIENCE_SECONDS)
    return work.result() if work.done() and not work.exception() else ()


def _notes(env: RemoteEnv) -> tuple[str, ...]:
    facts = env.facts()
    is_installed = "site-packages" in env.ask("places").get("step", [""])[0]
    # A copy of a wrapper may still read the original, through a closure.
    if is_installed or has_active_wrappers(facts):
        return ()
    sources: dict[str, str] = {}
    found = EnvChecks(env, sources, STEPS, SECONDS).basic_findings
    return tuple(
        f"{place_text(sources, each.file, each.line)}: {each.code}: {each.message}"
        for each in found
        if each.code in _CODES
    )
