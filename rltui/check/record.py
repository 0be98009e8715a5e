"""The record of a script: its steps, its writes to tables, its source and what it printed."""

import codecs
import math
import re
from collections import Counter, deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rltui.check.network_record import NetworkRecord
from rltui.check.recorder.notebook import cell_and_line, is_notebook
from rltui.check.scratch.folder import FileChanges

Array = NDArray[Any]
Key = tuple[Any, ...]
# Observations, actions and entries are positions in `Record.keys`.
STEP = np.dtype(
    [
        ("obs", "i4"),
        ("action", "i4"),
        ("reward", "f8"),
        ("next_obs", "i4"),
        ("flags", "i4"),
        ("site", "i4"),
        ("env", "i4"),
    ]
)
# `steps` had been taken when the write was made. It was worked out before the `lag` writes that precede it.
WRITE = np.dtype(
    [
        ("steps", "i4"),
        ("table", "i4"),
        ("site", "i4"),
        ("entry", "i4"),
        ("old", "f8"),
        ("new", "f8"),
        ("lag", "i4"),
    ]
)

MAX_STEPS = 1_000_000
MAX_BYTES = 200 * 2**20
MAX_LINES = 10_000
MAX_LINE_LENGTH = 500
_KEY_BYTES = 150


class EnvFacts(NamedTuple):
    name: str = ""
    is_registered: bool = False  # It came from `gym.make`.
    package: str = ""  # That of its class.
    has_spaces: bool = False
    options: str = "{}"
    wrappers: list[str] = []  # noqa: RUF012
    states: int = 0  # 0 where these are not known.
    actions: int = 0
    step_limit: int = 0
    tells_truncation: bool = True  # False for a lone `done`, which may also mean a time limit.
    tells_ends: bool = True  # False for a home-made world that has no `done`.
    seen_by: str = "step"  # Or "vector", "library", "function", or "updates" if the steps were inferred.

    @property
    def problem(self) -> tuple[str, str]:
        """What two environments share if they pose the same problem."""
        return self.name, self.options

    @property
    def resets_itself(self) -> bool:
        return any("autoreset" in wrapper.lower() for wrapper in self.wrappers)


class Site(NamedTuple):
    """A line that steps or writes, and the text of each operand that feeds its write."""

    path: str
    line: int
    operands: list[str]


class RecordedTable(NamedTuple):
    names: list[str]  # All that it goes by, the outermost first.
    initial: Array | None  # An array's content when it was found. A dict or a list reports its own as writes.

    @property
    def name(self) -> str:
        return self.names[0] if self.names else "the table"

    @property
    def aliases(self) -> set[str]:
        """What `--table` may call it. An attribute goes by its last name too."""
        return {form for name in self.names for form in (name, name.rpartition(".")[2])}

    @property
    def is_integer(self) -> bool:
        return self.initial is not None and self.initial.dtype.kind in "iu"


@dataclass
class Record:
    """It only grows, and its arrays are replaced as it does, so a shallow copy stays whole."""

    path: str = ""  # Of the script, as the user gave it.
    chosen_table: str | None = None  # The variable that the user has named as the one to judge.
    has_arguments: bool = False  # They may replace the settings that its source has.
    envs: list[EnvFacts] = field(default_factory=list)  # Each has its own stream of steps.
    keys: list[Key] = field(default_factory=list)
    sites: list[Site] = field(default_factory=list)
    tables: list[RecordedTable] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)  # By path; the script is first.
    steps: Array = field(default_factory=lambda: np.zeros(0, STEP))
    writes: Array = field(default_factory=lambda: np.zeros(0, WRITE))
    operands: Array = field(default_factory=lambda: np.zeros(0))  # Of each write, as its site lists them.
    networks: NetworkRecord = field(default_factory=NetworkRecord)
    output: deque[tuple[int, str]] = field(default_factory=lambda: deque(maxlen=MAX_LINES))  # Step and line.
    finished: bool = False  # The script has ended by itself.
    crash: str = ""  # Its traceback.
    unseen: tuple[str, ...] = ()  # What the recorder knows that it missed.
    has_other_processes: bool = False  # The script started some, which are not recorded.
    files: FileChanges = field(default_factory=FileChanges)

    @property
    def env(self) -> EnvFacts:
        """The kind of environment that took the most steps."""
        counts: Counter[tuple[str, str]] = Counter()
        for facts, count in zip(self.envs, np.bincount(self.steps["env"]).tolist(), strict=False):
            counts[facts.problem] += count
        return max(self.envs, key=lambda facts: counts[facts.problem], default=EnvFacts())

    def in_envs(self, test: Callable[[EnvFacts], bool]) -> Array:
        """For each step, whether its environment passes a test."""
        return np.array([test(facts) for facts in self.envs], bool).take(self.steps["env"])

    def step_site(self, step: int) -> Site:
        """The line that took a step, counted from 0."""
        return self.sites[int(self.steps["site"][step])]

    def snapshot(self) -> "Record":
        """A copy that another thread can read while this one grows."""
        return replace(self, output=self.output.copy(), networks=self.networks.first(math.inf))

    def first(self, steps: int) -> "Record":
        """The record as it was just before the step after these."""
        if steps >= len(self.steps):
            return self
        writes = self.writes[self.writes["steps"] <= steps]
        networks = self.networks.first(steps)
        return replace(
            self, steps=self.steps[:steps], writes=writes, networks=networks, finished=False, crash=""
        )


def locate(sources: Mapping[str, str], path: str, line: int) -> tuple[int | None, int]:
    """The cell and the line within it, for a line of a notebook's text. A script has no cells."""
    return cell_and_line(sources[path], line) if is_notebook(path) and path in sources else (None, line)


def place_text(sources: Mapping[str, str], path: str, line: int) -> str:
    """Such as `train.py:18`, or `lab.ipynb, cell 4, line 7`."""
    cell, line = locate(sources, path, line)
    name = Path(path).name
    return f"{name}, cell {cell}, line {line}" if cell else f"{name}:{line}"


class RecordBuilder:
    """Puts the recorder's batches together."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self.random_returns: list[float] | None = None  # None until they have been sent.
        self.env_address = ""  # Where the recorder serves the script's environment, if it was asked to.
        self.step_count = self.write_count = self._size = 0
        self._parts: dict[str, list[Array]] = {"steps": [], "writes": [], "operands": []}
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._line = ""

    @property
    def is_full(self) -> bool:
        return self.step_count >= MAX_STEPS or self._size + self.record.networks.size >= MAX_BYTES

    def add(self, batch: list[Any]) -> None:
        writes, operands, steps, events = batch
        parts = {
            "steps": np.frombuffer(steps, STEP),
            "writes": np.frombuffer(writes, WRITE),
            "operands": np.frombuffer(operands),
        }
        for name, part in parts.items():
            self._parts[name].append(part)
            self._size += part.nbytes
        self.step_count += len(parts["steps"])
        self.write_count += len(parts["writes"])
        for kind, *facts in events:
            getattr(self, f"_on_{kind}")(*facts)

    def add_random(self, batch: list[Any]) -> None:
        """Take only the returns of random play, if the batch has them."""
        for kind, *facts in batch[-1]:
            if kind == "random":
                self._on_random(*facts)

    def build(self) -> Record:
        """The record, with all that has been added."""
        for name, parts in self._parts.items():
            setattr(self.record, name, np.concatenate([getattr(self.record, name), *parts]))
            parts.clear()
        return self.record

    def end(self) -> None:
        if self._line:
            self._on_output(self.step_count, b"\n")
        self.record.finished = True

    def crash(self, traceback: str) -> None:
        def located(found: re.Match[str]) -> str:
            cell, line = locate(self.record.sources, found[1], int(found[2]))
            return f'File "{found[1]}", cell {cell}, line {line}' if cell else found[0]

        self.record.crash = self.record.crash or re.sub(r'File "(.*)", line (\d+)', located, traceback)

    _on_end = end
    _on_crash = crash

    def _on_network(self, kind: str, *facts: Any) -> None:
        self.record.networks.add(kind, *facts)

    def _on_unseen(self, what: str) -> None:
        self.record.unseen += (what,)

    def _on_random(self, returns: list[float]) -> None:
        self.random_returns = returns

    def _on_serving(self, address: str) -> None:
        self.env_address = address

    def _on_key(self, key: Key) -> None:
        self.record.keys.append(key)
        self._size += _KEY_BYTES

    def _on_env(self, facts: dict[str, Any]) -> None:
        self.record.envs.append(EnvFacts(**facts))

    def _on_site(self, path: str, line: int, operands: list[str]) -> None:
        self.record.sites.append(Site(path, line, operands))

    def _on_source(self, path: str, text: str) -> None:
        self.record.sources[path] = text

    def _on_table(self, names: list[str], content: tuple[str, tuple[int, ...], bytes] | None) -> None:
        initial = np.frombuffer(content[2], content[0]).reshape(content[1]) if content else None
        self.record.tables.append(RecordedTable(names, initial))
        self._size += len(content[2]) if content else 0

    def _on_output(self, step: int, data: bytes) -> None:
        *lines, rest = (self._line + self._decoder.decode(data)).split("\n")
        # A progress bar writes over its line.
        shown = (line.rstrip("\r").rpartition("\r")[2] for line in lines)
        self.record.output.extend((step, line[:MAX_LINE_LENGTH]) for line in shown)
        self._line = rest[-MAX_LINE_LENGTH:]
