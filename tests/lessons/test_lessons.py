"""What the lessons say is what their runs show."""

import re
from dataclasses import replace

import numpy as np
import pytest

from rltui.algorithms.parts.explanation import text_lines
from rltui.evaluation.reference import reference_of
from rltui.experiments.runner import run_plan
from rltui.explain.narration import narrate
from rltui.lessons.reading import bundled_lessons
from rltui.lessons.results import run_lesson
from rltui.render.terminal.palette import Palette
from rltui.run.stop import StopCondition
from rltui.tui.keymap import command_for
from rltui.tui.panes.lesson import body_lines
from rltui.tui.screens.compare import CompareScreen
from rltui.tui.state import LessonPlace
from tests.tui.driving import using

LESSONS = bundled_lessons()
UP, DOWN, LEFT, RIGHT = range(4)


def played(name, page, steps=10**6, episodes=10**6):
    run = LESSONS[name].setup_of(page - 1).open_run()[0]
    run.advance(steps, StopCondition(episodes=episodes, converged=True))
    return run.engine


def compared(name, runs=None):
    page = LESSONS[name].pages[-1]
    plan = page.plan()
    return run_plan(replace(plan, runs=runs or plan.runs), jobs=1).results


def arrows(engine, row, column):
    return np.flatnonzero(engine.estimate().policy[engine.world.states.state_at(row, column)]).tolist()


def greedy_and_best(engine):
    reference = reference_of(engine)
    return [reference.greedy_value(engine, engine.estimate()).value, reference.optimal_value]


def means(results, field):
    return [result.mean(field)[0] for result in results]


@pytest.mark.parametrize("name", LESSONS)
def test_every_page_is_short_and_names_real_keys(name):
    for number, page in enumerate(LESSONS[name].pages):
        for verdict in ("", "Right."):
            assert len(body_lines(LessonPlace(name, LESSONS[name], number, "", verdict), 78, Palette())) <= 5
        assert LESSONS[name].setup_of(number).open_run()[0].engine.steps == 0
        text = page.text + (page.question.explanation if page.question else "")
        for key in re.findall("`(.*?)`", text):
            assert key == "esc" or key.startswith("rltui ") or command_for(key, "watch")


def test_backups():
    assert sorted(played("backups", 2, episodes=1).estimate().values)[-3:] == [0, 10, 10]
    assert (played("backups", 2, episodes=2).estimate().values == 8).sum() == 3
    assert played("backups", 3).episodes == 9


def test_discount():
    short, long = played("discount", 1), played("discount", 2)
    assert (arrows(short, 1, 3), short.episodes, arrows(long, 1, 3), long.episodes) == ([UP], 9, [LEFT], 37)
    assert long.estimate().values[1] == pytest.approx(24.4, abs=0.05)
    run = LESSONS["discount"].pages[2].open_run()[0]
    run.advance(stop=StopCondition(converged=True))
    assert arrows(run.engine, 2, 2) == [LEFT]
    run.change(run.engine.world.with_rules({"gamma": 0.9}), run.engine.settings)
    run.advance(stop=StopCondition(converged=True))
    assert arrows(run.engine, 2, 2) == [UP]


def test_planning():
    assert (played("planning", 1).episodes, played("planning", 2).episodes) == (118, 23)
    errors = compared("planning")[0].curves["error"].mean
    assert errors.max() > 2 * errors[0]


def test_monte_carlo():
    changed = [
        (played("monte-carlo", page, episodes=1).estimate().values[1:6] != 0.5).sum() for page in (1, 2)
    ]
    assert changed == [5, 1]
    results = compared("monte-carlo")
    td, monte_carlo = np.reshape(means(results, "rms_error"), (2, 5))
    assert td.min() < monte_carlo.min()
    assert {td.argmin(), monte_carlo.argmin()}.isdisjoint({0, 4})
    assert all(one.variance < other.variance for one, other in zip(results[:5], results[5:], strict=True))


def test_cliff():
    edge, safe = (played("cliff", page, episodes=200) for page in (1, 2))
    assert [arrows(edge, 2, column) for column in range(11)] == [[RIGHT]] * 11
    assert arrows(safe, 2, 0) == [UP]
    results = compared("cliff")
    assert means(results, "last_return") == pytest.approx([-27, -50], abs=2)
    assert [result.median("greedy_value") for result in results] == [-17, -13]


def test_traces():
    plain, traced = (played("traces", page, episodes=1) for page in (1, 2))
    assert (plain.steps, traced.steps, (plain.estimate().values > 0).sum()) == (186, 186, 1)
    assert arrows(traced, 1, 8) != [UP]
    lengths = means(compared("traces"), "mean_length")
    assert lengths[0] > 2 * max(lengths[1:]) > 2 * min(lengths) < 2 * lengths[-1]


def test_exploration():
    greedy, hopeful = (played("exploration", page, steps=1000).estimate().q[0] for page in (1, 2))
    assert ((greedy == 0).sum() > 5, (hopeful < 2.5).all()) == (True, True)
    results = compared("exploration")
    assert results[0].optimal_share == pytest.approx(1 / 3, abs=0.1)
    assert results[1].optimal_share > 0.75
    assert (np.argmax(means(results, "last_return")), np.argmax(means(results, "online"))) == (3, 2)


def test_maximization():
    assert played("maximization", 1, steps=60).estimate().q[0, 0] > 0
    results = compared("maximization")
    assert results[0].curves["length"].mean.max() > 1.8
    assert means(results, "last_length") == pytest.approx([1.13, 1.07], abs=0.01)


def test_dyna():
    assert played("dyna", 1, episodes=3).curve().lengths[-1] < 20
    stale, curious = (played("dyna", page, steps=6000) for page in (2, 3))
    assert (stale.curve().lengths.min(), curious.curve().lengths.min()) == (16, 10)
    plain, plus = compared("dyna", runs=15)
    assert plain.curves["length"].mean[35:50].mean() < plus.curves["length"].mean[35:50].mean()
    assert plain.optimal_share < 0.5 < plus.optimal_share


def test_dqn():
    assert played("dqn", 1, steps=3000).estimate().values[:4].max() < -3
    assert abs(played("dqn", 2, steps=2000).estimate().values).max() > 20
    both, *others = (result.curves["error"].mean for result in compared("dqn", runs=3))
    assert both[-1] < 0.2
    assert all(errors.mean() > both.mean() and errors[-1] > both[-1] for errors in others)


def test_memory():
    assert played("memory", 1, steps=3000).curve().returns[-200:].mean() > 0.85
    assert means(compared("memory"), "last_return") == pytest.approx([0.5, 0.5, 0.9], abs=0.07)


def test_beliefs():
    run = LESSONS["beliefs"].setup_of(0).open_run()[0]
    met = set()
    for _ in range(50):
        sureness = round(run.engine.observer.current_belief().probabilities.max(), 2)
        run.advance(1)
        met.add((sureness, run.engine.last_step.action == 0))
    assert met == {(0.5, True), (0.85, True), (0.97, False)}  # Whether it listens.
    assert greedy_and_best(run.engine) == pytest.approx([19.4, 19.4], abs=0.6)

    waiting = played("beliefs", 2, steps=1)
    assert re.search("listen 189.000.*wait 190.000", text_lines(narrate(waiting))[1])
    assert greedy_and_best(waiting) == pytest.approx([0, 19.4], abs=0.05)
    assert greedy_and_best(played("beliefs", 3, steps=300_000))[0] > 15


async def test_a_lesson_from_the_first_screen_to_its_comparison_and_back(monkeypatch):
    monkeypatch.setattr("rltui.experiments.runner.usable_cores", lambda: 1)
    async with using(size=(80, 23)) as user:
        await user.press("l")
        await user.type("cliff")
        await user.press("s", "]")
        assert (user.snapshot.world.name, user.snapshot.algorithm.name, user.snapshot.steps) == (
            "cliff",
            "sarsa",
            0,
        )
        assert "2/3 The cliff: Sarsa" in user.text
        await user.press("]")
        await user.sees("done")
        assert "Who wins?" in user.text
        await user.press("[")
        assert not isinstance(user.app.screen, CompareScreen)
        await user.press("L")
        assert "The cliff" not in user.text


async def test_a_lesson_asks_before_it_drops_an_edit():
    async with using() as user:
        await user.press("i", "right", "#", "i", "l", "enter")
        assert "Unsaved changes" in user.text
        await user.press("escape")
        assert user.app_state.document.unsaved
        assert "Bellman" not in user.text


def test_noise():
    independent, persistent = (played("noise", page, steps=10_000) for page in (1, 2))
    assert persistent.algorithm.policy.noise.theta == pytest.approx(1 - 0.95)
    assert independent.clock.terminations <= 1 and persistent.clock.terminations >= 5
    assert independent.algorithm.policy.std[0] < 1
    assert persistent.recent.latest(1024)["reward"].max() == pytest.approx(100, abs=0.1)
    still, rocking = means(compared("noise", runs=1), "last_return")
    assert independent.curve().returns[0] < still < 0 and rocking > 85


def test_ppo():
    found = run_lesson(LESSONS["ppo"], runs=6, jobs=1)
    assert found.answers == {0: (f"{min(1.5 * 2, 1.2 * 2)}",), 1: ("10 epochs",), 2: ("clipped",)}
    settings = LESSONS["ppo"].pages[0].open_run()[0].engine.settings
    assert (settings["rollout"], settings["clip_ratio"]) == (512, 0.2)


def with_settings(page, **settings):
    """Its run, after as many steps as it has when the page opens."""
    run = replace(page, settings=page.settings | settings).open_run()[0]
    run.advance(page.stop["steps"])
    return run.engine


def test_each_bug_is_cured_by_the_setting_that_its_answer_names():
    rewards, exploring, step_size, code = LESSONS["bugs"].pages
    right = [page.question.lettered[page.question.right] for page in (rewards, exploring, step_size, code)]
    assert right == ["the rewards", "the exploring", "the step size", f"{-1 + np.argmax([-3, -1, -7, -5])}"]

    assert greedy_and_best(with_settings(rewards)) == pytest.approx([2 / (1 - 0.9)] * 2)
    # The shortest way has 7 steps that cost 1, and then one that pays 10.
    shortest = 10 * 0.9**7 - (1 - 0.9**7) / (1 - 0.9)
    assert greedy_and_best(with_settings(rewards, step_reward=-1)) == pytest.approx([shortest] * 2)

    assert with_settings(exploring).clock.terminations == 0
    assert greedy_and_best(with_settings(exploring, initial_value=0))[0] > 0

    noisy, cured = with_settings(step_size), with_settings(step_size, alpha=0.1)
    assert noisy.curve().returns.any()
    assert greedy_and_best(cured)[0] > 2 * greedy_and_best(noisy)[0]


async def test_bairds_weights_are_on_screen_and_the_result_is_not_until_it_is_guessed():
    async with using(size=(80, 24)) as user:
        await user.press("l")
        await user.type("fig-11.2")
        await user.sees("w7   10.00")
        assert "diverge" not in user.text
        await user.press("Q")
        await user.type("a")
        await user.sees("Not (a). It is (c) about 300.")
        assert user.snapshot.steps == 1000
        assert f"w8 {user.snapshot.estimate.weights[7]:7.2f}" in user.text
