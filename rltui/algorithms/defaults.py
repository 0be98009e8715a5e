"""What the help and the listings may say of a setting's default, which algorithms can override."""

from collections import defaultdict

from rltui.algorithms.base import BIN_SETTINGS, LARGE, AlgorithmSpec
from rltui.algorithms.catalogue import CATALOGUE
from rltui.settings.algorithms import SETTINGS


def shared_default(name: str) -> object:
    """The default of a setting in every bundled algorithm and kind of world, or None if they differ."""
    users = [algorithm for algorithm in CATALOGUE.values() if name in algorithm.settings]
    if name in BIN_SETTINGS or any(other_defaults(algorithm, name) for algorithm in users):
        return None  # The bins depend on a continuous world's dimensions.
    defaults = {algorithm.configure()[name] for algorithm in users}
    return defaults.pop() if len(defaults) == 1 else None


def default_sentence(name: str) -> str:
    """The sentence that ends a setting's help. It is empty for one that is unset by default."""
    default = shared_default(name)
    if default is None:
        return "Its default varies: see `rltui list ALGORITHM`."
    return "" if default == "" else f"Default: {SETTINGS[name].show(default)}."


def defaults_by_algorithm(name: str) -> str:
    """Like `default_sentence`, but it names the algorithms whose default is not the most common one."""
    if shared_default(name) is not None:
        return default_sentence(name)
    users = [algorithm for algorithm in CATALOGUE.values() if name in algorithm.settings]
    names: defaultdict[str, list[str]] = defaultdict(list)
    for algorithm in users:
        names[SETTINGS[name].show(algorithm.configure()[name])].append(algorithm.name)
    usual, *others = sorted(names, key=lambda shown: -len(names[shown]))
    exceptions = "; ".join(f"{shown} for {', '.join(names[shown])}" for shown in others)
    sentence = f"Default: {usual}, but {exceptions}." if others else f"Default: {usual}."
    if name in BIN_SETTINGS or any(other_defaults(algorithm, name) for algorithm in users):
        sentence += " It can differ with the world or the other settings: see `rltui list ALGORITHM`."
    return sentence


def other_defaults(algorithm: AlgorithmSpec, name: str) -> list[str]:
    """Sentences that say where a setting's default is not the algorithm's usual one."""
    overrides = {
        "In a continuous world": algorithm.continuous_defaults,
        "With real-valued actions": algorithm.real_defaults,
        f"With over {LARGE} states": algorithm.large_defaults,
    }
    for switch, defaults in algorithm.defaults_if.items():
        overrides[f"With {SETTINGS[switch].label} on"] = defaults
    usual = algorithm.configure()[name]
    return [
        f"{where}: {SETTINGS[name].show(defaults[name])}."
        for where, defaults in overrides.items()
        if defaults.get(name, usual) != usual
    ]
