"""Finding the table that a script learns, and judging its updates and the actions chosen from it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from rltui.check.episodes import Episodes, share
from rltui.check.findings import KNOWN, Analysis
from rltui.check.record import Array, Record, Site, place_text
from rltui.check.source import StepSource, UpdateSource, is_q_name
from rltui.check.tables.acting_checks import ActionChoices, check_acting, learning_choices
from rltui.check.tables.buffers import is_buffer
from rltui.check.tables.episode_checks import (
    evaluates_elsewhere,
    learned_from,
    trace_mistakes,
    trains_on_reset,
)
from rltui.check.tables.evidence import doubts
from rltui.check.tables.history import TableHistory, layouts
from rltui.check.tables.matching import match
from rltui.check.tables.planning import further_writes, judge_planning
from rltui.check.tables.rules import FEWEST, Rule, constants, fit, fit_linear, is_setting
from rltui.check.tables.update_checks import MANY, UpdateChecks
from rltui.check.tables.updates import Updates
from rltui.check.tables.value_checks import (
    dropped_rewards,
    emptied_table,
    replaced_tables,
    values_not_finite,
)
from rltui.errors import RltuiError, suggest
from rltui.formatting import counted

MAX_CANDIDATES = 6
MAX_REPEATS = 2  # Further tables that are judged although the same lines write them.
# What each algorithm becomes with n = 1, λ = 0 or no planning.
_SPECIAL_CASES = {
    "dyna-q": "q-learning",
    "q-lambda": "q-learning",
    "n-step-q-learning": "q-learning",
    "sarsa-lambda": "sarsa",
    "n-step-sarsa": "sarsa",
}
SEARCHED = 20_000  # The updates from which the table and the rule are chosen. All are then checked.


@dataclass
class TableAnalysis(Analysis):
    checks: UpdateChecks | None = None  # None if no table was found.

    @property
    def tables(self) -> list[str]:
        tables = self.checks.updates.history.tables if self.checks else []
        return sorted(self.record.tables[table].name for table in tables)


def analyse_tables(record: Record, episodes: Episodes) -> TableAnalysis:
    """Every table of action values is judged, the likeliest first, unless the user has named one."""
    analysis = TableAnalysis(record, episodes)
    analysis.findings += replaced_tables(record, episodes)
    wanted = record.chosen_table
    written = [table for table in _written_tables(record) if not is_buffer(record, table)]
    chosen = _tables_named(record, wanted) if wanted else written
    if analysis.findings:
        return analysis
    if not _judge_likeliest(analysis, chosen):
        analysis.doubts.append(
            "the updates, as no table of action values was written, and no PyTorch network called"
        )
    elif not wanted:
        _judge_other_tables(analysis)
    return analysis


def judge(analysis: TableAnalysis, checks: UpdateChecks, acting: bool = True) -> None:
    """Add what follows from the table's updates."""
    updates = checks.updates
    record = analysis.record
    analysis.checks = checks
    # A long stretch without updates is a phase of evaluation.
    is_over = record.finished or len(record.steps) - updates.history.steps[-1] > 5000
    misplaced = list(checks.entries())
    causes = [*misplaced, *checks.rounding(), *emptied_table(checks), *dropped_rewards(checks)]
    found = [*checks.formula(), *checks.endings(is_over)]
    # What is left unexplained by one of those causes says nothing more.
    analysis.findings += [*causes, *(item for item in found if not (causes and item.code == "other"))]
    # Otherwise such values are likely to follow from another bug.
    if not analysis.has_bug and np.isfinite(record.steps["reward"]).all():
        analysis.findings += values_not_finite(checks)
    analysis.learned_from = learned_from(updates)
    analysis.findings += [*trains_on_reset(checks), *trace_mistakes(checks)]
    analysis.findings += evaluates_elsewhere(checks)
    if checks.rule:
        _describe_rule(analysis, checks, checks.rule)
    else:
        _read_rule_from_source(analysis, checks, bool(misplaced))
    if not acting:
        return
    if misplaced or updates.agreement < 0.9:
        analysis.doubts.append("the choice of actions, as the updates are not to the entries taken")
    else:
        _judge_acting(analysis, checks, is_over)


def _judge_likeliest(analysis: TableAnalysis, tables: list[int], acting: bool = True) -> bool:
    """Judge the one of `tables` that best follows a rule. False if none can hold action values."""
    found = max(_readings(analysis.record, analysis.episodes, tables), key=_merit, default=None)
    if found:
        judge(analysis, UpdateChecks(*found), acting)
    return found is not None


def _judge_other_tables(analysis: TableAnalysis) -> None:
    """A script may train several, by other lines or by the same lines with other settings."""
    assert analysis.checks
    record = analysis.record
    judged = set(analysis.checks.updates.history.tables)
    judged_sites = set(analysis.checks.updates.history.site.tolist())
    repeats = 0
    changes = Counter(record.writes["table"][record.writes["old"] != record.writes["new"]].tolist())
    for table in sorted(_written_tables(record), key=lambda table: -changes[table]):
        writes = record.writes[(record.writes["table"] == table) & (record.writes["site"] >= 0)]
        sites = {
            site for site in np.unique(writes["site"]).tolist() if _is_update_of_q(record, record.sites[site])
        }
        if table in judged or not sites:
            continue
        is_repeat = sites <= judged_sites
        repeats += is_repeat
        if is_repeat and (repeats > MAX_REPEATS or analysis.has_bug or len(analysis.tables) > 1):
            continue
        other = TableAnalysis(record, analysis.episodes)
        # A second table may learn from the actions that the first one chooses.
        acting = StepSource(record, record.step_site(writes["steps"][0] - 1)).reads(
            record.tables[table].names
        )
        if not _judge_likeliest(other, [table], acting and not is_repeat):
            other.doubts.append("the updates, which could not be matched to steps")
        judged_sites |= sites
        if other.checks:
            judged |= set(other.checks.updates.history.tables)
        holds_traces = analysis.checks.updates.traces and not _is_named_q(record, table)
        if not holds_traces and (not is_repeat or _adds_something(other, analysis)):
            _merge(analysis, other, record.tables[table].name)
    if not record.finished or record.has_other_processes:
        analysis.doubts += _unreached_updates(record)


def _adds_something(repeat: TableAnalysis, first: TableAnalysis) -> bool:
    """For a table that the same lines write. A lack of evidence in it says nothing new."""
    if repeat.has_bug:
        return True
    if repeat.checks is None or repeat.checks.updates.changed.sum() < MANY:
        return False
    updates = repeat.checks.updates
    plans = not updates.traces and len(further_writes(updates)) > 0
    return plans or repeat.algorithm not in (first.algorithm, None)


def _merge(analysis: TableAnalysis, other: TableAnalysis, name: str) -> None:
    known = {(finding.code, finding.file, finding.line) for finding in analysis.findings}
    analysis.findings += [one for one in other.findings if (one.code, one.file, one.line) not in known]
    analysis.checked += [f"for {name}, {what}" for what in other.checked]
    analysis.doubts += [f"for {name}, {what}" for what in other.doubts]
    # A comparison often begins with the plainest case, such as no planning or n = 1.
    if (
        other.settings
        and not analysis.settings
        and _SPECIAL_CASES.get(other.algorithm or "") == analysis.algorithm
    ):
        analysis.algorithm = other.algorithm
        analysis.settings = other.settings


def _unreached_updates(record: Record) -> list[str]:
    """Lines that may yet update a table of action values, such as those of a second algorithm."""
    reached = set(np.unique(record.writes["site"]).tolist())
    unreached = (site for number, site in enumerate(record.sites) if number not in reached)
    return [
        f"the update at {place_text(record.sources, site.path, site.line)}, which was not reached"
        for site in unreached
        if _is_update_of_q(record, site)
    ]


def _is_update_of_q(record: Record, site: Site) -> bool:
    if len(site.operands) < 3:  # It would need a step size or a discount, a reward and a value.
        return False
    return UpdateSource(record, site).updates_action_values()


def _describe_rule(analysis: TableAnalysis, checks: UpdateChecks, rule: Rule) -> None:
    updates = checks.updates
    alphas = checks.terms.alpha[np.isfinite(checks.terms.alpha)]
    analysis.algorithm = _algorithm_of(updates, rule)
    analysis.is_judged = True
    analysis.gamma = rule.gamma
    analysis.alpha = float(alphas[0]) if np.ptp(alphas) == 0 else None
    altered = f", with `{rule.reward}` as the reward" if rule.alters_reward else ""
    analysis.checked.append(
        f"{counted(len(updates), 'update')} against {KNOWN[analysis.algorithm].title}{altered}"
    )
    analysis.doubts += doubts(checks)
    if updates.span > 1:
        analysis.settings["n"] = updates.span
    if updates.traces:
        analysis.settings["lambda"] = round(updates.traces.decay / rule.gamma, 5)
        analysis.checked.append(f"the traces of {counted(updates.traces.judged_steps, 'step')}")
    elif len(further := further_writes(updates)):
        judge_planning(analysis, checks, further)
    if rule.next_value == "return":
        return
    for name, flags in (("terminations", updates.terminated), ("time limits", updates.truncated)):
        if flags.any():
            analysis.checked.append(f"{name} ({flags.sum():,})")
        else:
            analysis.unchecked.append(f"{name}, as no update was made at one")


def _algorithm_of(updates: Updates, rule: Rule) -> str:
    takes_max = rule.algorithm == "q-learning"
    if updates.traces:
        return "q-lambda" if takes_max else "sarsa-lambda"
    if updates.span > 1:
        return "n-step-q-learning" if takes_max else "n-step-sarsa"
    return rule.algorithm


def _judge_acting(analysis: TableAnalysis, checks: UpdateChecks, is_over: bool) -> None:
    choices = learning_choices(checks.updates)
    analysis.findings += check_acting(checks.updates, choices, checks.step_source, is_over)
    reads_lowest = checks.rule is not None and checks.rule.next_value == "min"
    if reads_lowest and any(item.code == "picks-worst" for item in analysis.findings):
        # Its values are costs.
        analysis.findings = [item for item in analysis.findings if item.code not in ("picks-worst", "other")]
    analysis.checked.append(f"{len(choices.step):,} choices of action")
    analysis.epsilon = _epsilons(choices)


def _read_rule_from_source(analysis: TableAnalysis, checks: UpdateChecks, misplaced: bool) -> None:
    updates = checks.updates
    inner = ~updates.terminated & ~updates.truncated
    too_few = (updates.changed & inner).sum() < FEWEST
    takes_max = checks.source.takes_max()
    if updates.traces:
        analysis.algorithm = "q-lambda" if takes_max else "sarsa-lambda"
    elif updates.span > 1 or (not updates.at_end and checks.source.raises_to_powers()):
        analysis.algorithm = "n-step-q-learning" if takes_max else "n-step-sarsa"
    elif checks.once_a_step and (linear := fit_linear(updates)):
        analysis.algorithm = linear.algorithm
    elif (checks.once_a_step and (too_few or misplaced)) and (algorithm := checks.source.algorithm()):
        # The step size is outermost in the line, and the discount lies within it.
        fixed = {text: value for text, value in constants(updates).items() if 0 < value <= 1}
        named = [value for text, value in fixed.items() if is_setting(text)]
        analysis.algorithm = algorithm
        if len(named) in (1, 2):
            analysis.alpha, analysis.gamma = [None, *named][-2:]
    elif updates.at_end and too_few:
        analysis.algorithm = "monte-carlo"
    why = "the table hardly changed" if too_few else "they follow no rule that is known here"
    read = "; the rule is read from the code" if analysis.algorithm else ""
    analysis.doubts.append(f"the numbers of the updates, as {why}{read}")


def _epsilons(choices: ActionChoices) -> tuple[float, float] | None:
    early, whole, late = (choices.decisive.part(*span).epsilon for span in ((0, 0.15), (0, 1), (0.85, 1)))
    if whole is None or whole > 1.2:
        return None
    if early is not None and late is not None and max(early, late) > 1.5 * min(early, late) + 0.05:
        return early, late
    return whole, whole


def _readings(record: Record, episodes: Episodes, tables: list[int]) -> Iterator[tuple[Updates, Rule | None]]:
    """Each way to read some table as action values, with the rule that it then follows."""
    for history in _histories(record, tables):
        for updates in match(history, episodes):
            if len(updates) < max(
                1, min(MANY, len(record.steps) // 4)
            ):  # An array that is made for one step.
                continue
            rule = fit(updates.subset(np.flatnonzero(np.cumsum(updates.changed) <= SEARCHED)))
            if len(history.tables) == 1 or (rule and rule.next_value == "double"):
                yield updates, rule
            # Another order of the updates within an episode may account for more of them.
            is_whole = not updates.at_end or len(updates) == history.is_update.sum()
            if rule and rule.score > 0.999 and _is_sound(rule) and updates.agreement > 0.98 and is_whole:
                return


def _histories(record: Record, chosen: list[int]) -> Iterator[TableHistory]:
    """Of the likeliest tables, each alone and with any other that may be its pair."""
    updated = record.writes["site"] >= 0
    tables = record.writes["table"][updated]
    steps = record.writes["steps"][updated]
    steps_of = {table: steps[tables == table] for table in np.unique(tables).tolist()}
    chosen = sorted(chosen, key=lambda table: not _is_named_q(record, table))
    candidates = ((table, found) for table in chosen if (found := layouts(record, table)))
    for table, allowed in islice(candidates, MAX_CANDIDATES):
        yield from (TableHistory(record, [table], layout) for layout in allowed)
        for other in steps_of:
            shapes = {getattr(record.tables[one].initial, "shape", None) for one in (table, other)}
            if len(shapes) == 1 and _alternate(steps_of[table], steps_of[other]) and layouts(record, other):
                yield TableHistory(record, [table, other], allowed[0])


def _written_tables(record: Record) -> list[int]:
    return list(np.unique(record.writes["table"][record.writes["site"] >= 0]).tolist())


def _tables_named(record: Record, wanted: str) -> list[int]:
    tables = _written_tables(record)
    if found := [table for table in tables if wanted in record.tables[table].aliases]:
        return found
    known = sorted({name for table in tables for name in record.tables[table].aliases})
    hint = f"; {suggest(wanted, known)}" if known else ""
    raise RltuiError(f"{record.path} writes to no table named {wanted!r:.40}{hint}")


def _alternate(first: Array, second: Array) -> bool:
    """Whether two tables, updated at these steps, take turns about equally."""
    overlap = first[0] < second[-1] and second[0] < first[-1]
    return bool(overlap) and 1 / 3 < len(first) / len(second) < 3 and share(np.isin(first, second)) < 0.1


def _is_named_q(record: Record, table: int) -> bool:
    return any(map(is_q_name, record.tables[table].names))


def _is_sound(rule: Rule) -> bool:
    return rule.form == "usual" and rule.next_value in ("max", "next action", "double", "expected", "return")


def _merit(reading: tuple[Updates, Rule | None]) -> tuple[object, ...]:
    """A table of counts or of sums may happen to fit a mistaken rule, so a name counts for more than that."""
    updates, rule = reading
    history = updates.history
    named = _is_named_q(history.record, history.tables[0])
    agrees = updates.agreement > 0.9
    score = round(rule.score, 2) if rule else 0
    is_sound = bool(rule and _is_sound(rule)) and agrees
    matched = len(updates) if updates.at_end and is_sound else 0
    return is_sound, named, score, agrees, history.layout == "action last", matched
