"""With the settings they ship with, the methods get to the right answer."""

import numpy as np
import pytest

from rltui.algorithms.catalogue import CATALOGUE
from rltui.exact.evaluation import start_value
from rltui.run.stop import StopCondition
from tests.algorithms.running import LEARNERS, make_run

PREDICTION = [name for name in LEARNERS if CATALOGUE[name].aim == "policy"]
CONTROL = [name for name in LEARNERS if name not in (*PREDICTION, "gradient-bandit")]


@pytest.mark.parametrize("name", CONTROL)
def test_control_finds_a_shortest_path(name):
    best = -sum(0.9**step for step in range(7)) + 0.9**7 * 10
    for seed in range(5):
        run = make_run("gridworld", name, seed=seed)
        run.advance(stop=StopCondition(episodes=2000))
        assert start_value(run.engine.mdp, 0.9, run.engine.estimate().policy) == pytest.approx(best)


@pytest.mark.parametrize("name", PREDICTION)
def test_prediction_centres_on_the_random_walks_values(name):
    run, samples = make_run("random-walk", name), []
    for _ in range(300):
        run.advance(500)
        samples.append(run.engine.estimate().values[1:6])
    assert np.mean(samples, axis=0) == pytest.approx(np.arange(1, 6) / 6, abs=0.06)
