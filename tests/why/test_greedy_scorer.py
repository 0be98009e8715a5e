"""The greedy policy's value in a world too large to score for every frame."""

import threading

import pytest

from rltui.evaluation.evaluator import Evaluator
from rltui.session import snapshot
from rltui.session.greedy_scorer import GreedyScorer
from tests.algorithms.running import CORRIDOR, driven, make_run
from tests.tui.driving import using


def test_a_value_keeps_its_step_and_belongs_to_its_run():
    run, done = driven(CORRIDOR, "q-learning", "right " * 4), threading.Event()
    engine, scorer, evaluator = run.engine, GreedyScorer(done.set), Evaluator.of(run.engine)
    assert scorer.latest(engine, evaluator) == (None, 4)
    scorer.score(engine, evaluator, engine.estimate(), running=True)
    run.advance(10)
    assert done.wait(120)
    greedy, step = scorer.latest(engine, evaluator)
    assert (greedy.value, step) == (pytest.approx(0.9), 4)
    assert scorer.latest(make_run(CORRIDOR, "q-learning").engine, evaluator)[0] is None


async def test_the_app_catches_up_once_it_is_paused(monkeypatch):
    monkeypatch.setattr(snapshot, "SMALL_WORLD", 1)
    async with using(CORRIDOR) as user:
        await user.press("m", *["right"] * 4)
        await user.until(lambda: user.snapshot.greedy and user.snapshot.greedy_step is None)
        assert user.snapshot.greedy.value == pytest.approx(0.9)
