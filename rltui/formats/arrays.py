"""Reading a world from arrays of probabilities `P` and rewards `R`, in a `.npz` file or in Python."""

import re
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rltui.arrays import Floats, Ints, Records, within
from rltui.errors import RltuiError
from rltui.files.jobs import note_input
from rltui.worlds.checks import LayoutError, as_name, check_outcomes, check_states
from rltui.worlds.names import listing
from rltui.worlds.table import NUMBERED, TableWorld, numbered_world

MAX_BYTES = 2**31  # Once unpacked.
_SPELLINGS = {
    "t": "p",
    "transitions": "p",
    "transition": "p",
    "rewards": "r",
    "reward": "r",
    "discount": "gamma",
}
# For each order of P's axes: where the state, the action and the next state are.
_ORDERS = {"P[a,s,s′]": (1, 0, 2), "P[s,a,s′]": (0, 1, 2), "P[s,s′,a]": (0, 2, 1)}
_ORDER_NAMES = {"a,s,s": "P[a,s,s′]", "s,a,s": "P[s,a,s′]", "s,s,a": "P[s,s′,a]"}  # As a user types them.


def load_arrays(path: Path) -> Any:
    """The one unnamed array in a file, or a dict of its arrays. Nothing is unpickled."""
    import zipfile  # Slow to import.

    note_input(path)
    try:
        if not path.is_file():
            raise RltuiError(
                f"{path}: {'not a regular file' if path.exists() else 'No such file or directory'}"
            )
        if not zipfile.is_zipfile(path):
            return np.lib.format.open_memmap(path, "r")
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise LayoutError(f"its arrays are past the limit of {MAX_BYTES >> 30} GB")
        with np.load(path) as arrays:
            return arrays["arr_0"] if arrays.files == ["arr_0"] else dict(arrays)
    except RltuiError:
        raise
    except (
        OSError,
        ValueError,
        EOFError,
        MemoryError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise LayoutError(f"not arrays of numbers or text, as numpy saves them ({error!s:.80})") from None


def read_arrays(given: Mapping[Any, Any], name: str, axis_order: str | None = None) -> tuple[TableWorld, str]:
    """The world, and how the arrays were read. `axis_order` is needed only where P's shape cannot tell it."""
    arrays = {_SPELLINGS.get(str(key).lower(), str(key).lower()): value for key, value in given.items()}
    if arrays.keys() == {"arr_0", "arr_1"}:
        arrays = {"p": arrays["arr_0"], "r": arrays["arr_1"]}
    if "r" not in arrays or not ("p" in arrays or "indptr" in arrays):
        found = listing(tuple(map(str, given))) or "none"
        raise LayoutError(f"a world needs arrays P and R, as in np.savez(path, P=P, R=R); not {found}")
    try:
        return _read(arrays, name, _named_order(axis_order))
    except RltuiError:
        raise
    except (ValueError, TypeError, LookupError) as error:
        raise LayoutError(f"its arrays do not fit together: {error!s:.100}") from None


def _named_order(axis_order: str | None) -> str | None:
    """The key of `_ORDERS` for text such as "s,a,s" or "P[s, a, s']"."""
    if axis_order is None:
        return None
    letters = re.sub(r"[p\[\]\s,'′]", "", str(axis_order).lower())
    if (typed := ",".join(letters)) not in _ORDER_NAMES:
        raise RltuiError(f"axis-order cannot be {axis_order!r:.40}; use {' or '.join(_ORDER_NAMES)}")
    return _ORDER_NAMES[typed]


def _is_sparse_by_action(given: Any) -> bool:
    """Whether it is a sparse matrix for each action, in a list or an array of objects."""
    is_sequence = isinstance(given, list | tuple) or (isinstance(given, np.ndarray) and given.ndim == 1)
    return is_sequence and len(given) > 0 and all(hasattr(one, "tocoo") for one in given)


def _dense(given: Any) -> Floats:
    """The numbers of a list, an array, a sparse matrix, or an array of such objects."""
    if hasattr(given, "toarray"):
        given = given.toarray()
    elif isinstance(given, np.ndarray) and given.dtype == object:
        given = given.tolist()
    return np.asarray(given, float)


def _read(arrays: Mapping[str, Any], name: str, named_order: str | None) -> tuple[TableWorld, str]:
    entries: tuple[Any, ...]  # States, actions, next states and probabilities.
    if "p" not in arrays:  # As `rltui export` writes a large world.
        order = "P[s,a,s′]"
        size, width = np.shape(arrays["r"])
        pair = np.repeat(np.arange(size * width), np.diff(arrays["indptr"]))
        entries = (*np.divmod(pair, width), arrays["indices"], arrays["data"])
    elif _is_sparse_by_action(arrays["p"]):
        matrices = [one.tocoo() for one in arrays["p"]]
        order = "P[a,s,s′]"
        size = matrices[0].shape[0]
        width = len(matrices)
        parts = ((one.row, np.full(one.nnz, a), one.col, one.data) for a, one in enumerate(matrices))
        entries = tuple(map(np.concatenate, zip(*parts, strict=True)))
    else:
        chances = _dense(arrays["p"])
        order = (
            "P[s,a,s′]" if "available" in arrays else _order(chances, named_order)
        )  # Ours has `available`.
        chances = chances.transpose(_ORDERS[order])
        size, width, _ = chances.shape
        check_outcomes(int(np.count_nonzero(chances)))
        entries = (*(places := np.nonzero(chances)), chances[places])
    if named_order not in (None, order):
        raise LayoutError(f"these arrays are {order}, not {named_order}; leave out --axis-order")
    check_states(size)
    if not within(entries[2], size):
        raise LayoutError("P leads to states that it does not have")
    rows = np.zeros(len(entries[0]), NUMBERED)
    rows["state"], rows["action"], rows["next"], rows["probability"] = entries
    if _is_sparse_by_action(arrays["r"]):
        rows["reward"] = _sparse_rewards(arrays["r"], size, width, rows)
        paid = "R[a,s,s′]"
    else:
        rows["reward"], paid = _rewards(_dense(arrays["r"]), order, size, width, *entries[:3])
    world = _world(rows[rows["reward"] != -np.inf], size, width, arrays, name)
    return world, f"arrays {order} and {paid}"


def _order(chances: Floats, named: str | None) -> str:
    """The order of P's axes: the one that was named, or else the only one that fits."""
    if chances.ndim != 3:
        raise LayoutError(f"P needs three axes, as in P[a,s,s′] or P[s,a,s′]; its shape is {chances.shape}")
    fitting = [name for name, axes in _ORDERS.items() if chances.shape[axes[0]] == chances.shape[axes[2]]]
    if not fitting:
        raise LayoutError(f"two axes of P must be the states, but its shape is {chances.shape}")
    if named in fitting:
        return named
    if len(fitting) == 1 or chances.size == 1:
        return fitting[0]
    raise LayoutError(
        "P has as many actions as states, so its shape cannot tell their order; add --axis-order s,a,s "
        'for P[s,a,s′] or a,s,s for P[a,s,s′] (in Python, axis_order="s,a,s")'
    )


def _sparse_rewards(matrices: Any, size: int, width: int, rows: Records) -> Floats:
    """The reward of each row, from a sparse matrix R[s,s′] for each action."""
    if len(matrices) != width or any(matrix.shape != (size, size) for matrix in matrices):
        raise LayoutError(f"R needs a matrix of shape ({size}, {size}) for each of the {width:,} actions")
    rewards = np.zeros(len(rows))
    for action, matrix in enumerate(matrices):
        chosen = rows["action"] == action
        if chosen.any():
            rewards[chosen] = np.ravel(matrix.tocsr()[rows["state"][chosen], rows["next"][chosen]])
    return rewards


def _rewards(
    rewards: Floats, order: str, size: int, width: int, state: Ints, action: Ints, successor: Ints
) -> tuple[Floats, str]:
    if rewards.shape == (size,):
        return rewards[state], "R[s]"
    if rewards.shape == (size, width):
        return rewards[state, action], "R[s,a]"
    if rewards.shape == (width, size):
        return rewards[action, state], "R[a,s]"
    if rewards.ndim == 3 and (full := rewards.transpose(_ORDERS[order])).shape == (size, width, size):
        return full[state, action, successor], order.replace("P", "R")
    raise LayoutError(
        f"for {size:,} states and {width:,} actions R has the shape ({size}, {width}), ({size},) "
        f"or that of P; not {rewards.shape}"
    )


def _world(rows: Any, size: int, width: int, arrays: Mapping[str, Any], name: str) -> TableWorld:
    states = [as_name(one, "a state") for one in np.asarray(arrays.get("states", range(size)), str).tolist()]
    if not len(set(states)) == len(states) == size:
        raise LayoutError(f"states must be {size:,} different names")
    # A state that only leads to itself, for nothing, is how arrays say that it is terminal.
    live = np.zeros(size, bool)
    live[rows["state"][(rows["next"] != rows["state"]) | (rows["reward"] != 0)]] = True
    if "terminal" in arrays:
        ends = _by_state(arrays, "terminal", states) > 0
        live = ~ends if "available" in arrays else live & ~ends
    rows = rows[live[rows["state"]]]
    offered = np.zeros((size, width), bool)
    offered[rows["state"], rows["action"]] = True
    rows["action"] = (offered.cumsum(axis=1) - 1)[rows["state"], rows["action"]]

    labels = np.broadcast_to(np.asarray(arrays.get("actions", range(width)), str), (size, width))
    actions = {
        states[state]: [as_name(str(label), "an action") for label in labels[state][offered[state]]]
        for state in np.flatnonzero(offered.any(axis=1)).tolist()
    }
    weights = _by_state(arrays, "start", states)
    start = {states[state]: float(weights[state]) for state in np.flatnonzero(weights > 0)}
    rules: dict[str, Any] = {"gamma": np.asarray(arrays["gamma"], float).item()} if "gamma" in arrays else {}
    return numbered_world(states, actions, rows, name=name, start=start, **rules)


def _by_state(arrays: Mapping[str, Any], key: str, states: list[str]) -> Floats:
    """An array that has a number for each state, or that lists some states by their numbers or names."""
    given = np.ravel(arrays.get(key, []))
    if given.dtype.kind in "SU":
        given = np.array([states.index(name) if name in states else np.nan for name in given.astype(str)])
    elif len(given) == len(states) > 1:
        return given.astype(float)
    if given.dtype.kind == "b" or not np.isin(given, range(-len(states), len(states))).all():
        raise LayoutError(f"{key} must list states, or have a number for each of the {len(states):,}")
    return np.isin(range(len(states)), given % len(states)).astype(float)
