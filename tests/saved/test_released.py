"""Files written by released versions. They must open for ever: never write them again."""

from pathlib import Path

from pytest import approx

from rltui.runs.saved import load_run


def test_format_1():
    # Q-learning with alpha 0.5 on S.G, which pays 1 at the goal, driven right twice in each of two episodes.
    run = load_run(Path(__file__).with_name("format-1.run"))
    engine = run.engine
    assert (engine.algorithm.name, engine.settings["alpha"], engine.world.gamma) == ("q-learning", 0.5, 0.9)
    assert engine.estimate().values[:2] == approx([0.225, 0.75])
    assert (engine.curve().returns.tolist(), engine.curve().lengths.tolist()) == ([1, 1], [2, 2])
    run.drive(["right", "right"])
    assert (engine.episodes, engine.estimate().values[:2].tolist()) == (3, approx([0.45, 0.875]))
