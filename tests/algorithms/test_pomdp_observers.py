"""Learning in a world with hidden states."""

from functools import partial

import numpy as np
import pytest

import rltui
from rltui.algorithms.catalogue import CATALOGUE
from rltui.algorithms.parts.explanation import text_lines
from rltui.errors import RltuiError
from rltui.explain.narration import narrate
from rltui.explain.practice.asking import next_question
from rltui.worlds.opening import parse_world
from tests.algorithms import contract
from tests.algorithms.running import make_run, take

SMALL_NETWORK = {"hidden": "3", "batch": 2}


def random_world(seed):
    """A POMDP with four states, two actions and three observations, and its T[a,s,s′] and O[a,s′,o]."""
    rng = np.random.default_rng(seed)
    moves = rng.dirichlet(np.ones(4), (2, 4))
    sensor = rng.dirichlet(np.ones(3), (2, 4))
    text = "discount: 0.9 states: 4 actions: 2 observations: 3 R: 0 : 1 : * : * 1"
    for keyword, table in (("T", moves), ("O", sensor)):
        for action in range(2):
            text += f" {keyword}: {action} " + " ".join(map(repr, table[action].ravel().tolist()))
    return parse_world(text, ".pomdp"), moves, sensor


@pytest.mark.parametrize("seed", range(5))
def test_the_belief_follows_bayes_rule_and_starts_afresh_in_each_episode(seed):
    world, moves, sensor = random_world(seed)
    run = make_run(world.with_rules({"max_steps": 7}), "q-learning", interpreted=True, epsilon=1, seed=seed)
    belief = np.full(4, 0.25)
    for step in range(1, 30):
        (t,) = take(run, 1)
        belief = belief @ moves[t["action"]] * sensor[t["action"], :, t["next_state"] - 1]
        belief = belief / belief.sum() if step % 7 else np.full(4, 0.25)
        assert run.engine.observer.current_belief().probabilities == pytest.approx(belief)


def test_a_step_writes_out_bayes_rule():
    run = make_run("tiger", "q-learning", interpreted=True)
    run.drive(["listen"])
    lines = text_lines(narrate(run.engine))
    heard, other = ("left", "right") if "observes hear-left, P(o) = 0.500" in lines else ("right", "left")
    assert f"{f'b({heard})':8} = 0.85 × 0.500 / 0.500 = 0.850" in lines
    assert f"{f'b({other})':8} = 0.15 × 0.500 / 0.500 = 0.150" in lines


def test_by_default_the_learner_gets_the_observation_which_is_sometimes_wrong():
    run = make_run("tiger", "q-learning", interpreted=True, epsilon=1)
    steps = take(run, 3000)
    listened = steps[steps["action"] == 0]
    assert np.mean(listened["next_state"] - 1 == listened["next_env_state"]) == pytest.approx(0.85, abs=0.04)


def test_a_stack_holds_the_latest_observations_of_the_episode():
    run = make_run("tiger", "q-learning", interpreted=True, stack=2)
    steps = take(run, 3)
    seen = [run.engine.world.observation_names[state % 3 - 1] for state in steps["next_state"]]
    names = [run.engine.names.state_name(state) for state in (steps["state"][0], *steps["next_state"])]
    assert names == ["[start]", f"[{seen[0]}]", f"[{seen[0]} {seen[1]}]", f"[{seen[1]} {seen[2]}]"]


def test_a_network_gets_the_whole_belief():
    run = make_run(random_world(0)[0], "dqn", interpreted=True, observe="belief", **SMALL_NETWORK)
    (t,) = take(run, 1)
    observer = run.engine.observer
    assert observer.beliefs[t["state"]].tolist() == [0.25] * 4
    assert observer.beliefs[t["next_state"]].tolist() == observer.current_belief().probabilities.tolist()


OBSERVERS = [name for name, entry in CATALOGUE.items() if "observe" in entry.settings and not entry.extra]


@pytest.mark.parametrize("observe", ["observation", "belief"])
@pytest.mark.parametrize("name", [name for name in OBSERVERS if not CATALOGUE[name].starts_anywhere])
def test_every_method_that_observes_runs(name, observe):
    small = SMALL_NETWORK if CATALOGUE[name].family == "Deep" else {}
    world = rltui.load("tiger").with_rules({"max_steps": 9})
    run = make_run(world, name, interpreted=True, observe=observe, **small)
    run.advance(40)
    contract.look_at(run)
    assert len(run.engine.estimate().values) == 2


@pytest.mark.parametrize("check", [contract.check_chunks_do_not_matter, contract.check_rewind_is_exact])
@pytest.mark.parametrize(
    ("name", "settings"),
    [("sarsa", {"stack": 2}), ("qmdp", {}), ("dqn", {"observe": "belief", **SMALL_NETWORK})],
)
def test_contract(name, settings, check):
    world = rltui.load("tiger").with_rules({"max_steps": 9})
    check(partial(make_run, world, name, interpreted=True, **settings), steps=30)


def test_a_saved_run_goes_on_as_if_it_had_not_stopped(tmp_path):
    rltui.train("tiger", observe="belief", steps=123, save=tmp_path / "tiger.rlrun")
    resumed = rltui.train(tmp_path / "tiger.rlrun", steps=377)
    whole = rltui.train("tiger", observe="belief", steps=500)
    assert np.array_equal(resumed.run.engine.algorithm.q.table, whole.run.engine.algorithm.q.table)


def test_a_comparison_ranks_by_the_best_without_sight():
    comparison = rltui.compare("tiger", ["q-learning:observe=belief", "qmdp"], runs=2, steps=500, jobs=1)
    assert [result.optimal_value for result in comparison.results] == pytest.approx([19.3714] * 2, abs=1e-4)


def test_practice_asks_for_the_new_belief():
    question = next_question(make_run("tiger", "qmdp", interpreted=True))
    assert list(question.answers.values()) == pytest.approx([0.85])


@pytest.mark.parametrize(
    ("world", "name", "settings", "message"),
    [
        ("tiger", "dyna-q", {}, "needs to see it"),
        ("tiger", "value-iteration", {}, "needs to see it"),
        ("tiger", "q-learning", {"observe": "walls"}, "needs a grid"),
        ("cliff", "q-learning", {"observe": "belief"}, "needs a world with hidden states"),
    ],
)
def test_refusals(world, name, settings, message):
    with pytest.raises(RltuiError, match=message):
        make_run(world, name, **settings)
