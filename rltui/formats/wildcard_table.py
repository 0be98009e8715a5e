"""A sparse table given as a list of entries, in which an index may be a wildcard and the last entry wins."""

import math
from array import array
from collections.abc import Iterator, Sequence

import numpy as np

from rltui.arrays import Floats, Ints
from rltui.worlds.checks import LayoutError

ANY = -1
MAX_ENTRIES = 20_000_000


class WildcardTable:
    """Wildcards are not expanded as they are added, so an entry that sets a vast table to 0 costs nothing."""

    def __init__(self, name: str, shape: tuple[int, ...]) -> None:
        self.name = name
        self.shape = shape
        self._indexes = array("i")
        self._values = array("d")
        self._offsets = array("i")
        self.add([ANY] * len(shape), 0.0, 0)

    def add(self, index: Sequence[int], value: float, offset: int) -> None:
        """`offset` is where the entry is in its file."""
        self._indexes.extend(index)
        self._values.append(value)
        self._offsets.append(offset)

    def add_block(self, index: Sequence[int], cells: Sequence[Ints], values: Floats, offset: int) -> None:
        """Set all whose index begins with `index` to 0, but for the `cells` of the last axes."""
        self._check_size(len(self._values) + len(values))
        indexes = np.full((len(values), len(self.shape)), ANY, np.intc)
        indexes[:, : len(index)] = index
        indexes[:, -len(cells) :] = np.transpose(cells)
        self.fill(index, 0.0, offset)
        self._indexes.frombytes(indexes.tobytes())
        self._values.frombytes(values.tobytes())
        self._offsets.extend(array("i", [offset]) * len(values))

    def fill(self, index: Sequence[int], value: float, offset: int) -> None:
        """Set all whose index begins with `index`."""
        self.add([*index] + [ANY] * (len(self.shape) - len(index)), value, offset)

    def values_at(self, cells: Sequence[Ints]) -> Floats:
        """`cells` has an array of indexes for each axis."""
        return np.asarray(self._values)[self._last_entries(cells)]

    def last_offset(self, cells: Sequence[Ints]) -> int:
        """Where the last entry for any of `cells` is, or 0 if they have none."""
        return self._offsets[int(self._last_entries(cells).max())]

    def nonzero(self) -> tuple[tuple[Ints, ...], Floats]:
        """The cells that are not 0, and their values."""
        candidates = [np.zeros(0, np.int64)]
        count = 0
        for is_wild, keys, entries in self._groups():
            keys = keys[np.asarray(self._values)[entries] != 0]
            spans = [size if wild else 1 for size, wild in zip(self.shape, is_wild, strict=True)]
            count += len(keys) * math.prod(spans)
            self._check_size(count)
            if len(keys):
                steps = np.ravel_multi_index(np.indices(spans, sparse=True), self.shape)
                candidates.append(np.add.outer(keys, steps).ravel())
        keys = np.sort(np.concatenate(candidates))
        keys = keys[np.diff(keys, prepend=-1) > 0]
        values = self.values_at(np.unravel_index(keys, self.shape))
        return np.unravel_index(keys[values != 0], self.shape), values[values != 0]

    def _last_entries(self, cells: Sequence[Ints]) -> Ints:
        last = np.zeros(len(cells[0]), np.int64)
        for is_wild, keys, entries in self._groups():
            wanted = self._keys(cells, is_wild)
            places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
            last = np.maximum(last, np.where(keys[places] == wanted, entries[places], 0))
        return last

    def _groups(self) -> Iterator[tuple[list[bool], Ints, Ints]]:
        """For each pattern of wildcards: its wild axes, its keys in order, and the last entry with each."""
        indexes = np.asarray(self._indexes).reshape(-1, len(self.shape))
        patterns = (indexes == ANY) @ 2 ** np.arange(len(self.shape))
        for pattern in np.unique(patterns):
            latest_first = np.flatnonzero(patterns == pattern)[::-1]
            is_wild = list(indexes[latest_first[0]] == ANY)
            keys, first = np.unique(self._keys(list(indexes[latest_first].T), is_wild), return_index=True)
            yield is_wild, keys, latest_first[first]

    def _keys(self, cells: Sequence[Ints], is_wild: list[bool]) -> Ints:
        """The cells' places in the flat table, with 0 for the index on each wild axis."""
        kept = [0 if wild else index for index, wild in zip(cells, is_wild, strict=True)]
        return np.broadcast_to(np.ravel_multi_index(kept, self.shape), len(cells[0]))

    def _check_size(self, count: int) -> None:
        if count > MAX_ENTRIES:
            raise LayoutError(
                f"{self.name} has more than the limit of {MAX_ENTRIES:,} entries that are not 0;"
                " make the world smaller or less random"
            )
