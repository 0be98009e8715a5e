"""Every algorithm, in the order of the picker."""

from difflib import get_close_matches

from rltui.algorithms.algorithm import Algorithm
from rltui.algorithms.deep import DEEP, with_senses
from rltui.algorithms.entries.model_free import MONTE_CARLO, POLICY_GRADIENT, TD_CONTROL
from rltui.algorithms.entries.planning import PLANNING
from rltui.algorithms.entries.prediction import PREDICTION
from rltui.algorithms.entries.with_a_model import WITH_A_MODEL
from rltui.errors import RltuiError

CATALOGUE = {
    algorithm.name: algorithm
    for algorithm in (
        *PLANNING,
        *PREDICTION,
        *map(with_senses, (*MONTE_CARLO, *TD_CONTROL)),
        *WITH_A_MODEL,
        *map(with_senses, POLICY_GRADIENT),
        *DEEP,
    )
}


def find_algorithm(name: str) -> Algorithm:
    key = name.strip().lower().replace("_", "-")
    if key not in CATALOGUE:
        hint = "".join(f"did you mean {close}? " for close in get_close_matches(key, CATALOGUE, 1))
        raise RltuiError(f"no algorithm is named {name!r}: {hint}`rltui list` shows them all")
    return CATALOGUE[key]
