"""The α-vectors of a world with two states, as a chart over the belief in the first."""

from typing import TYPE_CHECKING

import numpy as np

from rltui.views.chart import Chart, Series
from rltui.worlds.checks import one_line
from rltui.worlds.world import World

if TYPE_CHECKING:
    from rltui.solvers.beliefs.alpha_vectors import AlphaVectors

_POINTS = 401
_MAX_WHOLE_LINES = 12  # With more, the parts that are not best would hide the rest.
_ROOM_BELOW = 0.5  # As a share of the range of the best values.


def alpha_chart(world: World, solution: "AlphaVectors") -> Chart:
    """Each vector is a faint line, which has the colour of its action where it is the best."""
    chances = np.linspace(0, 1, _POINTS)
    values = solution.vectors @ np.array([chances, 1 - chances])
    best = values.argmax(0)
    envelope = values.max(0)
    floor = envelope.min() - _ROOM_BELOW * np.ptp(envelope)
    vectors = sorted(set(best.tolist()), key=lambda vector: solution.actions[vector])

    series = []
    if len(vectors) <= _MAX_WHOLE_LINES:
        for vector in vectors:
            shown = values[vector] >= floor
            series.append(Series("", chances[shown], values[vector, shown], colour="faint"))
    for vector in vectors:
        action = int(solution.actions[vector])
        is_best = best == vector
        series.append(
            Series(world.action_names()[action], chances[is_best], envelope[is_best], colour=action)
        )
    return Chart(x_label=one_line(f"b({world.state_name(0)})"), series=tuple(series), x_range=(0, 1))
