"""Checking a script without the app: running it until enough has been seen."""

import re
import sys
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from rltui.check.findings import Finding
from rltui.check.known_worlds import modelled_world
from rltui.check.learning import learning_of
from rltui.check.process import Script, ScriptProcess
from rltui.check.record import Record
from rltui.check.report import Report, Verdict, analyse
from rltui.errors import RltuiError
from rltui.formatting import compact
from rltui.threads import in_thread

if TYPE_CHECKING:
    from rltui.check.environment.in_script import ScriptEnv

FIRST_STEPS = 50_000
ENOUGH_CHANGES = 1000
MAX_WRITES = 600_000  # More would take long to judge.
SECONDS = 15.0  # From the first step.
MORE_SECONDS = 9.0  # For a network that could not be judged in those.
SECONDS_FOR_STEPS = 300.0  # The same, where the user has asked for a number of steps.
STARTING_SECONDS = 30.0  # For imports and whatever else comes before the first step.
NOISY_STEPS = 5000
# Mistakes in the formula itself, which made-up rewards cannot cause.
_FORMULA_CODES = ("no-subtraction", "wrong-sign", "argmax-for-max", "max-of-same-action", "wrong-next-state")


def check_script(script: Script, steps: int | None = None, seconds: float | None = None) -> Report:
    """Record `steps` steps; by default, as many as could change the verdict. Stop sooner after `seconds`."""
    if script.names_environment:
        return _check_environment(script, seconds)
    limit = seconds or (SECONDS_FOR_STEPS if steps else SECONDS)
    with ScriptProcess(script) as process:
        env = start_env_checks(script, _wait_for_first_step(process, limit))
        report = _watch(process, steps, limit, 0.0 if seconds or steps else MORE_SECONDS)
        random_returns = process.random_returns()
    record = report.record
    if not (len(record.steps) or record.unseen) and _defines_environment(script):
        return _check_environment(script, seconds)
    add_learning(report, random_returns)
    if _has_hardly_changed(report):
        report.findings[:0] = _bugs_under_noisy_rewards(script, limit, report)
    if env:
        report.add(env.result().analysis(report))
    return report


def start_env_checks(script: Script, record: Record) -> "Future[ScriptEnv] | None":
    """On another thread, if the script's environment is one that is checked."""
    env = record.env
    if not env.has_spaces or env.package in ("gym", "gymnasium"):
        return None
    from rltui.check.environment.in_script import ScriptEnv  # It takes a while to import.

    return in_thread(lambda: ScriptEnv(script, env.name), "rltui-environment")


def _defines_environment(script: Script) -> bool:
    from rltui.formats.environments import environment_classes

    with suppress(RltuiError):
        return script.path.suffix == ".py" and bool(environment_classes(script.path))
    return False


def _check_environment(script: Script, seconds: float | None) -> Report:
    from rltui.check.environment.alone import check_environment

    source = str(script.path.absolute() if script.folder else script.path)
    report = check_environment(source, seconds, script.folder)
    report.record.path = str(script.path)
    return report


def add_learning(report: Report, random_returns: list[float]) -> None:
    world = modelled_world(report.record) if len(report.episodes.ends) else None
    model = world.model() if world else None
    report.learning = learning_of(report, model, random_returns)


def _watch(process: ScriptProcess, steps: int | None, seconds: float, more_seconds: float = 0.0) -> Report:
    table = process.script.table
    record = process.read(0, 0)
    if not len(record.steps):
        return analyse(record)
    deadline = time.monotonic() + seconds
    wanted = steps or FIRST_STEPS + steps_until_table(process, table, seconds)
    while True:
        # The script runs a little ahead, by an amount that must not change its verdict.
        whole = process.read(wanted + 1, deadline - time.monotonic(), MAX_WRITES + 1)
        record = whole.first(min([wanted, *whole.writes["steps"][MAX_WRITES:][:1].tolist()]) or wanted)
        report = analyse(record)
        has_all = len(record.steps) >= wanted and (steps is not None or _is_settled(report))
        if has_all or record.finished:
            return report
        if time.monotonic() >= deadline and report.networks and report.verdict == Verdict.CANNOT_TELL:
            deadline += more_seconds
            seconds += more_seconds
            more_seconds = 0.0
        if time.monotonic() >= deadline:
            report.cut_short = f"It was stopped after {compact(seconds)} s; --seconds allows more."
        elif len(whole.writes) > MAX_WRITES or (record is whole and not process.has_more):
            report.cut_short = "It was stopped when the record was full."
        if report.cut_short:
            return report
        if len(record.steps) >= wanted:
            wanted *= 3


def _wait_for_first_step(process: ScriptProcess, seconds: float) -> Record:
    """Steps that cannot be recorded start the clock too."""
    deadline = time.monotonic() + max(seconds, STARTING_SECONDS)
    while True:
        record = process.read(1, 0.25)
        if record.unseen:
            deadline = min(deadline, time.monotonic() + seconds)
        if len(record.steps) or not process.has_more or time.monotonic() >= deadline:
            return record


def _has_hardly_changed(report: Report) -> bool:
    """Whether the table stayed so near its zeros that a mistake in the formula may not have shown."""
    if report.checks is None or report.verdict in (Verdict.PASS, Verdict.CRASH):
        return False
    return bool(report.checks.updates.changed.sum() < ENOUGH_CHANGES and report.checks.once_a_step)


def _bugs_under_noisy_rewards(script: Script, seconds: float, report: Report) -> list[Finding]:
    """Run the script again with rewards that make every update change something, and judge its formula."""
    with ScriptProcess(replace(script, keep_files=False), noisy_rewards=True) as process:
        _wait_for_first_step(process, seconds)
        noisy = _watch(process, NOISY_STEPS, min(seconds, SECONDS))
    rule = noisy.checks.rule if noisy.checks else None
    has_missing_brackets = rule is not None and rule.form == "missing-brackets"
    known = {(finding.code, finding.line) for finding in report.findings if finding.severity == "bug"}
    bugs = [
        finding
        for finding in noisy.findings
        if finding.severity == "bug" and (finding.code, finding.line) not in known
        if finding.code in _FORMULA_CODES or (finding.code == "other" and has_missing_brackets)
    ]
    if bugs:
        report.algorithm = noisy.algorithm
        report.alpha = noisy.alpha
        report.gamma = noisy.gamma
    how = "The table hardly changed, so these numbers are from a second run, with made-up rewards."
    return [replace(bug, message=f"{bug.message} {how}") for bug in bugs]


def steps_until_table(process: ScriptProcess, table: str | None, seconds: float) -> int:
    """Read until the table of that name is first written, which may be after another has been trained."""
    deadline = time.monotonic() + seconds
    record = Record()
    while table and process.has_more and (left := deadline - time.monotonic()) > 0:
        record = process.read(len(record.steps) + 5000, left)
        if any(table in known.aliases for known in record.tables):
            break
    return len(record.steps)


def why_no_steps(script: Script, record: Record) -> str:
    """For a record that has none."""
    if record.crash:
        line = "".join(re.findall(r"(?:, cell \d+)?, line \d+", record.crash)[-1:])
        missing = "ModuleNotFoundError" in record.crash
        hint = f"; it ran under {script.interpreter()}, and --python names another" if missing else ""
        return f"{script.path} crashed before its first step{line}: {record.crash.splitlines()[-1]}{hint}"
    if doubts := analyse(record).doubts:
        return f"no step of {script.path} was recorded; rltui cannot see {doubts[0]}"
    if record.finished and any("class Agent" in text for text in record.sources.values()):
        return f"{script.path} took no step; for a class Agent, use `rltui check FILE --against NAME`"
    when = "ended without a call" if record.finished else "has not yet made a call"
    return f"{script.path} {when} of step(action), or an update of a table of action values"


def print_traceback(record: Record) -> None:
    """On standard error, as Python would."""
    for line in record.crash.splitlines():
        print("".join(filter(str.isprintable, line)), file=sys.stderr)


def _is_settled(report: Report) -> bool:
    """False while the script may yet find a reward, change its ε, or learn to finish its episodes in time."""
    if report.networks:
        return report.verdict != Verdict.CANNOT_TELL
    passing = ("never-exploits", "ignores-truncation", "truncation-as-terminal", "drops-reward")
    if any(finding.code in passing for finding in report.findings):
        return False
    if report.epsilon and report.epsilon[1] > report.epsilon[0]:
        return False
    if (
        report.verdict == Verdict.CANNOT_TELL
        and report.is_judged
        and report.checks
        and report.checks.once_a_step
    ):
        return False
    makes = sum(len(re.findall(r"(?m)^[^#\n]*\bmake\(", text)) for text in report.record.sources.values())
    if report.verdict == Verdict.PASS and 1 < makes > len(report.record.envs):  # It may evaluate in another.
        return False
    changes = report.checks.updates.changed.sum() if report.checks else 0
    return bool((report.is_judged or changes > ENOUGH_CHANGES) and report.episodes.terminated.any())
