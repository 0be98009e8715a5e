"""The targets of a batch, its loss, and the loss's gradients at the network's outputs."""

from rltui.algorithms.nn.heads import Head, project
from rltui.algorithms.nn.network import Network
from rltui.algorithms.nn.simd import LANES, Floats32, broadcast, load, reduce_sum, store
from rltui.arrays import Ints, Records
from rltui.jit import compiled, inline, subroutine

# A sample's rows: its state's in the online network, and its next state's in the target and online ones.
STATE_ROW, TARGET_ROW, ONLINE_ROW = range(3)


@compiled
class Loss:
    huber: bool
    double: bool
    most: float  # No next value is taken to be higher.
    rows: Ints
    shares: Floats32  # Room for one projected distribution.


@subroutine()
def td_loss(loss: Loss, batch: Records, online: Network, target: Head, states: int) -> float:
    """Fill in the samples' numbers and the gradients of the first `states` rows. Returns the mean loss."""
    head, layers, total = online.head, online.layers, 0.0
    grads = layers.grads
    online.clear_grads(states)
    for index in range(len(batch)):
        sample, row, target_row = batch[index], loss.rows[index, STATE_ROW], loss.rows[index, TARGET_ROW]
        action, best, bootstrap = sample["action"], 0, 0.0
        if not sample["terminated"]:
            q, chosen = (head.q, loss.rows[index, ONLINE_ROW]) if loss.double else (target.q, target_row)
            for candidate in range(1, online.inputs.n_actions[sample["next_state"]]):
                best = candidate if q[chosen, candidate] > q[chosen, best] else best
            bootstrap = min(target.q[target_row, best], loss.most)
        sample["next_action"], sample["bootstrap"], sample["old"] = best, bootstrap, head.q[row, action]
        offset, weight = layers.output_offset(row) + action * head.stride, sample["weight"] / len(batch)
        if head.atoms:
            theirs, ours = target.probs_offset(target_row, best), head.probs_offset(row, action)
            sample["target"] = project(target, theirs, sample["reward"], sample["discount"], loss.shares)
            likelihood = broadcast(0.0)
            for atom in range(0, head.stride, LANES):
                share = load(loss.shares, atom)
                likelihood += share * load(layers.outputs, offset + atom)
                grad = broadcast(weight) * (load(head.probs, ours + atom) - share)
                store(grads, offset + atom, load(grads, offset + atom) + grad)
            total -= weight * reduce_sum(likelihood)
        else:
            sample["target"] = sample["reward"] + sample["discount"] * bootstrap
            error = (sample["target"] - sample["old"]) / head.scale
            clipped = min(max(error, -1.0), 1.0) if loss.huber else error
            grads[offset] -= weight * clipped
            total += weight * clipped * (error - clipped / 2)
    return total


@inline
def assign_rows(loss: Loss, batch: Records, online: Network, target: Network) -> int:
    """Give each state in the batch a row of the network that must value it.

    Returns how many of the online network's rows are for states that are learned, and not next states.
    """
    online.free_rows()
    if target.rows["taken"] + len(batch) > len(target.states):
        target.free_rows()
    for index in range(len(batch)):
        loss.rows[index, STATE_ROW] = online.row_for(batch[index]["state"])
        loss.rows[index, TARGET_ROW] = target.row_for(batch[index]["next_state"])
    learned: int = online.rows["taken"]
    for index in range(len(batch) if loss.double else 0):
        loss.rows[index, ONLINE_ROW] = online.row_for(batch[index]["next_state"])
    return learned
