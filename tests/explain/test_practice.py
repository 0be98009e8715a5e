import re

import pytest

from rltui.algorithms.parts.explanation import text_lines
from rltui.algorithms.user.loading import load_algorithm
from rltui.errors import RltuiError
from rltui.explain.practice.asking import next_question
from rltui.run.run import Run
from rltui.run.spec import RunSpec
from tests.algorithms.running import CORRIDOR, RAGGED, TABULAR, grid, make_run, take

STEPS = "state,action,reward,next_state,next_action\n0 0,right,2,0 1,left\n"
TABLE = "state,up,down,left,right\n0 0,0,0,0,4\n0 1,1,10,3,6\n"


@pytest.fixture
def question(tmp_path):
    """Q(s,a) = 4, r = 2, γ = 0.9, α = 0.2, and Q(s′,·) = 1, 10, 3, 6 with the third taken next."""
    (tmp_path / "steps.csv").write_text(STEPS)
    (tmp_path / "q.csv").write_text(TABLE)
    files = {"offline": tmp_path / "steps.csv", "initial_table": tmp_path / "q.csv"}
    return lambda name: next_question(make_run(CORRIDOR, name, interpreted=True, alpha=0.2, **files))


@pytest.mark.parametrize(
    ("name", "typed", "words"),
    [
        ("q-learning", "11", "Right: that is the target"),
        ("q-learning", "27/5", "Right: that is the new Q"),
        ("q-learning", "12", "leave out the discount"),
        ("q-learning", "5.6", "leave out the discount"),
        ("q-learning", "10.8", "discount the first reward too"),
        ("q-learning", "6.2", "without subtracting the old value"),
        ("q-learning", "2.6", "wrong way round"),
        ("q-learning", "9.6", "swap α and 1 - α"),
        ("q-learning", "7", "stop at the TD error"),
        ("q-learning", "7.4", "the same action in s′"),
        ("q-learning", "5", "leave out the reward"),
        ("q-learning", "20", "Compare your working"),
        ("sarsa", "4.7", "Right: that is the target"),
        ("sarsa", "4.14", "Right: that is the new Q"),
        ("sarsa", "4 + 0.2 × (2 + 0.9*3 − 4)", "Right: that is the new Q"),
        ("sarsa", "2 + 0.9*10", "Q-learning's target"),
        ("sarsa", "11", "Q-learning's target"),
        ("expected-sarsa", "10.55", "Right: that is the target"),  # 2 + 0.9 × (0.9 × 10 + 0.1 × 5)
        ("expected-sarsa", "6.5", "average Q(s′,·) evenly"),
    ],
)
def test_answers_and_mistakes(question, name, typed, words):
    verdict = question(name).check(typed)
    assert words in verdict.text and verdict.right == words.startswith("Right")


def test_the_givens_are_enough_and_hide_the_answer(question):
    assert question("sarsa").givens == [
        "(0,0) right → (0,1)",
        "reward 2, and γ = 0.9",
        "Q of (0,1): up 1.000, down 10.000, left 3.000, right 6.000",
        "the next action is left",
        "Q of (0,0) right is 4.000, and α = 0.2",
    ]
    assert "π of (0,1): up 0.025, down 0.925, left 0.025, right 0.025" in question("expected-sarsa").givens
    assert "4.000 + 0.2 × 0.700 = 4.140" in "\n".join(text_lines(question("sarsa").working))
    with pytest.raises(RltuiError, match="type a number"):
        question("sarsa").check("four")


def test_it_skips_updates_that_change_nothing_and_names_bootstrapping_from_the_end():
    run = make_run(CORRIDOR, "q-learning", interpreted=True)
    asked = next_question(run)
    assert run.engine.steps == 0 and asked.answers == pytest.approx({"the target": 1, "the new Q": 0.1})
    run = make_run(grid("SG", goal=1, gamma=0.5), "q-learning", interpreted=True, initial_value=4)
    while "terminal" not in (asked := next_question(run)).givens[0]:
        run.seek(asked.step)
    assert "a terminal state is worth 0" in asked.check("3").text


def test_a_return_and_a_backup():
    world = grid("S.G", goal=8, step_reward=-1, gamma=0.5)
    asked = next_question(make_run(world, "mc-prediction", interpreted=True, policy="right"))
    assert "the rewards were -1, 8" in asked.givens[1] and asked.check("3").right
    assert "reverse order" in asked.check("7.5").text
    run = make_run(world, "value-iteration", interpreted=True)
    run.advance(2)
    asked = next_question(run)
    assert "right: r -1, V′ 8.000" in asked.givens and asked.check("3").right
    assert "leave out the discount" in asked.check("7").text


@pytest.mark.parametrize("name", TABULAR)
def test_every_tabular_method_has_questions_whose_working_shows_the_answer(name):
    run = make_run(RAGGED, name, interpreted=True)
    for _ in range(4):
        asked = next_question(run)
        assert asked.step > run.engine.steps
        for answer in asked.answers.values():
            assert asked.check(f"{answer:.3f}").right and not asked.check(f"{answer + 100}").right
        assert f"{next(iter(asked.answers.values())):.3f}"[:-1] in "\n".join(text_lines(asked.working))
        run.seek(asked.step)


def test_the_average_reward_is_part_of_the_question():
    run = make_run("queue", "differential-sarsa", interpreted=True, beta=0.5)
    second = take(run, 40)[-1]
    run.seek(39)
    asked, gain = next_question(run), run.engine.estimate().gain
    next_value = run.engine.estimate().q[second.next_state, second.next_action]
    assert asked.step == 40 and f"the gain is {gain:.3f}" in asked.givens[1]
    assert asked.check(f"{second.reward - gain + next_value:.3f}").right
    assert "leave out the gain" in asked.check(f"{second.reward + next_value:.3f}").text


def test_a_backup_with_many_outcomes_is_shortened():
    asked = next_question(make_run("gambler", "value-iteration", interpreted=True))
    assert "50: r 0.4, V′ 0.000" in asked.givens and len(asked.givens) == 6 and asked.check("0.4").right
    assert next_question(make_run("gambler", "policy-evaluation", interpreted=True)).check("0.4/50").right


def test_a_continuous_world_gives_the_next_observations_values():
    asked = next_question(
        make_run("mountain-car", "q-learning", interpreted=True, initial_value=2, alpha=0.5)
    )
    assert asked.givens[2].endswith("left 2.000, coast 2.000, right 2.000")
    assert asked.check("0.98").right and asked.check("1.49").right  # -1 + 0.99 × 2, and halfway to it.


def test_a_users_algorithm(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import numpy as np\n"
        "class Agent:\n"
        "    alpha = 0.5\n"
        "    def __init__(self, states, actions):\n"
        "        self.q = np.full((states, actions), 4.0)\n"
        "    def act(self, state, rng):\n"
        "        return 3\n"
        "    def learn(self, state, action, reward, next_state):\n"
        "        target = reward + self.gamma * self.q[next_state].min()\n"
        "        self.q[state, action] += self.alpha * (target - self.q[state, action])\n"
    )
    asked = next_question(
        Run(RunSpec.create(CORRIDOR, load_algorithm(tmp_path / "mine.py", named_by_user=True)))
    )
    assert asked.givens[0] == "(0,0) right → (0,1)" and asked.givens[-1].endswith("is 4.000, and α = 0.5")
    assert asked.check("3.6").right and asked.check("3.8").right
    assert "without subtracting the old value" in asked.check("5.8").text


def test_qmdp_asks_for_bayes_rule_and_for_a_mean():
    """Both starts look alike. Moving right, only one of them leads to a cell with a gap below it."""
    world = grid(".SS..G\n###.##", goal=1, step_reward=0, gamma=0.5)
    asked = next_question(make_run(world, "qmdp", interpreted=True, observe="walls"))
    assert asked.givens[0].endswith("probability 0.5") and asked.check("1").right
    assert "do not divide" in asked.check("0.5").text
    world = grid(".SS..G", goal=1, step_reward=0, gamma=0.5)
    asked = next_question(make_run(world, "qmdp", interpreted=True, observe="walls"))
    assert len(asked.givens) == 2 and asked.check("0.1875").right  # The mean of 0.5³ and 0.5².
    assert "take the best state" in asked.check("0.25").text


def test_ppo_asks_for_td_errors_and_then_for_the_clipped_objective():
    run = make_run("cliff", "ppo", rollout=64, alpha=0.01)
    for step in (1, 2, 3):
        values, asked = run.engine.estimate().values, next_question(run)
        (t,) = take(run, 1)
        error = t.reward + values[t.next_state] - values[t.state]
        assert asked.step == step and asked.check(f"{error:.3f}").right
        assert "wrong way round" in asked.check(f"{-error:.3f}").text
    asked = next_question(run)
    old, new, advantage, clip = map(float, re.findall(r"-?\d[\d.]*(?:e-\d+)?", " ".join(asked.givens[1:])))
    ratio = min(new / old, 1 + clip) if advantage > 0 else max(new / old, 1 - clip)
    assert asked.step == 64 and asked.check(f"{ratio * advantage:.3f}").right
    assert not asked.check(f"{ratio * advantage + 0.1:.3f}").right


def test_a_network_asks_for_the_target_of_one_sample():
    asked = next_question(make_run("cliff", "dqn"))
    (target,) = asked.answers.values()
    assert any(
        line.startswith("target = ") and line.endswith(f"= {target:.3f}")
        for line in text_lines(asked.working)
    )
