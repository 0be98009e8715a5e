import pytest

from rltui.errors import RltuiError
from rltui.evaluation.practice import next_question
from tests.algorithms.running import CORRIDOR, RAGGED, TABULAR, grid, make_run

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
    assert "4.000 + 0.2 × 0.700 = 4.140" in "\n".join(question("sarsa").working)
    with pytest.raises(RltuiError, match="must be a number"):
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
        assert f"{next(iter(asked.answers.values())):.3f}"[:-1] in "\n".join(asked.working)
        run.seek(asked.step)


def test_a_network_asks_for_the_target_of_one_sample():
    asked = next_question(make_run("cliff", "dqn"))
    (target,) = asked.answers.values()
    assert any(line.startswith("target = ") and line.endswith(f"= {target:.3f}") for line in asked.working)
