"""The policy that an actor's outputs stand for, and the usual one for a list of actions: a softmax."""

import math

import numpy as np

from rltui.algorithms.nn.network import TIE
from rltui.algorithms.nn.trainable import Trainable
from rltui.algorithms.parts.estimate import Estimate, greedy_estimate, softmax_estimate
from rltui.algorithms.parts.explanation import Explanation
from rltui.algorithms.parts.exploration import Boltzmann
from rltui.algorithms.parts.names import Names
from rltui.algorithms.parts.rollout import Sample
from rltui.algorithms.parts.step_size import Schedule
from rltui.algorithms.parts.values import Row
from rltui.arrays import Floats, Ints, Rng
from rltui.jit import compiled


class ActorPolicy:
    """A distribution over actions, given the actor's `outputs`. A `slot` is a place in the rollout."""

    def sample(self, outputs: Row, state: int, rng: Rng) -> int:
        raise NotImplementedError

    def greedy(self, outputs: Row, state: int, rng: Rng) -> int:
        raise NotImplementedError

    def prepare(self, outputs: Row, state: int) -> None:
        """Work out the distribution, as `sample` does. The next four methods are about that one."""
        raise NotImplementedError

    def keep_action(self, state: int, slot: int) -> None:
        """Store whatever a sample needs besides the number of the action just taken in `state`."""

    def prob(self, sample: Sample, slot: int) -> float:
        """The probability of a sample's action, or its density."""
        raise NotImplementedError

    def entropy(self, outputs: Row) -> float:
        raise NotImplementedError

    def add_grads(
        self, actor: Trainable, index: int, sample: Sample, slot: int, weights: tuple[float, float, float]
    ) -> None:
        """For a batch's sample at `index`: the gradient of c·[a·ln π(a|s) + b·entropy], given (a, b, c)."""
        raise NotImplementedError

    def step(self, actor: Trainable, alpha: float) -> float:
        """One gradient step for any parameters of its own. Returns the gradient's norm."""
        return 0.0

    def copy_action(self, source: int, slot: int) -> None:
        """Copy what `keep_action` stored."""

    def estimate(self, outputs: Floats, values: Floats, n_actions: Ints) -> Estimate:
        raise NotImplementedError

    def action_name(self, sample: Sample, slot: int, names: Names) -> str:
        return names.action_names(int(sample.state))[sample.action]

    def entry(self, sample: Sample, slot: int, names: Names) -> str:
        """A sample's state and action."""
        return names.entry(sample.state, sample.action)

    def prob_name(self) -> str:
        return "π(a|s)"

    def explain(self, slot: int) -> Explanation:
        """How the latest step's action was drawn, if its probability does not say it all."""
        return []

    def describe(self, outputs: Floats, state: int, n_actions: int, names: Names) -> list[str]:
        """`outputs` has one row."""
        raise NotImplementedError


@compiled
class SoftmaxPolicy(ActorPolicy):
    """The outputs are the actions' logits."""

    softmax: Boltzmann

    def sample(self, outputs: Row, state: int, rng: Rng) -> int:
        return self.softmax.probs(outputs, state).sample(rng.random())

    def greedy(self, outputs: Row, state: int, rng: Rng) -> int:
        return outputs.argmax(rng.random())

    def prepare(self, outputs: Row, state: int) -> None:
        self.softmax.probs(outputs, state)

    def prob(self, sample: Sample, slot: int) -> float:
        prob: float = self.softmax.scratch[0, sample.action]
        return prob

    def entropy(self, outputs: Row) -> float:
        probs = Row(self.softmax.scratch, 0, outputs.size)
        return outputs.max() - math.log(probs.max()) - self._mean_logit(outputs)

    def add_grads(
        self, actor: Trainable, index: int, sample: Sample, slot: int, weights: tuple[float, float, float]
    ) -> None:
        log_prob_weight, entropy_weight, scale = weights
        logits = actor.outputs(index)
        probs = Row(self.softmax.scratch, 0, logits.size)
        mean_logit = self._mean_logit(logits)
        for action in range(logits.size):
            is_taken = action == sample.action
            log_prob_grad = is_taken - probs.at(action)
            entropy_grad = probs.at(action) * (mean_logit - logits.at(action))
            grad = log_prob_weight * log_prob_grad + entropy_weight * entropy_grad
            actor.add_grad(index, action, grad * scale)

    def _mean_logit(self, logits: Row) -> float:
        probs = Row(self.softmax.scratch, 0, logits.size)
        mean = 0.0
        for action in range(logits.size):
            mean += probs.at(action) * logits.at(action)
        return mean

    def estimate(self, outputs: Floats, values: Floats, n_actions: Ints) -> Estimate:
        return softmax_estimate(values, greedy_estimate(outputs, n_actions, True, TIE))

    def describe(self, outputs: Floats, state: int, n_actions: int, names: Names) -> list[str]:
        return self.softmax.describe(Row(outputs, 0, n_actions), state, names) if n_actions else []


def make_softmax_policy(actions: int) -> SoftmaxPolicy:
    return SoftmaxPolicy(Boltzmann(temperature=Schedule(1.0), scratch=np.zeros((1, actions))))
