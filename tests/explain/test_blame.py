"""The answer to "why": which value is to blame for a wrong action, and the evidence."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rltui
from rltui.algorithms.parts.estimate import greedy_estimate
from rltui.evaluation.reference import reference_of
from rltui.explain.blame import answer_for, wrong_action
from rltui.explain.history import History
from rltui.explain.replayed import Link
from rltui.explain.state_report import report_on
from rltui.explain.tries import count_tries
from rltui.formatting import told_apart
from rltui.run.stop import Watch
from tests.algorithms.running import CORRIDOR, SLIPPERY, driven, grid, make_run, take
from tests.tui.driving import using

UP, DOWN, LEFT, RIGHT = range(4)
LONG = grid("S...G", goal=1, step_reward=0, gamma=0.9)


def answer(run, state):
    return answer_for(run, reference_of(run.engine), state)


def report(run, state, link=None):
    return report_on(History(run, Watch(state)), reference_of(run.engine), link)


def test_an_optimistic_action_is_blamed_and_followed():
    # From 2, up goes to 1.9 and 1.85. The others get two more halvings towards 1.8, or one towards 1.
    moves = "up up down down down left left left right right"
    run = driven(
        grid("SG", goal=1, step_reward=0, gamma=0.9), "q-learning", moves, alpha=0.5, initial_value=2
    )
    found = report(run, 0)
    assert found.answer.text == (
        "The greedy action is up, but right is best. The value of up is still optimistic: "
        "1.85 against an exact 0.9. It was tried 2 times, last at step 2."
    )
    assert found.link == Link(2, 0, UP)
    assert report(run, 0, Link(10, 0)).link == Link(10, 0)  # The user's own choice comes first.


def test_a_best_action_that_was_never_tried():
    found = report(driven(CORRIDOR, "q-learning", "up", initial_value=-1, alpha=1), 0)
    assert found.answer.text == (
        "The greedy action is up, but right is best. The value of right is still too low: "
        "-1 against an exact 0.9. It has never been tried here."
    )
    assert found.link is None and len(found.changes) == 1


def test_a_value_that_has_risen_is_not_called_still_optimistic():
    run = driven(CORRIDOR, "q-learning", "up")
    run.engine.algorithm.q.table[0, UP] = 3
    assert "The value of up is too high: 3 against an exact 0.81." in answer(run, 0).text


def test_an_old_update_is_found_behind_many_newer_ones():
    run = driven(CORRIDOR, "q-learning", "up " + "left " * 60, initial_value=5, alpha=0.01)
    run.engine.algorithm.q.table[0, [DOWN, RIGHT]] = 1
    assert report(run, 0).link == Link(1, 0, UP)


def test_a_planner_names_the_next_state_whose_value_is_wrong():
    text = answer(make_run(LONG, "value-iteration", interpreted=True), 0).text
    assert text.endswith("0 against an exact 0.729. It looks ahead to (0,1), where V is 0 against 0.81.")


def test_a_policy_has_no_value_to_blame():
    found = answer(make_run(CORRIDOR, "reinforce", interpreted=True), 1)
    assert found.wrong and found.blamed is None
    assert "of up is 0.25 and of right 0.25, but by the exact values right is ahead by 0.1." in found.text


def test_an_on_policy_method_is_judged_by_epsilon_greedy_values():
    # With ε = 1 the policy is random: V = 1/4 + 3/4 × 0.5 V = 0.4, so up is worth 0.2 and not Q*'s 0.5.
    world = grid("SG", goal=1, step_reward=0, gamma=0.5)
    run = make_run(world, "sarsa", interpreted=True, epsilon=1, initial_value=2)
    assert "up is still optimistic: 2 against an exact ε-greedy 0.2." in answer(run, 0).text


def test_shared_weights_are_named_in_place_of_tries():
    run = make_run(LONG, "sarsa", interpreted=True, inputs="tiles")
    assert answer(run, 0).text.endswith("This state has had 0 visits, and it shares weights with others.")


@pytest.mark.parametrize(
    ("world", "name", "words"),
    [("random-walk", "td0", "evaluates a given policy"), ("tiger", "q-learning", "more than this state")],
)
def test_no_action_is_called_wrong_where_that_cannot_be_shown(world, name, words):
    found = answer(make_run(world, name, interpreted=True), 1)
    assert words in found.text and found.wrong is None


def test_tries_are_those_of_the_steps_taken():
    run = make_run(SLIPPERY, "q-learning")
    steps = take(run, 3500)
    for state, action in np.ndindex(3, 4):
        found = np.flatnonzero((steps["env_state"] == state) & (steps["action"] == action))
        assert count_tries(run, state, action) == (len(found), found.max(initial=-1) + 1)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.integers(-20, 20), min_size=4, max_size=4))
def test_the_blamed_value_errs_the_way_that_is_claimed(tenths):
    engine = make_run(CORRIDOR, "q-learning", interpreted=True).engine
    q = np.zeros(engine.mdp.available.shape)
    q[1] = np.array(tenths) / 10
    errors = q[1] - [0.9, 0.9, 0.81, 1]
    wrong = wrong_action(greedy_estimate(q, engine.mdp.n_actions), reference_of(engine), 1)
    assert (wrong is None) == (tenths[RIGHT] > max(tenths[:RIGHT]))
    if wrong:
        assert errors[RIGHT] < 0 if wrong.blamed == RIGHT else errors[wrong.blamed] > 0
        assert abs(errors[wrong.blamed]) >= abs(errors[[wrong.taken, RIGHT]]).min()


def test_close_numbers_get_the_figures_that_tell_them_apart():
    assert told_apart(-5.6712, -8) == ("-5.67", "-8")
    assert told_apart(-12.9996, -13) == ("-12.9996", "-13")
    assert told_apart(-64972.3, -np.inf) == ("-64,972", "-∞")


def test_the_json_and_the_report_begin_with_the_answer(shell):
    result = rltui.why("cliff", steps=3000)
    fields = shell.json("why cliff --steps 3000")
    assert (fields["answer"], fields["blamed_action"]) == (result.answer, result.blamed_action)
    last = max(change["step"] for change in fields["changes"] if change["action"] == result.blamed_action)
    assert fields["chain"][0]["step"] == last and f"last at step {last:,}" in result.answer
    text = shell.text("why cliff --steps 3000")
    assert text.index("The greedy action is") < text.index("greedy path")


async def test_the_app_answers_and_follows_the_blamed_value_back():
    # The second update of up uses the value of down, which no update has changed by then.
    async with using(grid("SG", goal=1, step_reward=0, gamma=0.9), alpha=0.5, initial_value=2) as user:
        await user.solved()
        await user.press("m", "up", "up", *["down"] * 3, *["left"] * 3, "right", "right", "m", "h")
        await user.sees("1.85 against an exact 0.9")
        assert "Its update of up at step 2" in user.text
        await user.press("enter")
        await user.sees("It goes back no further. It used Q of (0,0) down")
        assert user.snapshot.steps == 10
        await user.press("B")
        await user.sees("Its update at step 9")
