"""The words beside the greedy policy's value."""

import numpy as np
import pytest

from rltui.evaluation.reference import reference_of
from rltui.explain.greedy_words import greedy_words
from tests.algorithms.running import grid, make_run

UP, DOWN, LEFT, RIGHT = range(4)


def words(rows, choices):
    """`choices` gives the greedy actions of some states. The others have all four."""
    engine = make_run(grid(rows, step_reward=-1, gamma=1, goal=-1), "q-learning", interpreted=True).engine
    for state, actions in choices.items():
        engine.algorithm.q.table[state] = np.isin(range(4), actions)
    reference = reference_of(engine)
    estimate = engine.estimate()
    return greedy_words(engine, estimate, reference, reference.greedy_value(engine, estimate).value)


@pytest.mark.parametrize(
    ("rows", "choices", "expected"),
    [
        ("S.G", {0: [RIGHT], 1: [LEFT]}, ("never reaches the goal", False)),
        (".SG", {0: [LEFT], 1: [LEFT, RIGHT]}, ("may loop for ever", False)),
        # At random, getting from cell k to the next takes 4(k + 1) steps, which sum to 60 against 5.
        ("S....G", {}, ("wanders for 60 steps", False)),
        ("S.G", {}, ("", False)),
        (".SG", {0: [LEFT], 1: [RIGHT]}, ("", True)),
    ],
)
def test_what_the_policy_does_from_the_start(rows, choices, expected):
    assert words(rows, choices) == expected


def test_the_report_of_training_has_them(shell):
    assert "it never reaches the goal" in " ".join(shell.text("train cliff --steps 3000 --summary").split())
    report = " ".join(shell.text("train cliff --alpha 0.5 --until optimal --summary").split())
    assert "it is optimal from the start" in report and "wrong arrows are off its path" in report
