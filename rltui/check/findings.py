"""What is found out about a script. Each code has a page in `codes/`."""

from dataclasses import dataclass, field
from typing import NamedTuple

from rltui.check.episodes import Episodes
from rltui.check.record import Array, Record
from rltui.check.source import Place
from rltui.formatting import four_figures

SETTING_TEXTS = {"n": "n {}", "lambda": "λ {}", "planning_steps": "{} planning steps"}


class KnownAlgorithm(NamedTuple):
    title: str
    next_value: str  # As it is written in the target.
    target: str  # What the target does, in words.


KNOWN = {
    "q-learning": KnownAlgorithm("Q-learning", "max Q(s′,·)", "takes the max over the next actions"),
    "sarsa": KnownAlgorithm("Sarsa", "Q(s′,a′)", "uses the next action's value"),
    "expected-sarsa": KnownAlgorithm("Expected Sarsa", "E[Q(s′,·)]", "takes a mean over the next actions"),
    "double-q": KnownAlgorithm("Double Q-learning", "Q₂(s′, argmax Q₁(s′,·))", "reads a second table"),
    "monte-carlo": KnownAlgorithm("Monte Carlo", "G′", "is the whole return"),
    "n-step-sarsa": KnownAlgorithm("n-step Sarsa", "Q(s′,a′)", "sums several rewards"),
    "n-step-q-learning": KnownAlgorithm("n-step Q-learning", "max Q(s′,·)", "sums several rewards"),
    "sarsa-lambda": KnownAlgorithm("Sarsa(λ)", "Q(s′,a′)", "uses the next action's value"),
    "q-lambda": KnownAlgorithm("Q(λ)", "max Q(s′,·)", "takes the max over the next actions"),
    "dyna-q": KnownAlgorithm("Dyna-Q", "max Q(s′,·)", "takes the max over the next actions"),
}


@dataclass(frozen=True)
class Finding:
    code: str
    severity: str  # "bug", or "note" for what does no harm in this run.
    step: int  # The first that shows it, counted from 1.
    file: str
    line: int
    message: str  # What happens, the numbers, and the cure.


class Paragraph(NamedTuple):
    text: str
    role: str = "plain"  # The name of a style of the palette.
    indent: int = 0


def finding(code: str, harms: bool, index: int, place: Place, *sentences: str) -> Finding:
    """`index` counts steps from 0."""
    message = " ".join(filter(None, sentences))
    return Finding(code, "bug" if harms else "note", int(index) + 1, *place, message)


@dataclass
class Analysis:
    """What one analyser makes of a record. Most say nothing of the algorithm and its settings."""

    record: Record
    episodes: Episodes
    findings: list[Finding] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)  # What a pass can do without.
    doubts: list[str] = field(default_factory=list)  # What was not checked, and a pass cannot do without.
    is_judged: bool = False  # The numbers of the updates were compared with a rule.
    algorithm: str | None = None
    alpha: float | None = None  # None if it varies, or is not known.
    gamma: float | None = None
    epsilon: tuple[float, float] | None = None  # Early and late in the run.
    settings: dict[str, float] = field(default_factory=dict)  # Those that only some algorithms have.
    learned_from: Array | None = None  # For each episode, whether it was training and not evaluation.

    @property
    def has_bug(self) -> bool:
        return any(finding.severity == "bug" for finding in self.findings)

    @property
    def title(self) -> str:
        """The algorithm's name, or why it has none."""
        return KNOWN[self.algorithm].title if self.algorithm else "No update was judged"

    @property
    def setting_texts(self) -> list[str]:
        parts = []
        if self.alpha is not None or self.is_judged:
            parts.append("α varies" if self.alpha is None else f"α {four_figures(self.alpha)}")
        if self.gamma is not None:
            parts.append(f"γ {four_figures(self.gamma)}")
        parts += [SETTING_TEXTS[name].format(four_figures(value)) for name, value in self.settings.items()]
        return parts + self.epsilon_texts

    @property
    def epsilon_texts(self) -> list[str]:
        if self.epsilon is None:
            return []
        early, late = (f"{min(value, 1):.1g}" for value in self.epsilon)
        about = "always greedy" if late == "0" else f"ε about {late}"
        return [about if early == late else f"ε from about {early} to {late}"]
