"""The targets of a batch, its loss, and the loss's slopes at the network's outputs."""

from rltui.algorithms.deep.head import Head, project
from rltui.algorithms.deep.lanes import LANES, Singles, load, spread, store, total
from rltui.algorithms.deep.network import Network
from rltui.arrays import Ints, Records
from rltui.jit import compiled, subroutine

# A sample's rows: its state's in the online network, and its next state's in the target and online ones.
HERE, VALUED, CHOSEN = range(3)


@compiled
class Loss:
    huber: bool
    double: bool
    rows: Ints
    shares: Singles  # Room for one projected distribution.


@subroutine()
def measure(loss: Loss, batch: Records, online: Network, target: Head, states: int) -> float:
    """Fill in the samples' numbers and the slopes of the first `states` rows. Gives the mean loss."""
    head, layers, whole = online.head, online.layers, 0.0
    slopes = layers.slopes
    for row in range(states):
        for spot in range(layers.output_spot(row), (row + 1) * layers.span, LANES):
            store(slopes, spot, spread(0.0))
    for index in range(len(batch)):
        sample, row, valued = batch[index], loss.rows[index, HERE], loss.rows[index, VALUED]
        action, best, bootstrap = sample["action"], 0, 0.0
        if not sample["terminated"]:
            q, chosen = (head.q, loss.rows[index, CHOSEN]) if loss.double else (target.q, valued)
            for candidate in range(1, online.choices[sample["after"]]):
                best = candidate if q[chosen, candidate] > q[chosen, best] else best
            bootstrap = target.q[valued, best]
        sample["next_action"], sample["bootstrap"], sample["old"] = best, bootstrap, head.q[row, action]
        spot, weight = layers.output_spot(row) + action * head.stride, sample["weight"] / len(batch)
        if head.atoms:
            theirs, ours = target.chances_spot(valued, best), head.chances_spot(row, action)
            sample["target"] = project(target, theirs, sample["reward"], sample["discount"], loss.shares)
            likelihood = spread(0.0)
            for atom in range(0, head.stride, LANES):
                share = load(loss.shares, atom)
                likelihood += share * load(layers.sums, spot + atom)
                slope = spread(weight) * (load(head.chances, ours + atom) - share)
                store(slopes, spot + atom, load(slopes, spot + atom) + slope)
            whole -= weight * total(likelihood)
        else:
            sample["target"] = sample["reward"] + sample["discount"] * bootstrap
            error = sample["target"] - sample["old"]
            pull = min(max(error, -1.0), 1.0) if loss.huber else error
            slopes[spot] -= weight * pull
            whole += weight * pull * (error - pull / 2)
    return whole
