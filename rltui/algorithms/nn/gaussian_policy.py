"""A Gaussian policy, for real-valued actions."""

import math

import numpy as np

from rltui.algorithms.nn.actor_policy import ActorPolicy
from rltui.algorithms.nn.inputs import Inputs
from rltui.algorithms.nn.optim import Optimizer, make_optimizer
from rltui.algorithms.nn.simd import Floats32, padded
from rltui.algorithms.nn.trainable import Trainable
from rltui.algorithms.nn.weights import aligned_state
from rltui.algorithms.parts.action_noise import ActionNoise, make_action_noise
from rltui.algorithms.parts.estimate import Estimate
from rltui.algorithms.parts.explanation import Equation, Explanation
from rltui.algorithms.parts.names import Names
from rltui.algorithms.parts.rollout import Sample
from rltui.algorithms.parts.setup import Setup
from rltui.algorithms.parts.values import Row
from rltui.arrays import Floats, Ints, Rng
from rltui.formatting import number
from rltui.jit import compiled
from rltui.worlds.real_actions import RealActions, action_name, nearest_levels
from rltui.worlds.real_env import ChosenActions, RealEnv

_ROOT_2_PI = math.sqrt(2 * math.pi)
# A move by hand may lie so far out that its density would round to 0, and a ratio could not be formed.
_MAX_EXPONENT = 20.0  # For each dimension.
_MAX_EXPLAINED = 3  # Dimensions.


@compiled
class GaussianPolicy(ActorPolicy):
    """The outputs are the means μ. Each dimension's σ is learned too, and is the same in every state.

    It works in scaled actions, whose bounds are -1 and 1. The environment clips them to that.
    """

    log_std: Floats32
    optimizer: Optimizer  # Of `log_std`.
    std: Floats  # exp(log_std).
    mean: Floats  # Of the prepared distribution.
    noise: ActionNoise
    chosen: ChosenActions
    actions: Floats  # By slot, before clipping.
    latest: Floats  # Two rows: the μ and the σ of the latest step.
    centre: Floats  # With `half_range`, it turns a scaled action into the world's units.
    half_range: Floats

    def sample(self, outputs: Row, state: int, rng: Rng) -> int:
        self.prepare(outputs, state)
        for at in range(len(self.mean)):
            self.chosen.scaled[state, at] = self.mean[at] + self.std[at] * self.noise.draw(at, rng)
        return self.chosen.submit(state)

    def greedy(self, outputs: Row, state: int, rng: Rng) -> int:
        for at in range(len(self.mean)):
            self.chosen.scaled[state, at] = outputs.at(at)
        return self.chosen.submit(state)

    def prepare(self, outputs: Row, state: int) -> None:
        for at in range(len(self.mean)):
            self.mean[at] = outputs.at(at)

    def keep_action(self, state: int, slot: int) -> None:
        for at in range(len(self.mean)):
            self.actions[slot, at] = self.chosen.scaled[state, at]
            self.latest[0, at] = self.mean[at]
            self.latest[1, at] = self.std[at]

    def prob(self, sample: Sample, slot: int) -> float:
        """In the world's units."""
        density = 1.0
        for at in range(len(self.mean)):
            z = self._z(slot, at)
            std = self.std[at] * (self.half_range[at] or 1.0)
            density *= math.exp(-min(z * z / 2, _MAX_EXPONENT)) / (std * _ROOT_2_PI)
        return density

    def entropy(self, outputs: Row) -> float:
        """That of the scaled action, so that it is comparable between worlds."""
        total = 0.0
        for at in range(len(self.mean)):
            total += self.log_std[at] + math.log(_ROOT_2_PI) + 0.5
        return total

    def add_grads(
        self, actor: Trainable, index: int, sample: Sample, slot: int, weights: tuple[float, float, float]
    ) -> None:
        """ln π = -z²/2 - ln σ, and the entropy is ln σ, each but for a constant."""
        log_prob_weight, entropy_weight, scale = weights
        for at in range(len(self.mean)):
            z = self._z(slot, at)
            actor.add_grad(index, at, log_prob_weight * z / self.std[at] * scale)
            self.optimizer.gradient[at] += (log_prob_weight * (z * z - 1) + entropy_weight) * scale

    def _z(self, slot: int, at: int) -> float:
        z: float = (self.actions[slot, at] - self.mean[at]) / self.std[at]
        return z

    def step(self, actor: Trainable, alpha: float) -> float:
        grad_norm = self.optimizer.step(self.log_std, actor.network.layers, 0, alpha)
        self.load_std()
        return grad_norm

    def load_std(self) -> None:
        for at in range(len(self.std)):
            self.std[at] = math.exp(min(np.float64(self.log_std[at]), _MAX_EXPONENT))

    def copy_action(self, source: int, slot: int) -> None:
        for at in range(len(self.mean)):
            self.actions[slot, at] = self.actions[source, at]

    def estimate(self, outputs: Floats, values: Floats, n_actions: Ints) -> Estimate:
        """Its `policy` marks the level that is nearest to the mean."""
        policy = np.zeros((len(outputs), len(self.chosen.levels)))
        policy[np.arange(len(outputs)), nearest_levels(outputs, self.chosen.bins)] = 1.0
        stds = np.tile(self.std * self.half_range, (len(outputs), 1))
        return Estimate(values, policy, true_states=True, means=self._unscaled(outputs), stds=stds)

    def action_name(self, sample: Sample, slot: int, names: Names) -> str:
        return action_name(self._unscaled(self.actions[slot]))

    def entry(self, sample: Sample, slot: int, names: Names) -> str:
        return f"{names.state_name(sample.state)} action {self.action_name(sample, slot, names)}"

    def prob_name(self) -> str:
        return "density"

    def explain(self, slot: int) -> Explanation:
        lines: Explanation = []
        for at in range(min(len(self.mean), _MAX_EXPLAINED)):
            mean, std = self.latest[:, at]
            scaled = self.actions[slot, at]
            centre = self.centre[at]
            unit = self.half_range[at]
            z = (scaled - mean) / std
            arithmetic = f"{number(centre + unit * mean)} + {number(unit * std)} × {number(z)}"
            name = f"a[{at}]" if len(self.mean) > 1 else "a"
            value = centre + unit * scaled
            lines.append(Equation(f"{name} = μ + σ·z", value, arithmetic=arithmetic, column=1))
            if abs(scaled) > 1:
                lines.append(f"the world clips that to {number(centre + math.copysign(unit, scaled))}")
        return lines

    def describe(self, outputs: Floats, state: int, n_actions: int, names: Names) -> list[str]:
        stds = "/".join(map(number, self.std * self.half_range))
        return [f"mean action {action_name(self._unscaled(outputs[0]))}, σ {stds}"]

    def _unscaled(self, scaled: Floats) -> Floats:
        return np.asarray(self.centre + self.half_range * scaled.clip(-1, 1))


def make_gaussian_policy(setup: Setup, actions: RealActions, inputs: Inputs, slots: int) -> GaussianPolicy:
    """σ starts at half of the range. If the number of slots has changed, only the last is kept."""
    assert isinstance(setup.env, RealEnv)
    state = setup.state
    dimensions = actions.dimensions
    kept = state.array("rollout.actions", (slots, dimensions))
    if len(kept) != slots:
        kept = state.items["rollout.actions"] = np.tile(kept[-1], (slots, 1))
    policy = GaussianPolicy(
        log_std=aligned_state(state, "log std", padded(dimensions)),
        optimizer=make_optimizer(setup, "log std", padded(dimensions), inputs, dense=True),
        std=np.zeros(dimensions),
        mean=np.zeros(dimensions),
        noise=make_action_noise(setup, dimensions),
        chosen=setup.env.chosen,
        actions=kept,
        latest=state.array("latest gaussian", (2, dimensions), fill=1),
        centre=actions.centre,
        half_range=actions.half_range,
    )
    policy.load_std()
    return policy
