"""Reading the latest update from the arrays of one of rltui's own networks."""

import math
from abc import ABC, abstractmethod

import numpy as np

from rltui.algorithms.decay import decayed_values
from rltui.algorithms.dqn import Dqn
from rltui.algorithms.nn.tally import Tally
from rltui.algorithms.parts.names import Names
from rltui.algorithms.ppo import Ppo
from rltui.algorithms.sequence_dqn import SequenceDqn
from rltui.explain.network import BatchRow, LayerActivity, NetworkMeasure
from rltui.run.engine import Engine


class NetworkReader(ABC):
    """`rows` and `measures` hold only just after an update, as later steps reuse the arrays."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    @abstractmethod
    def update_step(self) -> int:
        """The step of the latest update, or 0 before the first."""

    @abstractmethod
    def update_interval(self) -> int:
        """The steps from one update to the next."""

    @abstractmethod
    def update_number(self) -> int:
        """How many updates there have been, if the settings were always as they are now."""

    @abstractmethod
    def rows(self) -> list[BatchRow]: ...

    @abstractmethod
    def measures(self) -> dict[NetworkMeasure, float]:
        """It has the same keys at any step."""

    def tallies(self) -> dict[str, Tally]:
        """One for each of its networks, by the start of its layers' names."""
        return {}


class ReplayReader(NetworkReader):
    """For any learner that fits a network to replayed steps."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        assert isinstance(engine.algorithm, Dqn | SequenceDqn)
        self._learner = engine.algorithm

    def update_step(self) -> int:
        return int(self._learner.stats["step"])

    def update_interval(self) -> int:
        return self._learner.schedule.train_every

    def update_number(self) -> int:
        schedule = self._learner.schedule
        skipped = (schedule.wait - 1) // schedule.train_every  # While the buffer was filling.
        return self.update_step() // schedule.train_every - skipped

    def rows(self) -> list[BatchRow]:
        names = self._names()
        fields = ["state", "action", "reward", "old", "target"]
        return [
            BatchRow(names.state_name(state), names.action_names(state)[action], reward, old, target)
            for state, action, reward, old, target in self._learner.batch[fields].tolist()
        ]

    def measures(self) -> dict[NetworkMeasure, float]:
        engine = self.engine
        measures = {NetworkMeasure.LOSS: float(self._learner.stats["loss"])}
        settings = engine.algorithm_spec.active_settings(engine.settings)
        if "epsilon" in settings:
            settings |= decayed_values(settings, engine.clock, engine.state.items)
            measures[NetworkMeasure.EPSILON] = settings["epsilon"]
        return measures

    def _names(self) -> Names:
        return self.engine.names


class DqnReader(ReplayReader):
    _learner: Dqn

    def tallies(self) -> dict[str, Tally]:
        return {"": self._learner.tally}

    def _names(self) -> Names:
        return self._learner.online.inputs.names(self.engine.names)


class PpoReader(NetworkReader):
    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        assert isinstance(engine.algorithm, Ppo)
        self._ppo = engine.algorithm
        self._samples = self._ppo.rollout.samples[:-1]

    def update_step(self) -> int:
        return int(self._ppo.stats.step)

    def update_interval(self) -> int:
        return len(self._samples)

    def update_number(self) -> int:
        return self.update_step() // self.update_interval()

    def rows(self) -> list[BatchRow]:
        names = self._ppo.actor.network.inputs.names(self.engine.names)
        return [
            BatchRow(
                state=names.state_name(int(sample.state)),
                action=self._ppo.policy.action_name(sample, slot, names),
                reward=float(sample.reward),
                prediction=float(sample.value),
                target=float(sample.value + sample.gae),
                advantage=float(sample.advantage),
                ratio=float(sample.prob / sample.old_prob),
                clipped=bool(sample.clipped),
            )
            for slot, sample in enumerate(self._samples)
        ]

    def measures(self) -> dict[NetworkMeasure, float]:
        stats = self._ppo.stats
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = self._samples["prob"] / self._samples["old_prob"]
            # Schulman's estimate, which is unbiased and never negative.
            kl = np.mean(ratios - 1 - np.log(ratios))
        return {
            NetworkMeasure.LOSS: float(stats.value_loss),
            NetworkMeasure.ENTROPY: float(stats.entropy),
            NetworkMeasure.KL: float(kl),
            NetworkMeasure.CLIPPED: float(self._samples["clipped"].mean()),
        }

    def tallies(self) -> dict[str, Tally]:
        return {"actor ": self._ppo.actor.tally, "critic ": self._ppo.critic.tally}


_READERS: dict[type, type[NetworkReader]] = {Dqn: DqnReader, SequenceDqn: ReplayReader, Ppo: PpoReader}


def has_own_network(engine: Engine) -> bool:
    return type(engine.algorithm) in _READERS


def reader_for(engine: Engine) -> NetworkReader:
    return _READERS[type(engine.algorithm)](engine)


def tallied_layers(prefix: str, tally: Tally) -> list[LayerActivity]:
    """Over several gradient steps, a layer's gradient is the root mean square of its norms."""
    counts = tally.counts
    *hidden_norms, output_norm = np.sqrt(tally.squared_gradients / counts.gradient_steps).tolist()
    layers = []
    for depth, grad_norm in enumerate(hidden_norms):
        units = int(tally.plan[depth]["units"])
        sizes = tally.output_sizes[tally.plan[depth]["offset"] :][:units] / counts.rows
        dead = float(np.mean(sizes == 0))
        layers.append(
            LayerActivity(f"{prefix or 'hidden '}{depth + 1}", units, sizes.mean(), dead, grad_norm)
        )
    name = f"{prefix}out" if prefix else "output"
    return [*layers, LayerActivity(name, int(tally.plan[-1]["units"]), math.nan, math.nan, output_norm)]
