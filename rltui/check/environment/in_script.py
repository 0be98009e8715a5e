"""Checking the environment of a script, in a second process that stops before the script's first step."""

from dataclasses import replace

from rltui.check.environment.analysis import EnvChecks
from rltui.check.environment.play import Episode
from rltui.check.findings import Analysis, Finding
from rltui.check.process import Script
from rltui.check.remote_env import env_of
from rltui.check.report import Report
from rltui.errors import RltuiError

LAST_EPISODES = 10


class ScriptEnv:
    """It is played at random when this is made. The script's own episodes stand for the best policy."""

    def __init__(self, script: Script, name: str) -> None:
        self._sources: dict[str, str] = {}
        self._checks: EnvChecks | None = None
        self._basic: list[Finding] = []
        self._failure = ""
        try:
            with env_of(script, name) as env:
                checks = EnvChecks(env, self._sources)
                self._basic = checks.basic_findings
                self._checks = checks
        except RltuiError as error:
            self._failure = str(error)

    def analysis(self, report: Report) -> Analysis:
        record = report.record
        analysis = Analysis(record, report.episodes)
        if self._checks is None:
            analysis.unchecked.append(
                f"the environment, which could not be played at random: {self._failure}"
            )
            return analysis
        for path, text in self._sources.items():
            record.sources.setdefault(path, text)
        found = [*self._basic, *self._checks.further_findings(_last_episodes(report), True)]
        known = {finding.code for finding in report.findings}
        analysis.findings = [_for_script(each, report) for each in found if each.code not in known]
        analysis.checked.append("the environment")
        return analysis


def _last_episodes(report: Report) -> list[Episode]:
    """Only their rewards and their endings are known."""
    episodes = report.episodes
    found = []
    for end in episodes.ends[-LAST_EPISODES:]:
        number = episodes.number[end]
        rewards = report.record.steps["reward"][episodes.number == number].tolist()
        unknown = [{"step": [int(end), step]} for step in range(len(rewards) + 1)]
        is_terminated = bool(episodes.terminated[end])
        found.append(
            Episode(0, int(episodes.starts[number]), unknown, [], rewards, is_terminated, not is_terminated)
        )
    return found


def _for_script(found: Finding, report: Report) -> Finding:
    """A fault is only a note where this script is not harmed by it."""
    learns_anyway = bool(report.learning.learned)
    is_harmless = {
        "ignores-seed": True,
        "aliased-observation": report.record.env.seen_by == "vector"
        or (learns_anyway and not report.has_bug),
        "hidden-state": learns_anyway,
        "outside-space": learns_anyway,
        # A lone `done` cannot tell the two kinds of ending apart.
        "time-limit-terminates": learns_anyway or not report.record.env.tells_truncation,
    }.get(found.code, False)
    message = f"{found.message} These steps are from rltui's own random play."
    if found.code in ("reward-loop", "ending-pays"):
        message = found.message
    return replace(found, severity="note" if is_harmless else found.severity, message=message)
