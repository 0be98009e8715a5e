"""The POMDP model, against arithmetic and dense arrays."""

import numpy as np
import pytest

from rltui.errors import RltuiError
from rltui.formats.pomdp import read_pomdp
from tests.worlds.pomdps import TIGER, random_pomdp


def test_hearing_the_tiger_twice():
    model = read_pomdp(TIGER)
    once = model.update_belief(model.start, 0, 0)
    twice = model.update_belief(once.posterior, 0, 0)
    assert twice.prediction == pytest.approx([0.85, 0.15])
    assert twice.likelihood == pytest.approx([0.85, 0.15])
    assert twice.normaliser == pytest.approx(0.85**2 + 0.15**2)
    assert twice.posterior == pytest.approx([0.7225 / 0.745, 0.0225 / 0.745])


def test_an_impossible_observation_is_named():
    model = read_pomdp(TIGER + "O: listen identity")
    with pytest.raises(RltuiError, match="hear-right cannot be observed after listen"):
        model.update_belief(np.array([1.0, 0.0]), 0, 1)


@pytest.mark.parametrize("seed", range(5))
def test_the_update_conditions_the_joint_distribution(seed):
    dense = random_pomdp(seed, 0.9, 5, 3, 4)
    model = dense.model()
    joint = np.einsum("s,asto->aot", dense.start, dense.joint)
    for action, observation in np.argwhere(joint.sum(2) > 0):
        update = model.update_belief(dense.start, action, observation)
        assert update.normaliser == pytest.approx(joint[action, observation].sum())
        assert update.posterior * update.normaliser == pytest.approx(joint[action, observation])


@pytest.mark.parametrize("seed", range(5))
def test_each_outcome_has_its_own_probability_and_reward(seed):
    dense = random_pomdp(seed, 0.9, 5, 3, 4)
    model = dense.model()
    joint = np.zeros_like(dense.joint)
    for state, action in np.ndindex(5, 3):
        for outcome in model.mdp.outcomes(state, action):
            cell = action, state, model.mdp.successor[outcome], model.outcomes.observation[outcome]
            joint[cell] += model.mdp.probability[outcome]
            assert model.mdp.reward[outcome] == dense.reward[cell]
    assert joint == pytest.approx(dense.joint)
    assert model.expected_reward == pytest.approx(dense.expected_reward.T)
    assert model.mdp.start_probabilities == pytest.approx(dense.start)
