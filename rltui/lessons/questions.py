"""A page's question. The file says what is asked for, and the run or the comparison gives the answer."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np

from rltui.arrays import Bools, Floats
from rltui.errors import RltuiError, suggest
from rltui.evaluation.reference import exact_reference_of
from rltui.evaluation.stopping import stop_condition
from rltui.formatting import six_decimals, three_figures
from rltui.run.engine import Engine
from rltui.run.run import Progress, Run
from rltui.settings.setting import Setting
from rltui.views.chart import Chart, HeatMap

Answer = float | tuple[str, ...]  # A number, or the names that are right.
LETTERS = "abcdef"  # Of the choices.
SHOW_ME = "?"  # What to type to see the answer.
_NUMBER = Setting("the_answer", 0.0, "")


@dataclass(frozen=True)
class LessonQuestion:
    text: str
    answer: str = ""  # One of `RUN_ANSWERS` or `CHART_ANSWERS`.
    state: str = ""
    action: str = ""
    ahead: dict[str, Any] = field(default_factory=dict)  # Arguments of `stop_condition`.
    tolerance: float = 0.01
    explanation: str = ""
    choices: tuple[Any, ...] = ()  # All numbers, or all text.
    right: str = ""  # In place of `answer`: the letter of the right choice.
    chart: int = 1  # Which of the comparison's charts, from 1.
    line: str = ""
    between: tuple[float, float] = (-math.inf, math.inf)  # Along the chart's x axis.

    @property
    def lettered(self) -> dict[str, Any]:
        return dict(zip(LETTERS, self.choices, strict=False))

    def choice_text(self, letter: str) -> str:
        choice = self.lettered[letter]
        return f"({letter}) {choice}" if isinstance(choice, str) else f"({letter}) about {choice:,g}"

    def go_ahead(self, run: Run, progress: Progress = lambda: False) -> bool:
        """Take a run from the page's stop to where the answer is read. False if `progress` gave up."""
        if not self.ahead:
            return True
        stop = stop_condition(run.engine, **self.ahead)
        # In growing stages, so that `progress` can measure the early learning too.
        while not run.advance(run.engine.steps // 5 + 1, stop, seconds=0.1):
            if progress():
                return False
        return True

    def answer_in(self, engine: Engine) -> Answer:
        """For an engine that has already gone ahead."""
        if self.right:
            return (self.lettered[self.right],)
        return RUN_ANSWERS[self.answer](self, engine)

    def answer_on(self, panels: Sequence[Chart | HeatMap]) -> Answer:
        """For the panels of a comparison that has finished."""
        if self.right:
            return (self.lettered[self.right],)
        charts = [panel for panel in panels if isinstance(panel, Chart)]
        if self.chart > len(charts):
            raise RltuiError(f"the question is about chart {self.chart}, and there is no such chart")
        return CHART_ANSWERS[self.answer](self, charts[self.chart - 1])

    def right_letters(self, answer: Answer) -> list[str]:
        """Of the choices that the answer names, or of the one that is nearest to its number."""
        if isinstance(answer, tuple):
            letters = [letter for letter, choice in self.lettered.items() if choice in answer]
        else:
            misses = {letter: abs(choice - answer) for letter, choice in self.lettered.items()}
            letters = [letter for letter, miss in misses.items() if miss == min(misses.values()) < math.inf]
        if self.choices and not letters:
            raise RltuiError(f"none of the choices is right: the answer is {_plain_text(answer)}")
        return letters

    def answer_text(self, answer: Answer) -> str:
        if not self.choices:
            return _plain_text(answer)
        text = " or ".join(map(self.choice_text, self.right_letters(answer)))
        return text if isinstance(answer, tuple) else f"{text}. The result is {three_figures(answer)}"

    def read_letter(self, typed: str) -> str:
        letter = typed.lower().strip("() ")
        if letter not in (SHOW_ME, *self.lettered):
            raise RltuiError(f"answer with one letter: {', '.join(self.lettered)}")
        return letter

    def verdict(self, guess: str, answer: Answer) -> str:
        """What to say to a guess, which is a letter, `SHOW_ME`, or what `accepts` has accepted."""
        text = self.answer_text(answer).rstrip(".")
        if guess == SHOW_ME:
            return f"It is {text}."
        if self.choices and guess not in self.right_letters(answer):
            return f"Not ({guess}). It is {text}."
        return f"Right: {text}."

    def accepts(self, typed: str, engine: Engine) -> bool:
        """For a question without choices. What is neither a number nor an action is refused."""
        answer = self.answer_in(engine)
        if not isinstance(answer, tuple):
            return math.isclose(_NUMBER.parse(typed), answer, abs_tol=self.tolerance)
        offered = engine.world.action_names(_state(self, engine))
        if not (named := [name for name in offered if name.casefold() == typed.strip().casefold()]):
            raise RltuiError(f"answer with one action: {', '.join(offered):.200}")
        return any(name in answer for name in named)


def _plain_text(answer: Answer) -> str:
    return " or ".join(answer) if isinstance(answer, tuple) else six_decimals(answer)


def _state(question: LessonQuestion, engine: Engine) -> int:
    if not question.state:
        raise RltuiError(f"a question about {question.answer} needs a state")
    return engine.world.find_state(question.state)


def _entry(question: LessonQuestion, engine: Engine, values: Floats, q: Floats | None) -> float:
    state = _state(question, engine)
    if not question.action:
        return float(values[state])
    if question.action not in (names := engine.world.action_names(state)):
        raise RltuiError(f"{question.state} offers {', '.join(names)}, not {question.action!r:.40}")
    if q is None:
        raise RltuiError(f"{engine.algorithm_spec.name} has no value for each action; leave out the action")
    return float(q[state, names.index(question.action)])


def _actions(question: LessonQuestion, engine: Engine, chosen: Floats | Bools) -> tuple[str, ...]:
    state = _state(question, engine)
    return tuple(compress(engine.world.action_names(state), chosen[state]))


def _value(question: LessonQuestion, engine: Engine) -> float:
    estimate = engine.estimate()
    return _entry(question, engine, estimate.values, estimate.q)


def _exact(question: LessonQuestion, engine: Engine) -> float:
    solution = exact_reference_of(engine, optimal=True).solution
    return _entry(question, engine, solution.values, solution.q)


def _of_last_step(field: str) -> Callable[[LessonQuestion, Engine], float]:
    def read(question: LessonQuestion, engine: Engine) -> float:
        if engine.last_step is None:
            raise RltuiError(f"there is no {question.answer} before the first step; give stop or ahead")
        return float(engine.last_step[field])

    return read


def _largest_weight(question: LessonQuestion, engine: Engine) -> float:
    weights = engine.estimate().weights
    if weights is None:
        raise RltuiError(f"{engine.algorithm_spec.name} has no weights here; give it inputs")
    return float(np.abs(weights).max())


RUN_ANSWERS: dict[str, Callable[[LessonQuestion, Engine], Answer]] = {
    "value": _value,
    "exact-value": _exact,
    "greedy-action": lambda question, engine: _actions(question, engine, engine.estimate().policy),
    "best-action": lambda question, engine: _actions(
        question, engine, exact_reference_of(engine).optimal.solution.best
    ),
    "td-error": _of_last_step("td_error"),
    "reward": _of_last_step("reward"),
    "steps": lambda _, engine: engine.steps,
    "episodes": lambda _, engine: engine.episodes,
    "largest-weight": _largest_weight,
}


def _heights(question: LessonQuestion, chart: Chart, label: str) -> Floats:
    """Those of a line's points that the question is about, as the chart's y axis shows them."""
    lines = {series.label: series for series in chart.series}
    if label not in lines:
        raise RltuiError(f"the chart has no line {label!r:.40}; {suggest(label, list(lines))}")
    series = lines[label]
    first, last = question.between
    heights = series.y[(first <= series.x) & (series.x <= last) & np.isfinite(series.y)]
    if not len(heights):
        raise RltuiError(f"the line {label!r:.40} has no point for the question to read")
    return 100 * heights if chart.percent else heights


def _leading(question: LessonQuestion, chart: Chart, sign: int) -> tuple[str, ...]:
    """The highest of the lines that the choices name, or the lowest if `sign` is -1."""
    # A sweep is judged by its best setting, and a learning curve by its mean.
    score = np.max if chart.points else np.mean
    scores = {label: score(sign * _heights(question, chart, label)) for label in question.choices}
    return tuple(label for label in scores if scores[label] == max(scores.values()))


CHART_ANSWERS: dict[str, Callable[[LessonQuestion, Chart], Answer]] = {
    "highest": lambda question, chart: _leading(question, chart, 1),
    "lowest": lambda question, chart: _leading(question, chart, -1),
    "height": lambda question, chart: float(_heights(question, chart, question.line).mean()),
}
NAMED_ANSWERS = ("greedy-action", "best-action", "highest", "lowest")  # The others are numbers.
