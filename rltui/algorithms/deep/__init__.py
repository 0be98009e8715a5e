"""Learners with a network, and those that cope with not seeing the whole state."""

from dataclasses import replace
from functools import partial

from rltui.algorithms.algorithm import Algorithm
from rltui.algorithms.deep.building import build_dqn
from rltui.algorithms.deep.qmdp import Qmdp
from rltui.algorithms.deep.sequence_dqn import SequenceDqn
from rltui.algorithms.exploration import EXPLORATION_SETTINGS
from rltui.errors import RltuiError
from rltui.settings.setting import Settings

SIGHT = ("observe", "radius", "noise")
MAX_HIDDEN_LAYERS = 8


def with_senses(algorithm: Algorithm) -> Algorithm:
    """The algorithm with the settings that hide the state from it."""
    return replace(algorithm, settings=(*algorithm.settings, *SIGHT, "stack"))


def _check(settings: Settings) -> None:
    batch, buffer = settings["batch"], settings["buffer"]
    if settings.get("replay", True) and batch > buffer:
        raise RltuiError(f"batch must be from 1 to the buffer's {buffer:,}, not {batch:,}")
    if len(settings.get("hidden", ())) > MAX_HIDDEN_LAYERS:
        raise RltuiError(f"hidden takes up to {MAX_HIDDEN_LAYERS} layers, not {len(settings['hidden'])}")
    if settings.get("support") == "given" and settings["v_min"] >= settings["v_max"]:
        raise RltuiError(
            f"v-min must be below v-max, which is {settings['v_max']:g}, not {settings['v_min']:g}"
        )


_STEP_SIZE = ("alpha", "alpha_keep", "alpha_steps")
_SAMPLING = ("buffer", "batch", "train_every")
_TARGET = ("target", "sync_every", "tau")
_TRICKS = (
    *("double", "dueling", "prioritized", "priority_power", "priority_beta", "n", "noisy", "sigma"),
    *("categorical", "atoms", "support", "v_min", "v_max"),
)
_DEFAULTS = {
    "alpha": 0.0005,
    "alpha_steps": 50_000,
    "epsilon": 1.0,
    "schedule": "linear",
    "decay_to": 0.1,
    "decay_steps": 20_000,
    "n": 1,
}

_DQN = with_senses(
    Algorithm(
        "dqn",
        "DQN",
        "Deep",
        "minimise [r + γ·max Q⁻(s′,·) - Q(s,a)]² over a replayed batch",
        "Q-learning with a network, kept stable by replay and a target network.",
        "Mnih et al. 2015",
        (
            *("hidden", "inputs", "tile_size", *_STEP_SIZE, "optimizer", "loss", "clip", "replay"),
            *(*_SAMPLING, *_TARGET, *_TRICKS, *EXPLORATION_SETTINGS, "seed"),
        ),
        build_dqn,
        _DEFAULTS,
        check=_check,
    )
)
_RAINBOW = replace(
    _DQN,
    name="rainbow",
    title="Rainbow",
    rule="minimise the cross-entropy of Z(s,a) to n rewards + γⁿ·Z⁻(s′,argmax Q)",
    purpose="DQN with all six tricks on; switch each off to see what it buys.",
    source="Hessel et al. 2018",
    defaults=_DEFAULTS
    | {"n": 3, "train_every": 2}
    | dict.fromkeys(("double", "dueling", "prioritized", "noisy", "categorical"), True),
)

_QMDP = Algorithm(
    "qmdp",
    "QMDP",
    "Belief",
    "a = argmax Σ b(s)·Q*(s,a), with b updated by Bayes' rule",
    "Knows the world but not where it is: set observe to walls, and watch its belief.",
    "Littman, Cassandra & Kaelbling 1995",
    (*SIGHT, "seed"),
    Qmdp.build,
)
_RECURRENT = Algorithm(
    "recurrent-dqn",
    "Recurrent DQN",
    "Deep",
    "minimise [r + γ·max Q⁻(h′,·) - Q(h,a)]², where h is the latest steps",
    "A GRU learns what to remember. Set observe to walls, on t-maze.",
    "Hausknecht & Stone 2015",
    (
        *SIGHT,
        "history",
        "units",
        *_STEP_SIZE,
        "loss",
        "clip",
        *_SAMPLING,
        *_TARGET,
        *EXPLORATION_SETTINGS,
        "seed",
    ),
    partial(SequenceDqn, attends=False),
    _DEFAULTS
    | {"alpha": 0.003, "alpha_steps": 5000, "decay_steps": 3000, "train_every": 4, "sync_every": 200},
    interpreted=True,
    check=_check,
    extra="jax",
)
_TRANSFORMER = replace(
    _RECURRENT,
    name="transformer-dqn",
    title="Transformer DQN",
    purpose="Attention learns what to look back at. Set observe to walls, on t-maze.",
    source="Esslinger, Platt & Amato 2022",
    build=partial(SequenceDqn, attends=True),
)

DEEP = (_DQN, _RAINBOW, _RECURRENT, _TRANSFORMER, _QMDP)
