from pathlib import Path

from pytest import approx


def test_the_corridor_twice_by_hand(shell):
    found = shell.json("trace corridor.toml --alpha 0.5 --actions right,right,right")
    first, second, third = found["trace"]
    assert (first["state"], first["action"], first["next_state"], first["reward"]) == (
        [0, 0],
        "right",
        [0, 1],
        0,
    )
    assert [(step["terminated"], step["episode"]) for step in (first, second, third)] == [
        (False, 1),
        (True, 1),
        (False, 2),
    ]
    assert [step["td_error"] for step in (first, second, third)] == approx([0, 1, 0.45])
    assert (found["values"], found["steps"], found["episodes"]) == ([approx([0.225, 0.5, 0])], 3, 1)


def test_the_update_is_written_out(shell):
    text = shell.text("trace corridor.toml --alpha 0.5 --actions 'Right, right'")
    assert "0.000 + 0.5 × 1.000 = 0.500" in text
    assert "exact Q* here is 0.900" in text


def test_a_time_limit_is_not_an_ending(shell):
    (step,) = shell.json("trace corridor.toml --max-steps 1 --initial-value 5 --actions right")["trace"]
    assert (step["truncated"], step["terminated"], step["td_error"]) == (True, False, approx(0.9 * 5 - 5))


def test_a_slip_shows_both_moves(shell):
    Path("open.txt").write_text("...\n.S.\n..G")
    (step,) = shell.json("trace open.txt --slip 1 --actions right")["trace"]
    assert (step["action"], step["next_state"]) == (
        "right",
        {"up": [0, 1], "down": [2, 1]}[step["slipped_to"]],
    )


def test_tracing_and_training_agree(shell):
    traced = shell.json("trace frozen-lake --algo sarsa --seed 2 --skip 900 --steps 100")
    assert traced["q"] == shell.json("train frozen-lake --algo sarsa --seed 2 --steps 1000")["q"]
    assert [step["step"] for step in traced["trace"]] == list(range(901, 1001))


def test_tables_and_planners(shell):
    (step,) = shell.json("trace two-state --actions a2")["trace"]
    assert (step["state"], step["action"]) == ("s1", "a2")
    backups = shell.json("trace corridor.toml --algo value-iteration --steps 3")["trace"]
    assert [(step["action"], step["td_error"]) for step in backups] == [(None, 0), (None, 1), (None, 0.9)]
