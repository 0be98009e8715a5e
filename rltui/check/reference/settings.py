"""A script's algorithm and settings, as those of the nearest of rltui's own algorithms."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from rltui.check.networks.analysis import NetworkAnalysis
from rltui.check.networks.rebuilt import RebuiltNetwork
from rltui.check.record import Array
from rltui.check.report import Report

FINAL_EPSILON = 0.05  # For one that is still falling.
SIGNIFICANCE = 8.0  # The F statistic by which an ε that has levelled off must fit better than a falling one.
MAX_UNITS = 1024
_TABULAR = {"monte-carlo": "mc-control", "n-step-q-learning": "q-learning"}


class ScriptSettings(NamedTuple):
    algorithm: str  # In the catalogue.
    # Those that are changed together, by what a script calls them. γ is among them, as "gamma".
    groups: dict[str, Mapping[str, Any]]

    @property
    def merged(self) -> dict[str, Any]:
        return {name: value for group in self.groups.values() for name, value in group.items()}


def script_settings(report: Report) -> ScriptSettings | None:
    """None if the script's algorithm is not known."""
    if report.algorithm is None:
        return None
    networks = report.networks
    if networks is None:
        found = _of_table(report, report.algorithm)
    else:
        found = _of_dqn(networks) if networks.targets else _of_policy(networks)
    if report.gamma is not None and 0 < report.gamma <= 1:
        found.groups["γ"] = {"gamma": round(report.gamma, 5)}
    return found


def _of_table(report: Report, algorithm: str) -> ScriptSettings:
    groups: dict[str, Mapping[str, Any]] = {name: {name: value} for name, value in report.settings.items()}
    if report.alpha is not None and 0 < report.alpha <= 1:
        groups["α"] = {"alpha": _rounded(report.alpha), "step_size": "constant"}
    if report.epsilon:
        groups["exploration"] = _exploration(*report.epsilon, len(report.record.steps) / 2)
    return ScriptSettings(_TABULAR.get(algorithm, algorithm), groups)


def _of_network(analysis: NetworkAnalysis, head: int) -> dict[str, Mapping[str, Any]]:
    layers = analysis.record.networks.layers
    hidden = [min(layers[number].outputs, MAX_UNITS) for number in RebuiltNetwork(analysis.heads).chain(head)]
    groups: dict[str, Mapping[str, Any]] = {"the hidden layers": {"hidden": tuple(hidden[:-1][:8])}}
    if analysis.alpha:
        groups["the learning rate"] = {"alpha": analysis.alpha}
        groups["the decay of the learning rate"] = {"alpha_keep": 1.0}
        groups["the optimizer"] = {"optimizer": "sgd" if analysis.optimizer == "SGD" else "adam"}
    return groups


def _of_dqn(analysis: NetworkAnalysis) -> ScriptSettings:
    assert analysis.targets and analysis.greedy
    settings = analysis.settings
    rows = analysis.targets.sampled
    times = [loss.time for loss in analysis.record.networks.losses]
    train_every = max(round((times[-1] - times[0]) / max(len(times) - 1, 1)), 1)
    groups = _of_network(analysis, int(rows.layer[0]))
    groups["the batch size"] = {"batch": settings["batch"]}
    groups["the steps between updates"] = {"train_every": train_every}
    groups["the steps in a target"] = {"n": analysis.targets.n}
    groups["the kind of DQN"] = {kind: bool(settings[kind]) for kind in ("double", "dueling")}
    groups["exploration"] = _exploration(*_linear_decay(analysis.greedy.randomness[analysis.greedy.training]))
    if "tau" in settings:  # Ours is applied after every update.
        tau = settings["tau"] * train_every / settings["sync_every"]
        groups["the target network"] = {"target": "soft", "tau": _rounded(min(max(tau, 1e-6), 1))}
    elif "sync_every" in settings:
        groups["the target network"] = {"target": "hard", "sync_every": settings["sync_every"]}
    elif (rows.target_layer == rows.layer).all():
        groups["the target network"] = {"target": "off"}
    return ScriptSettings("dqn", groups)


def _of_policy(analysis: NetworkAnalysis) -> ScriptSettings:
    """With one gradient step on each rollout, PPO is an actor-critic."""
    assert analysis.rule
    settings = analysis.settings
    updates = analysis.rule.updates
    rollouts = len({update.time for update in updates})
    rollout = max(round(updates[-1].time / rollouts), 2)
    batch = min(int(settings.get("batch", rollout)), rollout)
    epochs = max(round(len(updates) / rollouts * batch / rollout), 1)
    groups = _of_network(analysis, min(analysis.heads.policy_layers))
    groups["the steps between updates"] = {"rollout": rollout, "batch": batch, "epochs": epochs}
    groups["λ"] = {"lambda": settings.get("lambda", 1.0)}
    groups["the entropy weight"] = {"entropy": max(settings.get("entropy", 0.0), 0.0)}
    if "clip" in settings:
        groups["the clip"] = {"clip_ratio": settings["clip"]}
    return ScriptSettings("ppo", groups)


def _linear_decay(randomness: Array) -> tuple[float, float, float]:
    """The first ε, the last, and the steps between them that best give how random each action was."""
    steps = np.arange(len(randomness))
    fits = []
    for length in np.geomspace(min(100, len(steps)), len(steps), 40):
        progress = np.minimum(steps / length, 1)
        columns = np.column_stack([1 - progress, progress])
        ends = np.linalg.lstsq(columns, randomness)[0].clip(0, 1)
        fits.append((((columns @ ends - randomness) ** 2).sum(), *ends.tolist(), length))
    error, first, last, length = fits[-1]
    is_falling = error < min(fits)[0] * (1 + SIGNIFICANCE / len(steps))
    if is_falling and first - 0.05 > last > FINAL_EPSILON:
        return first, FINAL_EPSILON, length * (first - FINAL_EPSILON) / (first - last)
    _, first, last, length = min(fits)
    return first, last, length


def _exploration(first: float, last: float, steps: float) -> dict[str, Any]:
    first, last = (round(min(epsilon, 1), 2) for epsilon in (first, last))
    if first - last < 0.05:
        return {"epsilon": last, "schedule": "constant"}
    return {"epsilon": first, "schedule": "linear", "decay_to": last, "decay_steps": round(_rounded(steps))}


def _rounded(number: float) -> float:
    return float(f"{number:.2g}")
