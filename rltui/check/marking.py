"""Checking many scripts at once, with a row for each."""

import ast
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Semaphore
from typing import NamedTuple

from rltui.check.checking import check_script, why_no_steps
from rltui.check.episodes import Episodes
from rltui.check.process import Script
from rltui.check.record import Record, place_text
from rltui.check.recorder.notebook import is_notebook, notebook_text
from rltui.check.report import Report, Verdict
from rltui.check.text import report_fields
from rltui.errors import RltuiError
from rltui.files import csv_writer
from rltui.formats.delimited import as_text
from rltui.system import usable_cores
from rltui.threads import in_thread

MAX_SCRIPTS = 2000
_SKIPPED_FOLDERS = ("__pycache__", "__MACOSX", "site-packages", "node_modules")


class ScriptMark(NamedTuple):
    """What is kept of one script's report. Its record would take too much memory."""

    file: str
    verdict: Verdict
    algorithm: str
    settings: str
    learned: str  # "yes", "no", or nothing if that is not known.
    why: str  # The first bug, the crash, or what could not be judged.
    fields: dict[str, object]  # For JSON.


def scripts_in(script: Script) -> list[Script]:
    """The script itself or, for a folder, those in it and below it that none of the others imports."""
    if script.names_environment:
        return [script]
    if not script.path.is_dir():
        script.require_file()
        return [script]
    paths = sorted(_files_below(script.path))
    imported = {module for path in paths for module in _imported_files(path) if module != path}
    found = [replace(script, path=path, folder=path.parent) for path in paths if path not in imported]
    if not found:
        raise RltuiError(f"{script.path} holds no .py or .ipynb file")
    return found


def _files_below(top: Path) -> Iterator[Path]:
    count = 0
    for folder, inner, names in os.walk(top):
        if "pyvenv.cfg" in names or "conda-meta" in inner:  # A Python installation.
            inner.clear()
            continue
        inner[:] = [name for name in inner if not name.startswith(".") and name not in _SKIPPED_FOLDERS]
        for name in names:
            if name.lower().endswith((".py", ".ipynb")) and not name.startswith((".", "__init__.", "setup.")):
                count += 1
                if count > MAX_SCRIPTS:
                    raise RltuiError(f"{top} holds over {MAX_SCRIPTS:,} scripts; name a smaller folder")
                yield Path(folder, name)


def _imported_files(path: Path) -> Iterator[Path]:
    """Where the modules that a script imports would be, if they were its own."""
    with suppress(OSError, SyntaxError, ValueError, SystemExit, RecursionError):  # Its own row will say so.
        data = path.read_bytes()
        for node in ast.walk(ast.parse(notebook_text(data) if is_notebook(path.name) else data)):
            if isinstance(node, ast.Import | ast.ImportFrom):
                package = node.module or "" if isinstance(node, ast.ImportFrom) else ""
                for name in (package, *(f"{package}.{alias.name}" for alias in node.names)):
                    yield path.parent / f"{name.strip('.').replace('.', '/')}.py"


def mark_scripts(
    scripts: Sequence[Script],
    steps: int | None,
    seconds: float | None,
    progress: Callable[[float, str], object],
) -> list[ScriptMark]:
    """As many at a time as there are cores, in the order given."""
    cores = Semaphore(usable_cores())

    def mark(script: Script) -> ScriptMark:
        try:
            return _mark_of(script, check_script(script, steps, seconds))
        except Exception as error:  # One script must cost only its row.
            return _failed(script, error)
        finally:
            cores.release()

    futures = []
    for started, script in enumerate(scripts):
        cores.acquire()
        progress(started / len(scripts), script.path.name)
        futures.append(in_thread(partial(mark, script), "rltui-mark"))
    return [future.result() for future in futures]


def _mark_of(script: Script, report: Report) -> ScriptMark:
    record = report.record
    why = ""
    if report.verdict == Verdict.BUG:
        bug = report.findings[0]
        why = f"{bug.code}, {place_text(record.sources, bug.file, bug.line)}"
    elif report.verdict == Verdict.CRASH:
        why = record.crash.splitlines()[-1] if record.crash else why_no_steps(script, record)
    elif report.verdict == Verdict.CANNOT_TELL:
        why = f"not judged: {next(iter(report.doubts), 'the updates')}"
    algorithm = report.title if report.algorithm else ""
    settings = ", ".join(report.setting_texts)
    learned = {True: "yes", False: "no", None: ""}[report.learning.learned]
    return ScriptMark(record.path, report.verdict, algorithm, settings, learned, why, report_fields(report))


def _failed(script: Script, error: Exception) -> ScriptMark:
    why = str(error) if isinstance(error, RltuiError) else f"rltui failed on it, with {error!r:.200}"
    record = Record(path=str(script.path))
    return _mark_of(script, Report(record, Episodes(record), doubts=[f"the script, as {why}"]))


def write_marks(marks: Sequence[ScriptMark], path: Path) -> None:
    numbers = ("alpha", "gamma", "epsilon")
    with csv_writer(path) as writer:
        writer.writerow(["file", "verdict", "algorithm", *numbers, "settings", "learned", "why"])
        for mark in marks:
            known = [mark.fields[name] for name in ("algorithm", *numbers)]
            writer.writerow(
                [as_text(mark.file), mark.verdict, *known, mark.settings, mark.learned, as_text(mark.why)]
            )
