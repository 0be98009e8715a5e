import numpy as np
import pytest

from rltui.api.sources import open_run


@pytest.mark.parametrize("episodes", [0, 20, 32, 33, 1000, 5001])
def test_the_detailed_curve_holds_the_means_of_single_episodes(episodes):
    coarse, exact = (open_run("gridworld", None, bins)[0] for bins in (32, 6000))
    for run in (coarse, exact):
        run.seek_episode(episodes)
    curve, returns = coarse.engine.bins.detailed_curve(episodes), exact.engine.curve().returns
    assert curve.episodes[:16].tolist() == list(range(1, min(episodes, 16) + 1))
    assert curve.episodes[-1:].tolist() == [episodes] * bool(episodes)
    spans = zip(np.append(0, curve.episodes), curve.episodes, strict=False)
    assert curve.returns == pytest.approx([returns[first:last].mean() for first, last in spans])
