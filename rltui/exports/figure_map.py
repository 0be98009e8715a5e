"""A figure of values and policy over two dimensions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from rltui.evaluation.value_map import ValueMap
from rltui.render.lines import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw_value_map(figure: "Figure", found: ValueMap, actions: Sequence[str]) -> None:
    """The values on the left, and the greedy action on the right. It is blank where actions tie."""
    from matplotlib import colormaps
    from matplotlib.patches import Patch

    figure.set_size_inches(9.5, 3.9)
    left, right = figure.subplots(1, 2, sharey=True)
    (x_low, y_low), (x_high, y_high) = found.axes.low, found.axes.high
    extent, policy, colours = (x_low, x_high, y_low, y_high), found.estimate.policy, colormaps["tab10"]
    values = np.where(found.known, found.estimate.values, np.nan).reshape(found.shape)
    figure.colorbar(left.imshow(values, extent=extent, aspect="auto"), ax=left, label="Value")
    chosen = np.where(found.known & (policy.max(1) == 1), policy.argmax(1) % 10, np.nan).reshape(found.shape)
    right.imshow(chosen, colours, vmin=-0.5, vmax=9.5, extent=extent, aspect="auto", interpolation="nearest")
    keys = [Patch(color=colours(at % 10), label=printable(name)) for at, name in enumerate(actions[:20])]
    right.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1))
    for axes, title in (left, "Values"), (right, "Greedy action"):
        axes.set_title(printable(", ".join(filter(None, (title, found.held)))))
        axes.set_xlabel(printable(found.axes.names[0]))
    left.set_ylabel(printable(found.axes.names[1]))
