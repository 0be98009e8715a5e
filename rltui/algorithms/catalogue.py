"""Every algorithm, in the order of the picker."""

from difflib import get_close_matches

from rltui.algorithms.algorithm import Algorithm
from rltui.algorithms.deep import DEEP
from rltui.algorithms.one_step import ONE_STEP
from rltui.algorithms.planning.planners import PLANNING
from rltui.errors import RltuiError

CATALOGUE = {algorithm.name: algorithm for algorithm in (*PLANNING, *ONE_STEP, *DEEP)}


def find_algorithm(name: str) -> Algorithm:
    key = name.strip().lower().replace("_", "-")
    if key not in CATALOGUE:
        hint = "".join(f"did you mean {close}? " for close in get_close_matches(key, CATALOGUE, 1))
        raise RltuiError(f"no algorithm is named {name!r}: {hint}`rltui list` shows them all")
    return CATALOGUE[key]
