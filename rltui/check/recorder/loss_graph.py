"""Reading a loss from PyTorch's graph: which outputs of the networks it is made of, and how."""

from __future__ import annotations

from math import nan
from typing import Any

from .layers import MAX_OUTPUTS
from .values import tensor_bytes

# The keys of the notes that the recorder leaves on the graph's nodes.
CALL = "rltui call"
DENSITY = "rltui density"
ENTROPY = "rltui entropy"
SITE = "rltui site"
PAIRS = "rltui pairs"

NO_ERROR = -1  # The output enters the loss without being compared with a target.
IN_DENSITY = -2  # The output is a parameter of a Gaussian.
MAX_VISITS = 500_000

_DISTANCES = ("MseLoss", "SmoothL1Loss", "HuberLoss")
_SQUASHES = ("Softmax", "LogSoftmax", "Logsumexp", "Log", "Tanh", "Sigmoid", "Relu", "Clamp")
_SIGNS = {"Sub": (1, -1), "Rsub": (-1, 1), "Neg": (-1,), **dict.fromkeys(_DISTANCES, (1, -1))}

Function = tuple[str, int, bool]  # Its name, its site, and whether it normalises over the batch.


class LossGraph:
    """A use is a call's number, the error that it is part of, its sign there, and the next two squashes."""

    def __init__(self, root: Any, keeps_pairs: bool) -> None:
        """Unless it `keeps_pairs`, errors for every pair of rows are cut down to each row's own."""
        self._keeps_pairs = keeps_pairs
        self.uses: list[tuple[int, int, int, tuple[Function, ...]]] = []
        self.errors: list[bytes] = []  # What the loss squares, or takes the absolute value of.
        self.nodes: dict[int, Any] = {}  # Of each call.
        self.entropy: Any = None  # The node of a Gaussian's entropy.
        self.clip = nan  # The ε of a clamp to 1 ± ε.
        self.pairs: Any = None  # A broadcast over every pair of rows.
        self._error_of: dict[Any, int] = {}
        self._walk(root)

    def _walk(self, root: Any) -> None:
        waiting: list[tuple[Any, int, int, tuple[Function, ...]]] = [(root, NO_ERROR, 1, ())]
        seen = set()
        while waiting:
            visit = waiting.pop()
            node, error, sign, squashes = visit
            if node is None or visit in seen:
                continue
            seen.add(visit)
            if len(seen) > MAX_VISITS:
                raise OverflowError
            notes = node.metadata
            if notes:
                self.pairs = notes.get(PAIRS, self.pairs)
                if CALL in notes:
                    self.nodes[notes[CALL]] = node
                    self.uses.append((notes[CALL], error, sign, squashes))
                    if DENSITY not in notes:
                        continue
                if ENTROPY in notes:
                    self.entropy = node
                if DENSITY in notes or ENTROPY in notes:
                    error = IN_DENSITY
            name = type(node).__name__.partition("Backward")[0]
            if name == "Clamp":
                self._note_clamp(node)
            if name in _SQUASHES:
                squashes = ((name, notes.get(SITE, -1), _is_over_batch(node)), *squashes[:1])
            elif error != IN_DENSITY and _is_distance(name, node):
                error = self._error(name, node)
                sign = 1
            signs = _SIGNS.get(name)
            for index, (source, _) in enumerate(node.next_functions):
                waiting.append((source, error, sign * signs[index] if signs else sign, squashes))

    def _error(self, name: str, node: Any) -> int:
        if node not in self._error_of:
            self._error_of[node] = len(self.errors)
            error = node._saved_self.detach()
            if name in _DISTANCES:
                error = error - node._saved_target.detach()
            is_for_pairs = error.dim() == 2 and error.shape[0] == error.shape[1] > MAX_OUTPUTS
            if is_for_pairs and not self._keeps_pairs:
                error = error.diagonal()
            self.errors.append(tensor_bytes(error))
        return self._error_of[node]

    def _note_clamp(self, node: Any) -> None:
        low = getattr(node, "_saved_min", None)
        high = getattr(node, "_saved_max", None)
        if isinstance(low, float) and isinstance(high, float) and abs(low + high - 2) < 1e-9:
            self.clip = high - 1


def _is_distance(name: str, node: Any) -> bool:
    if name == "Pow":
        return bool(getattr(node, "_saved_exponent", None) == 2)
    if name == "Mul":
        (left, _), (right, _) = (*node.next_functions, (None, 0))[:2]
        return left is right
    return name == "Abs" or name in _DISTANCES


def _is_over_batch(node: Any) -> bool:
    if not isinstance(getattr(node, "_saved_dim", None), int):
        return False
    shape = node._saved_result.shape
    # A negative axis is saved as an unsigned number.
    axis = node._saved_dim - 2**64 if node._saved_dim >= 2**63 else node._saved_dim
    return bool(shape[-1] > 1 and axis % len(shape) != len(shape) - 1)
