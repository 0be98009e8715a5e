"""A report on a script: what all the analysers make of its record, and the verdict."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from rltui.check.episodes import Episodes
from rltui.check.findings import Analysis
from rltui.check.learning import Learning
from rltui.check.loop import analyse_loop
from rltui.check.networks.analysis import NetworkAnalysis, analyse_networks
from rltui.check.record import Record
from rltui.check.tables.analysis import TableAnalysis, analyse_tables
from rltui.check.tables.update_checks import UpdateChecks


class Verdict(StrEnum):
    PASS = "pass"  # The updates were judged, on enough evidence, and no bug was found.
    BUG = "bug"
    CRASH = "crash"  # Or it took no step.
    CANNOT_TELL = "cannot-tell"


@dataclass
class Report(Analysis):
    """The analyses together."""

    analyses: list[Analysis] = field(default_factory=list)
    learning: Learning = field(default_factory=Learning)
    cut_short: str = ""  # Why less was watched than was wanted, if it was.

    def add(self, analysis: Analysis) -> None:
        self.analyses.append(analysis)
        self.findings += analysis.findings
        self.checked += analysis.checked
        self.unchecked += analysis.unchecked
        self.doubts += analysis.doubts
        self.is_judged |= analysis.is_judged
        if self.algorithm is None and (analysis.algorithm or analysis.epsilon):
            self.algorithm = analysis.algorithm
            self.alpha = analysis.alpha
            self.gamma = analysis.gamma
            self.epsilon = analysis.epsilon
            self.settings = analysis.settings
        if analysis.learned_from is not None:
            self.learned_from = analysis.learned_from
        self.findings.sort(key=lambda finding: (finding.severity, finding.step))

    @property
    def verdict(self) -> Verdict:
        if self.has_bug:
            return Verdict.BUG
        if self.record.crash or not (len(self.record.steps) or self.doubts):
            return Verdict.CRASH
        return Verdict.PASS if self.is_judged and not self.doubts else Verdict.CANNOT_TELL

    @property
    def _of_tables(self) -> TableAnalysis | None:
        return next((each for each in self.analyses if isinstance(each, TableAnalysis)), None)

    @property
    def checks(self) -> UpdateChecks | None:
        """Those of the script's table, if one was found."""
        return self._of_tables.checks if self._of_tables else None

    @property
    def tables(self) -> list[str]:
        return self._of_tables.tables if self._of_tables else []

    @property
    def networks(self) -> NetworkAnalysis | None:
        return next((each for each in self.analyses if isinstance(each, NetworkAnalysis)), None)

    @property
    def title(self) -> str:
        if self.networks:
            return self.networks.title
        return "No known rule" if self.checks and not self.algorithm else super().title

    @property
    def setting_texts(self) -> list[str]:
        return self.networks.setting_texts if self.networks else super().setting_texts

    @property
    def outcome(self) -> str:
        """What came of the learning."""
        return self.learning.sentences

    @property
    def left_out(self) -> list[str]:
        """What a pass does not vouch for."""
        return [*self.unchecked, "whether the settings suit the problem"]

    @property
    def summary(self) -> str:
        """Such as: Q-learning, α 0.1, γ 0.99, ε about 0.1."""
        return ", ".join([self.title, *self.setting_texts])


def _analyses(record: Record, episodes: Episodes) -> Iterator[Analysis]:
    yield analyse_loop(record, episodes)
    networks = record.networks
    if record.chosen_table or not (networks.calls and networks.transitions):
        yield analyse_tables(record, episodes)
        return
    # Tables are recorded until the first loss. Only one that follows a rule is taken for a table of values.
    early = record.first(networks.step_at(networks.losses[0].time)) if networks.losses else record
    tables = analyse_tables(early, Episodes(early)) if len(early.writes) and len(early.steps) else None
    if tables and not (tables.is_judged and tables.checks and tables.checks.updates.agreement > 0.9):
        tables = None
    if tables and not networks.losses:
        yield tables
        return
    yield analyse_networks(record, episodes)
    if tables:
        checked = [f"a table, as {tables.title}"]
        yield Analysis(record, episodes, tables.findings, checked, doubts=tables.doubts)


def analyse(record: Record) -> Report:
    report = Report(record, Episodes(record), doubts=list(record.unseen))
    if record.has_other_processes:
        elsewhere = "any steps in the other processes that it started, which are not recorded"
        (report.unchecked if len(record.steps) else report.doubts).append(elsewhere)
    if len(record.steps):
        with np.errstate(all="ignore"):  # A script's numbers may have overflowed.
            for analysis in _analyses(record, report.episodes):
                report.add(analysis)
    return report
