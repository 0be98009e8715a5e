"""Checking an environment by itself: playing it at random, and then learning it."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rltui.check.environment.analysis import EnvChecks
from rltui.check.environment.best_policy import best_episodes
from rltui.check.environment.play import Episode
from rltui.check.environment.reward_checks import behaviour, pays_alike
from rltui.check.episodes import Episodes
from rltui.check.learning import Learning, Mean
from rltui.check.process import Script
from rltui.check.record import STEP, Array, Record
from rltui.check.recorder.stream import FIRST, TERMINATED, TRUNCATED, UNKNOWN
from rltui.check.remote_env import NotServed, RemoteEnv, RemoteFailure, env_of
from rltui.check.report import Report
from rltui.errors import RltuiError
from rltui.formatting import counted, three_figures

LEARNING_SECONDS = 10.0
_DRIVER = Path(__file__).with_name("driver.py")


@dataclass
class EnvReport(Report):
    """Its record holds the steps of random play."""

    behaviour: str = ""

    @property
    def title(self) -> str:
        return "An environment"

    @property
    def setting_texts(self) -> list[str]:
        return []

    @property
    def outcome(self) -> str:
        random = self.learning.random
        return " ".join(
            [self.behaviour, f"Random play gets {three_figures(random.value)}." if random else ""]
        ).strip()

    @property
    def left_out(self) -> list[str]:
        return self.unchecked


def check_environment(source: str, seconds: float | None = None, folder: Path | None = None) -> EnvReport:
    """`source` is `gym:ID` or names a file. It is made in a process of its own, as a script is run."""
    try:
        with env_of(Script(_DRIVER, [source], sys.executable, folder=folder)) as env:
            return report_on(env, source, seconds or LEARNING_SECONDS)
    except NotServed as error:
        why = error.record.crash.splitlines()[-1:] or ["it took too long to make"]
        raise RltuiError(f"{source}: {why[0].removeprefix('SystemExit: ')}") from None


def report_on(env: RemoteEnv, source: str, seconds: float) -> EnvReport:
    record = Record(path=source, envs=[env.facts()], finished=True)
    report = EnvReport(record, Episodes(record))
    try:
        _check(EnvChecks(env, record.sources), report, seconds)
    except RemoteFailure as error:
        record.crash = _own_frames(error.traceback)
        if record.crash.rstrip().endswith("NotImplementedError"):
            record.crash = f"{record.crash.rstrip()}: an environment must define both step and reset"
    report.findings.sort(key=lambda finding: (finding.severity, finding.step))
    return report


def _own_frames(traceback: str) -> str:
    """Without those of Gymnasium's wrappers and of rltui's."""
    return re.sub(
        r'  File ".*[/\\](gymnasium|rltui)[/\\](core|wrappers|worlds).*\n(    .*\n)*', "", traceback
    )


def _check(checks: EnvChecks, report: EnvReport, seconds: float) -> None:
    record = report.record
    record.steps = _steps_of(checks.random)
    report.episodes = Episodes(record)
    report.is_judged = True
    random = _mean(checks.random)
    report.learning = Learning(random=random)
    report.findings += checks.basic_findings
    played = counted(len(checks.random), "episode")
    if checks.has_incomplete_reset:
        report.checked.append(f"the reset, in {played}")
        report.unchecked.append("the observations' bounds and the seed")
    else:
        report.checked.append(f"the observations, the reset and the seed, in {played}")
    if checks.has_wrong_steps:
        report.unchecked.append("the endings and the rewards, until that is mended")
        return
    best = _learn(checks, report, seconds)
    report.learning = Learning(random, _mean(best), random)
    report.findings += checks.further_findings(best, is_learned=bool(report.learning.learned))
    report.checked.append("the endings")
    if pays_alike(checks.random + best):
        report.doubts.append("the rewards, as every episode earned the same")
    elif best:
        report.checked.append("what the rewards pay for")


def _learn(checks: EnvChecks, report: EnvReport, seconds: float) -> list[Episode]:
    try:
        best, engine = best_episodes(checks.player, checks.random, seconds)
    except RemoteFailure:
        raise
    except RltuiError as error:
        report.doubts.append(f"what the rewards pay for, as it could not be learned: {error}")
        return []
    report.behaviour = f"{engine.algorithm_spec.title} was given {engine.steps:,} steps. {behaviour(best)}"
    return best


def _mean(episodes: list[Episode]) -> Mean | None:
    return Mean.of(np.array([episode.total for episode in episodes]))


def _steps_of(episodes: list[Episode]) -> Array:
    steps = np.zeros(sum(map(len, episodes)), STEP)
    steps["obs"] = steps["next_obs"] = steps["action"] = UNKNOWN
    steps["reward"] = [reward for episode in episodes for reward in episode.rewards]
    for episode in episodes:
        steps["flags"][episode.start] |= FIRST
        steps["flags"][episode.start + len(episode) - 1] |= TERMINATED if episode.terminated else TRUNCATED
    return steps
