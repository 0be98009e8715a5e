"""The Markov chain that a policy induces: where it can get to, and where it loops."""

import numpy as np

from rltui.arrays import Bools, Floats, Ints
from rltui.jit import compiled, inline, kernel
from rltui.solvers.bellman import ROUNDING
from rltui.solvers.graph import Graph
from rltui.worlds.mdp import Mdp


@compiled
class Chain:
    """Its nodes are the states that are not terminal. Moves that stay in place are left out."""

    states: Ints  # The state of each node.
    first: Ints  # The moves from node `n` are `first[n] .. first[n + 1] - 1`.
    target: Ints
    weight: Floats  # Probability times gamma.
    leak: Floats  # The weight lost to ending and to discounting.
    reward: Floats


@inline
def loop_total(total: float, size: float) -> float:
    """The total of going round a loop for ever, from one round's total of rewards and of their sizes."""
    if size == 0:
        return 0.0
    return total * np.inf if abs(total) > 1e-13 * size else np.nan


def induced_chain(mdp: Mdp, gamma: float, policy: Floats, seeds: Ints) -> Chain:
    """The chain over `seeds`, which come first, and all that they reach. No action at all ends an episode."""
    size = len(mdp.terminal)
    outcomes = len(mdp.successor)
    states = np.empty(size, np.uint32)
    node = np.zeros(size, np.uint32)
    states[: len(seeds)] = seeds
    first = np.zeros(size + 1, np.uint32)
    target = np.empty(outcomes, np.uint32)
    weight = np.empty(outcomes)
    leak = np.empty(size)
    reward = np.empty(size)
    room = Chain(states, first, target, weight, leak, reward)
    count = _induced_chain(
        mdp, float(gamma), np.ascontiguousarray(policy, np.float64), len(seeds), node, room
    )
    moves = first[count]
    return Chain(
        states[:count], first[: count + 1], target[:moves], weight[:moves], leak[:count], reward[:count]
    )


@kernel
def _induced_chain(mdp: Mdp, gamma: float, policy: Floats, count: int, node: Ints, chain: Chain) -> int:
    for seed in range(count):
        node[chain.states[seed]] = seed + 1  # 0 marks a state not yet met.
    here = moves = 0
    while here < count:
        state = chain.states[here]
        total = ending = reward = size = 0.0
        for action in range(mdp.max_actions):
            if not policy[state, action] > 0:
                continue
            row = state * mdp.max_actions + action
            for outcome in range(mdp.indptr[row], mdp.indptr[row + 1]):
                successor = mdp.successor[outcome]
                chance = policy[state, action] * mdp.probability[outcome]
                total += chance
                reward += chance * mdp.reward[outcome]
                size += chance * abs(mdp.reward[outcome])
                if mdp.terminal[successor]:
                    ending += chance
                elif successor != state:
                    if node[successor] == 0:
                        chain.states[count] = successor
                        count += 1
                        node[successor] = count
                    chain.target[moves] = node[successor] - 1
                    chain.weight[moves] = gamma * chance
                    moves += 1
        chain.leak[here] = (1 - gamma) * total + gamma * ending if total > 0 else 1.0
        chain.reward[here] = reward if abs(reward) > 4 * ROUNDING * size else 0.0
        here += 1
        chain.first[here] = moves
    return count


def leads_to(chain: Chain, nodes: Bools) -> Bools:
    """The nodes from which one of `nodes` can be reached."""
    return Graph(1, chain.first, chain.target).reach(nodes).found


def looping(mdp: Mdp, policy: Floats, seeds: Ints) -> Ints:
    """The states on the loops that `policy` can enter from `seeds` and never leaves, nearest first."""
    chain = induced_chain(mdp, 1.0, policy, seeds)
    nodes, _ = closed_loops(chain)
    return chain.states[nodes]


def closed_loops(chain: Chain) -> tuple[Ints, Ints]:
    """The nodes on loops that are never left, and a label for the loop of each."""
    graph = Graph(1, chain.first, chain.target)
    endless = ~graph.reach(chain.leak > 0).found
    if not endless.any():
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    actions, label = graph.loops(endless[:, None])
    return np.flatnonzero(actions), label[actions[:, 0]]


def take_only(mdp: Mdp, allowed: Bools, policies: Floats) -> Bools:
    """For each policy, whether it takes only `allowed` actions, wherever it goes from the starts."""
    size = len(mdp.terminal)
    result = np.empty(len(policies), np.bool_)
    by_action = np.ascontiguousarray(policies.transpose(2, 0, 1), np.float64)
    _take_only(mdp, allowed, by_action, np.full(size, -1), np.empty(size, np.uint32), result)
    return result


@kernel
def _take_only(mdp: Mdp, allowed: Bools, by_action: Floats, met_by: Ints, queue: Ints, result: Bools) -> None:
    for policy in range(len(result)):
        result[policy] = _takes_only(mdp, allowed, by_action, policy, met_by, queue)


@inline
def _takes_only(mdp: Mdp, allowed: Bools, by_action: Floats, policy: int, met_by: Ints, queue: Ints) -> bool:
    done = 0
    count = len(mdp.starts)
    for index in range(count):
        queue[index] = mdp.starts[index]
        met_by[queue[index]] = policy
    while done < count:
        state = queue[done]
        done += 1
        for action in range(mdp.max_actions):
            if not by_action[action, policy, state] > 0:
                continue
            row = state * mdp.max_actions + action
            for outcome in range(mdp.indptr[row], mdp.indptr[row + 1]):
                if not allowed[state, action]:
                    return False
                successor = mdp.successor[outcome]
                if met_by[successor] != policy:
                    queue[count] = successor
                    met_by[successor] = policy
                    count += 1
    return True
