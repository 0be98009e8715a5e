"""A priority queue of numbered entries, as a binary heap."""

import numpy as np

from rltui.algorithms.memory import Memory
from rltui.arrays import Floats, Ints, within
from rltui.jit import compiled


@compiled
class Queue:
    """Of equal priorities, the lowest number comes first."""

    heap: Ints  # Its length, then the entries.
    priorities: Floats  # Beside `heap`.
    places: Ints  # Where each entry is in the heap, or 0.

    def offer(self, entry: int, priority: float) -> None:
        """An entry that is already waiting keeps the higher of its two priorities."""
        place = int(self.places[entry])
        if place == 0:
            self.heap[0] += 1
            place = int(self.heap[0])
        elif priority <= self.priorities[place]:
            return
        while place > 1 and not self.outranks(place // 2, entry, priority):
            self.seat(place, self.heap[place // 2], self.priorities[place // 2])
            place //= 2
        self.seat(place, entry, priority)

    def take_first(self) -> int:
        first, size = int(self.heap[1]), int(self.heap[0]) - 1
        entry, priority, place = self.heap[size + 1], self.priorities[size + 1], 1
        while 2 * place <= size:
            child = 2 * place
            child += child < size and self.outranks(child + 1, self.heap[child], self.priorities[child])
            if not self.outranks(child, entry, priority):
                break
            self.seat(place, self.heap[child], self.priorities[child])
            place = child
        self.seat(place, entry, priority)
        self.heap[0], self.places[first] = size, 0
        return first

    def outranks(self, place: int, entry: int, priority: float) -> bool:
        own = self.priorities[place]
        return bool((own > priority) | ((own == priority) & (self.heap[place] < entry)))

    def seat(self, place: int, entry: int, priority: float) -> None:
        self.heap[place], self.priorities[place], self.places[entry] = entry, priority, place

    def intact(self) -> bool:
        size, entries = int(self.heap[0]), self.heap[1:]
        counted = within(entries, len(entries)) and np.count_nonzero(self.places) == size
        return counted and np.array_equal(self.places[entries[:size]], np.arange(1, size + 1))


def queue_in(memory: Memory, entries: int) -> Queue:
    heap, places = (
        memory.array("heap", entries + 1, np.uint32),
        memory.array("heap.places", entries, np.uint32),
    )
    return Queue(heap, memory.array("heap.priorities", entries + 1), places)
