"""From a record to a report: which table is learned, by what rule, and with what mistakes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from rltui.errors import RltuiError, suggest
from rltui.formatting import counted, four_figures
from rltui.watch.acting_checks import Choices, check_acting, learning_choices
from rltui.watch.episodes import Episodes, share
from rltui.watch.findings import KNOWN, Finding
from rltui.watch.history import History, layouts
from rltui.watch.loop_checks import check_loop
from rltui.watch.record import Array, Record
from rltui.watch.rules import FEWEST, Rule, constants, fit, fit_linear, is_setting
from rltui.watch.update_checks import MANY, UpdateChecks
from rltui.watch.updates import Updates, match

MAX_CANDIDATES = 6
SEARCHED = 20_000  # The updates from which the table and the rule are chosen. All are then checked.


@dataclass
class Report:
    record: Record
    episodes: Episodes
    checks: UpdateChecks | None = None  # None if no table was found.
    algorithm: str | None = None
    alpha: float | None = None  # None if it varies, or is not known.
    gamma: float | None = None
    epsilon: tuple[float, float] | None = None  # Early and late in the run.
    findings: list[Finding] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)

    @property
    def rule(self) -> Rule | None:
        return self.checks.rule if self.checks else None

    @property
    def tables(self) -> list[str]:
        tables = self.checks.updates.history.tables if self.checks else []
        return sorted(self.record.tables[table].name for table in tables)

    @property
    def has_bug(self) -> bool:
        return any(finding.severity == "bug" for finding in self.findings)

    @property
    def summary(self) -> str:
        """Such as: Q-learning, α 0.1, γ 0.99, ε about 0.1."""
        unknown = "No known rule" if self.checks else "No table found"
        parts = [KNOWN[self.algorithm].title if self.algorithm else unknown]
        if self.alpha is not None or self.rule:
            parts.append("α varies" if self.alpha is None else f"α {four_figures(self.alpha)}")
        if self.gamma is not None:
            parts.append(f"γ {four_figures(self.gamma)}")
        if self.epsilon:
            early, late = (f"{min(value, 1):.1g}" for value in self.epsilon)
            about = "always greedy" if late == "0" else f"ε about {late}"
            parts.append(about if early == late else f"ε from about {early} to {late}")
        return ", ".join(parts)


def analyse(record: Record, table: str | None = None) -> Report:
    """`table` names the variable to judge. Otherwise it is the one that best follows a rule."""
    report = Report(record, Episodes(record.steps))
    if not len(record.steps):
        return report
    with np.errstate(all="ignore"):
        report.findings += check_loop(record, report.episodes)
        report.checked.append(f"the loop, over {counted(len(report.episodes.starts), 'episode')}")
        if found := max(_readings(record, report.episodes, table), key=_merit, default=None):
            judge(report, UpdateChecks(*found))
            report.unchecked += _other_tables(record, found[0].history.tables)
        else:
            report.unchecked += ["updates and actions, as no table of action values was seen to be written"]
    report.findings.sort(key=lambda finding: (finding.severity, finding.step))
    return report


def judge(report: Report, checks: UpdateChecks, acting: bool = True) -> None:
    """Add what follows from the table's updates."""
    updates, rule, record = checks.updates, checks.rule, report.record
    report.checks = checks
    # A long stretch without updates is a phase of evaluation.
    is_over = record.finished or len(record.steps) - updates.history.steps[-1] > 5000
    misplaced = list(checks.entries())
    found = [*misplaced, *checks.rounding(), *checks.formula(), *checks.endings(is_over)]
    # What is left unexplained by a wrong entry says nothing more.
    report.findings += [item for item in found if not (misplaced and item.code == "other")]
    if rule:
        alphas = checks.terms.alpha[np.isfinite(checks.terms.alpha)]
        report.algorithm, report.gamma = rule.algorithm, rule.gamma
        report.alpha = float(alphas[0]) if np.ptp(alphas) == 0 else None
        altered = f", with `{rule.reward}` as the reward" if rule.reward else ""
        title = KNOWN[rule.algorithm].title
        report.checked.append(f"{counted(len(updates), 'update')} against {title}{altered}")
        for name, flags in (("terminations", updates.terminated), ("time limits", updates.truncated)):
            if rule.next_value != "return" and flags.any():
                report.checked.append(f"{name} ({flags.sum():,})")
            elif rule.next_value != "return":
                report.unchecked.append(f"{name}, as no update was made at one")
        if not (checks.once_a_step or updates.at_end):
            report.unchecked.append("the further updates after each step, as for planning or traces")
    else:
        _read_rule_from_source(report, checks, bool(misplaced))
    if not acting:
        return
    if misplaced or updates.agreement < 0.9:
        report.unchecked.append("the choice of actions, as the updates are not to the entries taken")
        return
    choices = learning_choices(updates)
    report.findings += check_acting(updates, choices, checks.step_source, is_over)
    if rule and rule.next_value == "min" and any(item.code == "picks-worst" for item in report.findings):
        # Its values are costs.
        report.findings = [item for item in report.findings if item.code not in ("picks-worst", "other")]
    report.checked.append(f"{len(choices.step):,} choices of action")
    report.epsilon = _epsilons(choices)


def _read_rule_from_source(report: Report, checks: UpdateChecks, misplaced: bool) -> None:
    updates = checks.updates
    inner = ~updates.terminated & ~updates.truncated
    too_few = (updates.changed & inner).sum() < FEWEST
    if checks.once_a_step and (linear := fit_linear(updates)):
        report.algorithm = linear.algorithm
    elif (checks.once_a_step and (too_few or misplaced)) and (algorithm := checks.source.algorithm()):
        # The step size is outermost in the line, and the discount lies within it.
        fixed = {text: value for text, value in constants(updates).items() if 0 < value <= 1}
        named = [value for text, value in fixed.items() if is_setting(text)]
        report.algorithm = algorithm
        if len(named) in (1, 2):
            report.alpha, report.gamma = [None, *named][-2:]
    elif updates.at_end and too_few:
        report.algorithm = "monte-carlo"
    why = "the table hardly changed" if too_few else "they follow no rule that is known here"
    read = "; the rule is read from the code" if report.algorithm and too_few else ""
    report.unchecked.append(f"the numbers of the updates, as {why}{read}")


def _epsilons(choices: Choices) -> tuple[float, float] | None:
    early, whole, late = (choices.decisive.part(*span).epsilon for span in ((0, 0.15), (0, 1), (0.85, 1)))
    if whole is None or whole > 1.2:
        return None
    if early is not None and late is not None and max(early, late) > 1.5 * min(early, late) + 0.05:
        return early, late
    return whole, whole


def _readings(
    record: Record, episodes: Episodes, wanted: str | None
) -> Iterator[tuple[Updates, Rule | None]]:
    """Each way to read some table as action values, with the rule that it then follows."""
    for history in _histories(record, wanted):
        for updates in match(history, episodes):
            if len(updates) < min(MANY, len(record.steps) // 4):  # An array that is made for one step.
                continue
            rule = fit(updates.subset(np.flatnonzero(np.cumsum(updates.changed) <= SEARCHED)))
            if len(history.tables) == 1 or (rule and rule.next_value == "double"):
                yield updates, rule
            if rule and rule.score > 0.999 and _is_sound(rule) and updates.agreement > 0.9:
                return


def _histories(record: Record, wanted: str | None) -> Iterator[History]:
    """Of the likeliest tables, each alone and with any other that may be its pair."""
    updated = record.writes["site"] >= 0
    tables, steps = record.writes["table"][updated], record.writes["steps"][updated]
    steps_of = {table: steps[tables == table] for table in np.unique(tables).tolist()}
    chosen = _tables_named(record, list(steps_of), wanted) if wanted else list(steps_of)
    chosen.sort(key=lambda table: not _is_named_q(record, table))
    candidates = ((table, found) for table in chosen if (found := layouts(record, table)))
    for table, allowed in islice(candidates, MAX_CANDIDATES):
        yield from (History(record, [table], layout) for layout in allowed)
        for other in steps_of:
            shapes = {getattr(record.tables[one].initial, "shape", None) for one in (table, other)}
            if len(shapes) == 1 and _alternate(steps_of[table], steps_of[other]) and layouts(record, other):
                yield History(record, [table, other], allowed[0])


def _tables_named(record: Record, tables: list[int], wanted: str) -> list[int]:
    if found := [table for table in tables if wanted in record.tables[table].aliases]:
        return found
    known = sorted({name for table in tables for name in record.tables[table].aliases})
    hint = f"; {suggest(wanted, known)}" if known else ""
    raise RltuiError(f"the script writes to no table named {wanted!r:.40}{hint}")


def _alternate(first: Array, second: Array) -> bool:
    """Whether two tables, updated at these steps, take turns about equally."""
    overlap = first[0] < second[-1] and second[0] < first[-1]
    return bool(overlap) and 1 / 3 < len(first) / len(second) < 3 and share(np.isin(first, second)) < 0.1


def _is_named_q(record: Record, table: int) -> bool:
    return any(re.search(r"(^|[._])q", name.lower()) for name in record.tables[table].names)


def _other_tables(record: Record, judged: Sequence[int]) -> Iterator[str]:
    others = [table for table in range(len(record.tables)) if table not in judged]
    names = {record.tables[table].name for table in others if _is_named_q(record, table)}
    own = {record.tables[table].name for table in judged}
    if names - own:
        yield f"{', '.join(sorted(names - own))}, which --table can name"
    if names & own:
        yield "later tables of the same name"


def _is_sound(rule: Rule) -> bool:
    return rule.form == "usual" and rule.next_value in ("max", "next action", "double", "expected", "return")


def _merit(reading: tuple[Updates, Rule | None]) -> tuple[object, ...]:
    """A table of counts or of sums may happen to fit a mistaken rule, so a name counts for more than that."""
    updates, rule = reading
    history = updates.history
    named = _is_named_q(history.record, history.tables[0])
    agrees, score = updates.agreement > 0.9, round(rule.score, 2) if rule else 0
    return bool(rule and _is_sound(rule)) and agrees, named, score, agrees, history.layout == "action last"
