"""The items of a run's memory as JSON and .npy parts. Ours are arrays; a user's agent may hold plain data."""

import io
from collections import Counter, OrderedDict, defaultdict, deque
from typing import Any

import numpy as np

from rltui.run.storage.container import Packer, Unpacker

_SEQUENCES = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_MAPPINGS = {kind.__name__: kind for kind in (dict, Counter, OrderedDict)}
_FACTORIES: dict[str, Any] = {kind.__name__: kind for kind in (int, float, bool, list, set, dict)}


class Unsavable(Exception):
    """Only running code could make this value again."""


def pack_items(items: dict[str, Any], packer: Packer, left_out: set[str]) -> dict[str, Any]:
    """The names of items that cannot be saved are added to `left_out`."""
    arrays: dict[int, int] = {}

    def part(array: Any) -> int:
        if array.dtype.hasobject:
            raise Unsavable
        # Two names for one array must stay so.
        if id(array) not in arrays:
            stream = io.BytesIO()
            np.save(stream, array, allow_pickle=False)
            arrays[id(array)] = packer.add(stream.getvalue())
        return arrays[id(array)]

    def pack(value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, float, str):
            return value
        if kind is np.ndarray:
            return ["array", part(value)]
        if isinstance(value, np.generic) and value.dtype.kind in "biuf" and value.itemsize <= 8:
            return ["number", value.dtype.str, value.item()]
        if kind in _SEQUENCES.values():
            return [kind.__name__, list(map(pack, value))]
        if kind is deque:
            return ["deque", list(map(pack, value)), value.maxlen]
        if kind in _MAPPINGS.values():
            return [kind.__name__, [[pack(key), pack(item)] for key, item in value.items()]]
        if kind is defaultdict and value.default_factory in _FACTORIES.values():
            return ["defaultdict", pack(dict(value)), value.default_factory.__name__]
        raise Unsavable

    packed = {}
    for name, value in items.items():
        try:
            packed[name] = pack(value)
        except (Unsavable, RecursionError):
            left_out.add(name)
    return packed


def unpack_items(packed: dict[str, Any], file: Unpacker) -> dict[str, Any]:
    arrays: dict[int, Any] = {}

    def unpack(value: Any) -> Any:
        match value:
            case None | bool() | int() | float() | str():
                return value
            case ["array", number]:
                if number not in arrays:
                    arrays[number] = np.lib.format.read_array(
                        io.BytesIO(file.part(number)), allow_pickle=False
                    )
                return arrays[number]
            case ["number", dtype, number]:
                return np.dtype(dtype).type(number)
            case ["deque", items, limit]:
                return deque(map(unpack, items), limit)
            case ["defaultdict", items, factory]:
                return defaultdict(_FACTORIES[factory], unpack(items))
            case [kind, items] if kind in _MAPPINGS:
                return _MAPPINGS[kind]({unpack(key): unpack(item) for key, item in items})
        kind, items = value
        return _SEQUENCES[kind](map(unpack, items))

    return {name: unpack(value) for name, value in packed.items()}
