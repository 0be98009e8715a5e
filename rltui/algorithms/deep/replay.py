"""The replay buffer, sampled evenly or by priority (Schaul et al. 2016), with n-step returns."""

import numpy as np

from rltui.algorithms.memory import Memory
from rltui.arrays import Floats, Record, Records, Rng, unsigned
from rltui.jit import compiled, subroutine

STORED = np.dtype(
    [
        ("reward", "f8"),
        ("priority", "f4"),
        ("state", "u4"),
        ("after", "u4"),
        ("action", "u4"),
        ("terminated", "?"),
        ("last", "?"),  # Of its episode, however that ended.
    ]
)
FILL = np.dtype([("held", "i8"), ("newest", "i8"), ("top_priority", "f8")])

# One sample of a batch: target = reward + discount × bootstrap, over `steps` steps.
SAMPLE = np.dtype(
    [
        *((name, "i8") for name in ("slot", "state", "action", "after", "next_action", "steps")),
        *((name, "f8") for name in ("reward", "discount", "bootstrap", "target", "old", "weight")),
        ("terminated", "?"),
    ],
    align=True,
)
PRIORITY_FLOOR = 1e-3  # Added to errors, so that no step is never replayed.


@compiled
class Replay:
    stored: Records
    fill: Record
    tree: Floats  # Node i is the sum of nodes 2i and 2i + 1; the second half are priorities. Empty if unused.

    def keep_step(self, step: Record) -> None:
        fill = self.fill
        slot = fill["newest"] + 1 if fill["held"] > 0 and fill["newest"] + 1 < len(self.stored) else 0
        fill["newest"], fill["held"] = slot, min(fill["held"] + 1, len(self.stored))
        stored = self.stored[slot]
        stored["state"], stored["action"], stored["after"] = step["state"], step["action"], step["after"]
        stored["reward"], stored["terminated"] = step["reward"], step["terminated"]
        stored["last"] = step["terminated"] or step["truncated"]
        self.prioritise(slot, fill["top_priority"])

    def close_episode(self) -> None:
        self.stored[self.fill["newest"]]["last"] = True

    def prioritise(self, slot: int, priority: float) -> None:
        self.stored[slot]["priority"] = priority
        self.fill["top_priority"] = max(self.fill["top_priority"], priority)
        tree = self.tree
        if len(tree):
            node = len(tree) // 2 + slot
            tree[node] = self.stored[slot]["priority"]
            mass = tree[node]
            while node > 1:
                mass += tree[unsigned(node ^ 1)]
                node >>= 1
                tree[unsigned(node)] = mass


def replay_for(memory: Memory, capacity: int, prioritized: bool) -> Replay:
    stored = memory.array("replay", capacity, STORED)
    fill = memory.keep("replay.fill", lambda: np.array([(0, 0, 1.0)], FILL))[0]
    if len(stored) != capacity:
        held = min(int(fill["held"]), capacity)
        latest = stored[(fill["newest"] + np.arange(1 - held, 1)) % len(stored)]
        stored = memory.items["replay"] = np.zeros(capacity, STORED)
        stored[:held], fill["held"], fill["newest"] = latest, held, max(held - 1, 0)
    level = 1 << (capacity - 1).bit_length()
    tree = np.zeros(2 * level if prioritized else 0)
    if prioritized:
        tree[level : level + capacity] = stored["priority"]
        while level > 1:
            tree[level // 2 : level] = tree[level : 2 * level : 2] + tree[level + 1 : 2 * level : 2]
            level //= 2
    return Replay(stored, fill, tree)


def batch_for(memory: Memory, size: int) -> Records:
    """Room for a batch, which still holds the latest."""
    if len(memory.array("batch", size, SAMPLE)) < size:
        memory.items["batch"] = np.resize(memory.items["batch"], size)
    return memory.array("batch", size, SAMPLE)[:size]


@subroutine()
def draw_batch(replay: Replay, batch: Records, beta: float, rng: Rng) -> None:
    """Choose each sample's slot and its importance weight, the largest of which is 1."""
    tree, leaves = replay.tree, len(replay.tree) // 2
    if leaves == 0:
        for sample in batch:
            sample["slot"], sample["weight"] = int(rng.random() * replay.fill["held"]), 1.0
        return
    # One draw from each equal share of the total. All go down the tree together, so their loads overlap.
    for share in range(len(batch)):
        batch[share]["slot"], batch[share]["weight"] = 1, (share + rng.random()) * tree[1] / len(batch)
    while batch[0]["slot"] < leaves:
        for sample in batch:
            left = unsigned(2 * sample["slot"])
            right = (sample["weight"] >= tree[left]) & (tree[left + 1] > 0)
            sample["slot"], sample["weight"] = left + right, sample["weight"] - right * tree[left]
    least = tree[1]
    for sample in batch:
        least = min(least, tree[sample["slot"]])
    for sample in batch:
        sample["slot"], sample["weight"] = sample["slot"] - leaves, (least / tree[sample["slot"]]) ** beta


@subroutine()
def read_batch(replay: Replay, batch: Records, n: int, gamma: float) -> None:
    """Follow each sample for `n` steps, or until its episode or the buffer ends."""
    for sample in batch:
        slot = sample["slot"]
        stored = replay.stored[slot]
        sample["state"], sample["action"] = stored["state"], stored["action"]
        reward, discount, steps = stored["reward"], gamma, 1
        while steps < n and not stored["last"] and slot != replay.fill["newest"]:
            slot = slot + 1 if slot + 1 < len(replay.stored) else 0
            stored = replay.stored[slot]
            reward, discount, steps = reward + discount * stored["reward"], discount * gamma, steps + 1
        sample["after"], sample["terminated"], sample["steps"] = stored["after"], stored["terminated"], steps
        sample["reward"], sample["discount"] = reward, discount * (not stored["terminated"])
