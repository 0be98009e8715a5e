"""What `rltui solve --sweep` prints."""

from rich.console import RenderableType

from rltui.api.solving import Solved
from rltui.api.sweeping import SolvedSweep
from rltui.exact.switches import StateSwitch, Switch
from rltui.formatting import counted
from rltui.render.terminal.lines import printable
from rltui.render.terminal.reports import solved_report
from rltui.settings.rules import RULES
from rltui.settings.setting import Setting

STATES_SHOWN = 4


def sweep_report(sweep: SolvedSweep[Solved], summary: bool) -> list[RenderableType]:
    """The usual report for each value, and then the switches."""
    rule = RULES[sweep.rule]
    parts: list[RenderableType] = []
    for value, result in zip(sweep.values, sweep.results, strict=True):
        parts += [f"With {rule.label} {rule.show(value)}:", *solved_report(result, summary), ""]
    if sweep.switches:
        parts.append("The best policy changes:")
    for switch in sweep.switches:
        parts += map(printable, _switch_lines(switch, rule))
    return [*parts, *sweep.notes]


def _switch_lines(switch: Switch, rule: Setting) -> list[str]:
    is_wide = isinstance(switch.low, float) and not switch.located
    how = ", perhaps at many points" if is_wide else ""
    lines = [f"  between {rule.label} {rule.show(switch.low)} and {rule.show(switch.high)}{how}"]
    lines += map(_state_line, switch.states[:STATES_SHOWN])
    if more := len(switch.states[STATES_SHOWN:]):
        lines.append(f"    and in {counted(more, 'other state')}")
    return lines


def _state_line(change: StateSwitch) -> str:
    unreached = "" if change.reached else " (not reached from the start)"
    return (
        f"    in {change.state}, from {' or '.join(change.before)} to {' or '.join(change.after)}{unreached}"
    )
