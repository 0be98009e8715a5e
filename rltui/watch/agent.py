"""The findings for a user's class `Agent`, whose updates are recorded here and whose `act` is probed."""

import ast
from dataclasses import replace
from numbers import Real

import numpy as np

from rltui.algorithms.parts.explain import entry_name
from rltui.algorithms.parts.records import Transition
from rltui.algorithms.user.code import UserCode
from rltui.algorithms.user.learner import UserLearner
from rltui.arrays import Rng
from rltui.formatting import four_figures
from rltui.watch.acting_checks import Choices, first_index_ties, never_exploits, never_explores, picks_worst
from rltui.watch.analysis import Report, judge
from rltui.watch.episodes import Episodes
from rltui.watch.findings import KNOWN, Finding, finding
from rltui.watch.history import History
from rltui.watch.record import STEP, WRITE, Array, EnvFacts, Key, Record, Site, Table
from rltui.watch.recorder.dataflow import last_name, targets_of
from rltui.watch.recorder.stream import FIRST, TERMINATED, TRUNCATED
from rltui.watch.rules import fit
from rltui.watch.source import StepSource
from rltui.watch.update_checks import LINEAR, UpdateChecks
from rltui.watch.updates import match
from rltui.worlds.mdp import Mdp
from rltui.worlds.world import World

PROBES = 1000  # Calls of `act` for each kind of row.
_LEARN, _ACT = range(2)  # The sites.


class AgentRecorder:
    def __init__(self, learner: UserLearner, code: UserCode, world: World) -> None:
        self._learner, self._code, self._world = learner, code, world
        self._initial = self._table().copy()
        self._before = self._initial.copy()
        self._epsilon = getattr(learner.agent, "epsilon", None)
        self._keys: dict[Key, int] = {}
        self._steps: list[tuple[float, ...]] = []
        self._writes: list[tuple[float, ...]] = []
        self._operands: list[float] = []

    def add(self, t: Transition, first: bool) -> None:
        """A step that the agent has just learned from."""
        table = self._table()
        state, action = int(t.state), int(t.action) if table.shape[1] > 1 else 0
        flags = TERMINATED * bool(t.terminated) | TRUNCATED * bool(t.truncated) | FIRST * bool(first)
        keys = self._key(state), self._key(action)
        self._steps.append((*keys, t.reward, self._key(int(t.next_state)), flags, _ACT))
        alpha = getattr(self._learner.agent, "alpha", None)
        # A step that changes nothing is taken for an update of its own entry.
        for entry in map(tuple, np.argwhere(table != self._before).tolist() or [[state, action]]):
            old, new = self._before[entry], table[entry]
            self._writes.append((len(self._steps), 0, _LEARN, self._key(*entry), old, new))
            self._operands += [float(alpha) if isinstance(alpha, Real) else np.nan, self._world.gamma]
            self._before[entry] = new

    def causes(self, name: str, title: str, alpha: float | None, step: int) -> list[Finding]:
        """Why its table departs from that of the algorithm `name`, as it first does at `step`."""
        record = self._record()
        report = Report(record, Episodes(record.steps))
        with np.errstate(all="ignore"):
            updates = next(match(History(record, [0], "action last"), report.episodes))
            rule = fit(updates)
            # An agent that asks for a next action where the algorithm has none is given one at random.
            was_given_one = self._learner.needs_next_action() and name != "sarsa"
            if rule and rule.next_value == "some action" and was_given_one:
                report.algorithm = rule.algorithm
                report.checks = UpdateChecks(updates, None)
            else:
                judge(report, UpdateChecks(updates, rule, self._entry_name), acting=False)
        assert report.checks
        # Its table starts away from 0, so a flaw that does harm has shown in the numbers.
        found = [
            one for one in report.findings if one.severity == "bug" or one.code == "truncation-as-terminal"
        ]
        causes = []
        if rule and report.algorithm != name and name in KNOWN:
            known = KNOWN[rule.algorithm]
            causes.append(f"Your target {known.target}, as {known.title} does.")
        if rule and abs(rule.gamma - self._world.gamma) > 1e-6:
            other = f"Your target discounts by {four_figures(rule.gamma)}, not by γ."
            causes.append("Your target leaves out the discount γ." if rule.gamma == 1 else other)
        if rule and report.alpha and alpha and abs(report.alpha - alpha) > 1e-6:
            causes.append(
                f"Your step size is {four_figures(report.alpha)}, where α is {four_figures(alpha)}."
            )
        place = report.checks.source.next_value() if causes else report.checks.source.place
        if not (found or causes):
            linear = [one.message for one in report.findings if one.message.startswith(LINEAR)]
            unknown = f"Your table departs from {title}'s at step {step:,}, for no cause that is known here."
            causes = linear or [unknown]
        found += [finding("other", True, step - 1, place, cause) for cause in causes]
        return [replace(item, severity="bug") for item in found]

    def probe_act(self, rng: Rng, model: Mdp | None, has_given_epsilon: bool) -> list[Finding]:
        """Call `act` on rows of values that are made up for it. This spoils its table."""
        record, counts = self._record(), np.asarray(self._learner.agent.choices)
        source = StepSource(record, record.sites[_ACT])
        state = int(np.argmax(counts if model is None else counts * ~model.terminal))
        # An ε that the user has asked for, or one that is still falling, is no mistake.
        harms = not has_given_epsilon and getattr(self._learner.agent, "epsilon", None) == self._epsilon

        def probe(rows: Array) -> Choices:
            actions = []
            for row in rows:
                self._table()[state, : len(row)] = row
                actions.append(self._learner.act(state, rng)[0])
            return Choices(np.zeros(len(rows), int), rows, np.array(actions))

        rows = 10.0 * rng.permuted(np.tile(np.arange(1, counts[state] + 1), (PROBES, 1)), axis=1)
        usual = probe(rows)
        found = [*picks_worst(usual, source)] or [
            *never_exploits(usual, source, harms, "Whatever the values")
        ]
        if not found:
            negative = probe(rows - rows.max() - 10)
            first_is_best = probe(np.column_stack([rows.max(axis=1) + 10, rows[:, 1:]]))
            found += never_exploits(negative, source, harms, "When all values are negative")
            found += never_exploits(first_is_best, source, harms, "When action 0 is the best")
        # Values this close leave room for a softmax or a bonus to choose another action.
        found += never_explores(probe(rows / 1e4), source, harms)
        return [*found, *first_index_ties(probe(np.zeros_like(rows)), source, "")]

    def _table(self) -> Array:
        """State values are like action values with one action."""
        table = self._learner.table
        return table.reshape(len(table), -1)

    def _key(self, *key: int) -> int:
        return self._keys.setdefault(key, len(self._keys))

    def _entry_name(self, state: int, action: int) -> str:
        if self._learner.table.ndim == 1:
            return f"V {self._world.state_name(state)}"
        return f"Q {entry_name(self._world, state, action)}"

    def _record(self) -> Record:
        code = self._code
        stores = [
            target.lineno
            for node in ast.walk(ast.parse(code.text))
            for target in targets_of(node)
            if isinstance(target, ast.Subscript)
            and any(last_name(part) in ("q", "v") for part in ast.walk(target.value))
        ]
        learn = code.line_of("learn") or 1
        act = code.line_of("act") or learn
        update = min((line for line in stores if line > learn), default=max(stores, default=learn))
        return Record(
            env=EnvFacts(self._world.name, actions=self._initial.shape[1]),
            keys=list(self._keys),
            sites=[Site(code.path, update, ["alpha", "gamma"]), Site(code.path, act, [])],
            tables=[Table(["self.q"], self._initial)],
            sources={code.path: code.text},
            steps=np.array(self._steps, STEP),
            writes=np.array(self._writes, WRITE),
            operands=np.array(self._operands),
            finished=True,
        )
