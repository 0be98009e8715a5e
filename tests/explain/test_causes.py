"""Following updates back, the greedy path against the best, and the timeline's marks."""

import pytest

import rltui
from rltui.evaluation.reference import reference_of
from rltui.explain.credit import source_of
from rltui.explain.history import History
from rltui.explain.milestones import change_marks
from rltui.explain.paths import compare_paths
from rltui.explain.replayed import Link, ReplayedStep
from rltui.run.stop import Watch
from rltui.tui.session.history_cache import HistoryCache
from tests.algorithms.running import CORRIDOR, change, driven, grid, make_run, take

LONG = grid("S...G", goal=1, step_reward=0, gamma=0.9)


def chain(run, state):
    (hit,) = History(run, Watch(state)).latest(run.engine.steps)
    links = [Link(int(hit["step"]), state)]
    while isinstance(links[-1], Link):
        links.append(source_of(ReplayedStep(run, links[-1].step), links[-1]))
    return links[:-1], links[-1]


def test_a_reward_goes_back_one_state_an_episode():
    run = driven(LONG, "q-learning", "right " * 16, alpha=0.5)
    links, end = chain(run, 0)
    assert [link[:2] for link in links] == [(13, 0), (10, 1), (7, 2), (4, 3)]
    assert end == "s′ is terminal, so its target is the reward alone: 1."


def test_a_value_that_was_never_updated():
    _, end = chain(driven(LONG, "q-learning", "right", initial_value=2), 0)
    assert "(0,1) up, 2.000" in end and "No update had changed that" in end


@pytest.mark.parametrize(
    "name", ["q-learning", "sarsa", "double-q", "n-step-sarsa", "td0", "dyna-q", "prioritized-sweeping"]
)
def test_each_update_produced_the_value_that_the_later_one_used(name):
    run = make_run(LONG, name, interpreted=True, alpha=0.5, **{"n": 2} if "n-step" in name else {})
    run.advance(400)
    links, end = chain(run, 0)
    replays = [ReplayedStep(run, link.step) for link in links]
    updates = [replay.updates[replay.index_of(link)] for replay, link in zip(replays, links, strict=True)]
    assert len(links) > 1 and ("terminal" in end or "no other value" in end)
    assert [update.bootstrap for update in updates[:-1]] == [update.new for update in updates[1:]]


@pytest.mark.parametrize("two_array", [False, True])
def test_value_iteration_goes_back_one_state_a_sweep(two_array):
    run = make_run(LONG, "value-iteration", interpreted=True, two_array=two_array)
    run.advance(40)
    links, end = chain(run, 0)
    assert [link[:2] for link in links] == [(13, 0), (10, 1), (7, 2), (4, 3)]
    assert "rewards alone" in end


def test_a_learned_model_leads_to_the_state_that_it_has_seen():
    links, end = chain(driven(LONG, "model-based", "right " * 16, interpreted=True, planning_steps=0), 0)
    assert [link[:2] for link in links] == [(13, 0), (10, 1), (7, 2), (4, 3)] and "rewards alone" in end


def test_monte_carlo_does_not_bootstrap():
    links, end = chain(driven(LONG, "mc-control", "right " * 4, interpreted=True), 0)
    assert links == [Link(4, 0)] and "return" in end


def paths_of(run):
    return compare_paths(run.engine, run.engine.estimate(), reference_of(run.engine))


def test_paths_part_at_a_tie_and_at_a_wrong_value():
    run = driven(CORRIDOR, "q-learning", "right right right", alpha=1)
    run.engine.algorithm.q.table[1] = 0
    paths = paths_of(run)
    assert (paths.greedy, paths.best, paths.parting) == ([0, 1, 1], [0, 1, 2], 1)
    assert paths.sentence == (
        "They part at (0,1): right is best, worth 1.000 against 0.900 for up. "
        "The value of right is too low: 0 against an exact 1."
    )
    run.engine.algorithm.q.table[1] = 0, 0, 5, 1
    assert paths_of(run).greedy == [0, 1, 0]
    assert "The value of left is too high: 5 against an exact 0.81." in paths_of(run).sentence
    run.engine.algorithm.q.table[1] = 0, 0, 0.8, 0.1
    assert "The value of right is too low: 0.1 against an exact 1." in paths_of(run).sentence
    run.engine.algorithm.q.table[1] = 0, 0, 0, 1
    assert (paths_of(run).parting, paths_of(run).greedy) == (None, [0, 1, 2])


def test_sarsa_keeps_away_from_the_cliff_for_a_reason():
    result = rltui.why("cliff", "sarsa", steps=200_000)
    assert len(result.paths.best) == 14 and result.to_dict()["parting"] == [2, 0]
    assert "with ε 0.1 up is the better choice" in result.paths.sentence


def test_marks():
    rewards = take(make_run(LONG, "q-learning"), 2000)["reward"]
    result = rltui.why(LONG, steps=2000)
    optimal = rltui.train(LONG, until="optimal").steps
    assert [mark[:2] for mark in result.marks] == [(rewards.argmax() + 1, "reward"), (optimal, "optimal")]

    run = result.run
    change(run, alpha=0.5)
    run.advance(5)
    change(run, grid("S.#.G", goal=1, step_reward=0, gamma=0.9))
    run.seek(3)
    assert change_marks(run) == [(2000, "setting", "alpha=0.5"), (2005, "edit", "the world is edited")]
    assert run.furthest == 2005


def test_marks_keep_up_with_a_run_that_is_stepped():
    run, inquiry = (
        make_run(grid("S......G", goal=1, step_reward=0), "q-learning", initial_value=1),
        HistoryCache(),
    )
    for _ in range(1500):
        run.advance(1)
        while inquiry.marks_due(run):
            inquiry.find_marks(run)
    assert inquiry.marks(run) == rltui.why(run).marks
    assert inquiry.marks(run)[-1].step > 400


def test_the_command(shell):
    shell.text("train corridor.toml --steps 300 --save a.run")
    found = shell.json("why a.run --state 0,0")
    assert (found["steps"], found["state"], found["best_path"]) == (300, [0, 0], [[0, 0], [0, 1], [0, 2]])
    assert found["history"]["exact"] == pytest.approx({"up": 0.81, "down": 0.81, "left": 0.81, "right": 0.9})
    assert found["history"]["values"]["right"][-1] == found["q"][0][0]["right"]
    assert found["chain"][-1]["state"] == [0, 1]
    text = shell.text("why a.run")
    assert "History of (0,0)" in text and "its target is the reward alone: 1." in text
    assert "no action is ever taken in (0,2)" in shell.refusal("why a.run --state 0,2")
    assert "position, velocity" in shell.refusal("why mountain-car --algo sarsa --steps 1 --state 1")
