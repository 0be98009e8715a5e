"""Slow preparations, done in the background so that they never hold up a step."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from rltui.arrays import evenly
from rltui.errors import RltuiError
from rltui.exact.evaluation import always_ends, start_value
from rltui.runs.truth import Question, Truth

ANSWERS_KEPT = 3
SMALL_WORLD = 20_000  # States. Beyond it, nothing is solved that the screen can do without.


@dataclass(frozen=True)
class Answer:
    truth: Truth | None = None
    problem: str = ""  # Why there is no truth.
    best_return: float | None = None  # The mean undiscounted return of the policy behind the truth.


class Oracle:
    """One daemon thread does the latest compiling and then the latest solving; older requests lapse."""

    def __init__(self, on_done: Callable[[], object]) -> None:
        self.compiled = threading.Event()
        self._on_done = on_done
        self._job: Callable[[], object] | None = None
        self._question: Question | None = None
        self._answers: list[tuple[Question, Answer]] = []
        self._changed = threading.Condition()
        self._closed = False
        self._thread = threading.Thread(target=self._serve, name="rltui-oracle", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def compile(self, job: Callable[[], object]) -> None:
        with self._changed:
            self._job = job
            self.compiled.clear()
            self._changed.notify()

    def ask(self, question: Question) -> Answer | None:
        """None until it has been worked out."""
        with self._changed:
            answer = next((answer for asked, answer in self._answers if asked == question), None)
            if answer or question != self._question:
                self._question = None if answer else question
                self._changed.notify()
            return answer

    def _serve(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or self._job or self._question)
                job, question, self._job = self._job, self._question, None
            if self._closed:
                return
            if job:
                with suppress(Exception):  # The first step compiles again, and reports it.
                    job()
                with self._changed:
                    if self._job is None:
                        self.compiled.set()
            elif question:
                self._solve(question)
            self._on_done()

    def _solve(self, question: Question) -> None:
        def cancelled() -> bool:
            return self._closed or self._job is not None or self._question is not question

        try:
            truth = question.answer(cancelled)
            _ = truth.solution.best, truth.solution.q  # They are lazy, and too slow for the screen's thread.
            answer = Answer(truth, best_return=_best_return(question, truth))
        except Exception as error:
            if cancelled():
                return
            answer = Answer(
                problem=str(error) if isinstance(error, RltuiError) else f"solving failed: {error!r}"
            )
        with self._changed:
            self._answers = [(question, answer), *self._answers][:ANSWERS_KEPT]
            self._question = None if self._question is question else self._question


def _best_return(question: Question, truth: Truth) -> float | None:
    mdp, best = question.world.mdp(question.stage), truth.solution.best
    if len(best) > SMALL_WORLD:
        return None
    greedy, uniform = evenly(best), evenly(mdp.available)
    policy = (
        (1 - question.epsilon) * greedy + question.epsilon * uniform
        if question.policy is None
        else question.policy
    )
    return start_value(mdp, 1.0, policy) if always_ends(mdp, policy) else None
