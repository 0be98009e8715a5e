"""Checking a script without the app: running it until enough has been seen."""

import re
import sys
import time

from rltui.errors import RltuiError
from rltui.watch.analysis import Report, analyse
from rltui.watch.process import Script, ScriptProcess
from rltui.watch.record import Record

FIRST_STEPS, ENOUGH_CHANGES = 50_000, 1000
# These leave time to judge the record within 20 s.
RUNNING_SECONDS, MAX_WRITES = 13.0, 600_000


def check_script(script: Script, steps: int | None = None) -> Report:
    """Record about `steps` steps; by default, more for as long as they could change the verdict."""
    deadline, wanted = time.monotonic() + RUNNING_SECONDS, steps or FIRST_STEPS
    with ScriptProcess(script) as process:
        wanted += 0 if steps else steps_until_table(process, script.table, RUNNING_SECONDS)
        while True:
            record = process.read(wanted, deadline - time.monotonic(), MAX_WRITES)
            report = analyse(record.first(steps) if steps else record, script.table)
            spent = time.monotonic() >= deadline or len(record.writes) >= MAX_WRITES
            if steps or spent or not process.has_more or _is_settled(report):
                return report
            wanted *= 3


def steps_until_table(process: ScriptProcess, table: str | None, seconds: float) -> int:
    """Read until the table of that name is first written, which may be after another has been trained."""
    deadline, record = time.monotonic() + seconds, Record()
    while table and process.has_more and (left := deadline - time.monotonic()) > 0:
        record = process.read(len(record.steps) + 5000, left)
        if any(table in known.aliases for known in record.tables):
            break
    return len(record.steps)


def require_steps(script: Script, record: Record) -> None:
    """Refuse a record with no step in it. A traceback goes to standard error first, as Python's would."""
    if len(record.steps):
        return
    if record.crash:
        for printed in record.crash.split("\n"):
            print("".join(filter(str.isprintable, printed)), file=sys.stderr)
        line = "".join(re.findall(r", line \d+", record.crash)[-1:])
        missing = "ModuleNotFoundError" in record.crash
        hint = f"; it ran under {script.interpreter()}, and --python names another" if missing else ""
        last = record.crash.splitlines()[-1]
        raise RltuiError(f"{script.path} crashed before its first step{line}: {last}{hint}")
    if record.finished and any("class Agent" in text for text in record.sources.values()):
        raise RltuiError(
            f"{script.path} took no step; for a class Agent, use `rltui check FILE --against NAME`"
        )
    when = "ended without a call" if record.finished else "has not yet made a call"
    raise RltuiError(f"{script.path} {when} of step(action) on an environment that also has reset()")


def _is_settled(report: Report) -> bool:
    """False while the script may yet find a reward, change its ε, or learn to finish its episodes in time."""
    passing = ("never-exploits", "ignores-truncation", "truncation-as-terminal")
    if any(finding.code in passing for finding in report.findings):
        return False
    if report.epsilon and report.epsilon[1] > report.epsilon[0]:
        return False
    changes = report.checks.updates.changed.sum() if report.checks else 0
    return bool((report.rule or changes > ENOUGH_CHANGES) and report.episodes.terminated.any())
