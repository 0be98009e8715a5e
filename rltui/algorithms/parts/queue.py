"""A priority queue of numbered entries, as a binary heap."""

import numpy as np

from rltui.algorithms.parts.state import RunState
from rltui.arrays import Floats, Ints, within
from rltui.jit import compiled


@compiled
class PriorityQueue:
    """A max-heap. Of equal priorities, the lowest number comes first."""

    heap: Ints  # Its length, then the entries.
    priorities: Floats  # Beside `heap`.
    places: Ints  # Where each entry is in the heap, or 0.

    def size(self) -> int:
        return int(self.heap[0])

    def push(self, entry: int, priority: float) -> None:
        """An entry that is already waiting keeps the higher of its two priorities."""
        position = int(self.places[entry])
        if position == 0:
            self.heap[0] += 1
            position = int(self.heap[0])
        elif priority <= self.priorities[position]:
            return
        while position > 1 and not self._precedes(position // 2, entry, priority):
            self._put(position, self.heap[position // 2], self.priorities[position // 2])
            position //= 2
        self._put(position, entry, priority)

    def pop(self) -> int:
        first, size = int(self.heap[1]), int(self.heap[0]) - 1
        entry, priority, position = self.heap[size + 1], self.priorities[size + 1], 1
        while 2 * position <= size:
            child = 2 * position
            child += child < size and self._precedes(child + 1, self.heap[child], self.priorities[child])
            if not self._precedes(child, entry, priority):
                break
            self._put(position, self.heap[child], self.priorities[child])
            position = child
        self._put(position, entry, priority)
        self.heap[0], self.places[first] = size, 0
        return first

    def _precedes(self, position: int, entry: int, priority: float) -> bool:
        own = self.priorities[position]
        return bool((own > priority) | ((own == priority) & (self.heap[position] < entry)))

    def _put(self, position: int, entry: int, priority: float) -> None:
        self.heap[position], self.priorities[position], self.places[entry] = entry, priority, position

    def is_valid(self) -> bool:
        size, entries = int(self.heap[0]), self.heap[1:]
        counted = within(entries, len(entries)) and np.count_nonzero(self.places) == size
        return counted and np.array_equal(self.places[entries[:size]], np.arange(1, size + 1))


def make_queue(run_state: RunState, entries: int) -> PriorityQueue:
    heap, places = (
        run_state.array("heap", entries + 1, np.uint32),
        run_state.array("heap.places", entries, np.uint32),
    )
    return PriorityQueue(heap, run_state.array("heap.priorities", entries + 1), places)
