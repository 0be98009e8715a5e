import numpy as np
from pytest import approx

from rltui.exact.evaluation import evaluate
from rltui.exact.optimal import solve
from tests.exact.building import table

TWO_STATE = table(
    [
        *[(0, 0, 0, 0.5, 5), (0, 0, 1, 0.5, 10), (0, 1, 0, 0.9, 0), (0, 1, 1, 0.1, 15)],
        *[(1, 0, 0, 0.7, 2), (1, 0, 1, 0.3, 8), (1, 1, 0, 1, 3)],
    ]
)


def test_two_state():
    assert solve(TWO_STATE, 0.9).values == approx([61.034483, 57.931034], abs=1e-6)
    always_first = np.array([[1.0, 0], [1, 0]])
    assert evaluate(TWO_STATE, 0.9, always_first).values == approx([60.889831, 57.754237], abs=1e-6)
