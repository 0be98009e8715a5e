"""How a state is shown to a network: as a few non-zero inputs, or as the numbers of its observation."""

import numpy as np

from rltui.algorithms.nn.mlp import Layers
from rltui.algorithms.nn.simd import Floats32
from rltui.algorithms.parts.names import Names
from rltui.algorithms.parts.observations import LOOKS, PartialObserver, as_grid, views_at, window
from rltui.algorithms.parts.pomdp_observers import StackObserver, WholeBeliefObserver
from rltui.algorithms.parts.setup import Setup
from rltui.algorithms.parts.state import RunState
from rltui.arrays import Floats, Ints, Record, Records, unsigned
from rltui.errors import RltuiError
from rltui.jit import compiled, replaced
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.names import observation_name
from rltui.worlds.spaces import Box, ContinuousStates

# Every weight has four more numbers beside it, and the timeline keeps several copies of them all.
MAX_NUMBERS = 2**23


def check_size(count: int, what: str, cure: str, limit: int = MAX_NUMBERS) -> None:
    if count > limit:
        raise RltuiError(f"that needs {count:,} {what}, and the limit is {limit:,}; {cure}")


VIEW = window(2)
# How far a scaled number's bounds lie from 0. Wide ones are often far beyond what is usual, as Acrobot's
# speeds are, and DQN never learns to swing it if they are squeezed into ±1.
REACH = 1, 16
INPUT_CHOICES = {"inputs": ("one-hot", "coordinates", "tiles", "view")}


@compiled
class Inputs:
    """What a network reads for each state."""

    n_actions: Ints  # By state.
    size: int  # The number of inputs.
    n_active: int  # How many of them a state can switch on.

    def write(self, state: int, layers: Layers, row: int) -> None:
        """Put a state's `n_active` inputs in a row of `layers`."""
        raise NotImplementedError

    def keep(self, step: Record, slot: int) -> None:
        """Make the two states of a stored step last until the step in `slot` is replaced."""

    def keeping(self, run_state: RunState, steps: Records) -> "Inputs":
        """These inputs, with room to `keep` each of `steps`."""
        return self

    def names(self, names: Names) -> Names:
        """Names for the states that are kept."""
        return names

    def copies(self) -> bool:
        """Whether kept states are copies, which have no place in the world's picture."""
        return False


@compiled
class SparseInputs(Inputs):
    """A state has `stack` digits. Each picks a row of these tables, for its own `share` of the inputs."""

    active: Ints
    activations: Floats32
    stack: int
    share: int

    def write(self, state: int, layers: Layers, row: int) -> None:
        base, count = self.active.shape
        for age in range(self.stack):
            state, digit = divmod(state, base) if state >= base else (0, state)
            for column in range(count):
                entry = unsigned(row * self.n_active + age * count + column)
                layers.indexes[entry] = age * self.share + self.active[digit, column]
                layers.inputs[entry] = self.activations[digit, column]


@compiled
class RealInputs(Inputs):
    """A continuous world's observation, scaled, and a constant.

    The world reuses its rows, so stored steps have copies. Those are states too, numbered after the world's.
    """

    observations: Floats
    kept: Floats32  # Two rows for each stored step.
    centre: Floats
    gain: Floats

    def write(self, state: int, layers: Layers, row: int) -> None:
        for column in range(len(self.centre)):
            scaled = (self._number(state, column) - self.centre[column]) * self.gain[column]
            layers.inputs[unsigned(row * self.n_active + column)] = scaled

    def keep(self, step: Record, slot: int) -> None:
        for column in range(len(self.centre)):
            self.kept[2 * slot, column] = self._number(step["state"], column)
            self.kept[2 * slot + 1, column] = self._number(step["next_state"], column)
        step["state"] = len(self.observations) + 2 * slot
        step["next_state"] = step["state"] + 1

    def _number(self, state: int, column: int) -> float:
        copy = int(state) - len(self.observations)
        number: float = (
            self.observations[unsigned(state), column] if copy < 0 else self.kept[unsigned(copy), column]
        )
        return number

    def keeping(self, run_state: RunState, steps: Records) -> Inputs:
        first = len(self.observations)
        count = 2 * len(steps)
        kept = run_state.array("kept observations", (count, len(self.centre)), np.float32)
        if len(kept) != count:  # The steps have moved to a buffer of another size.
            rows = np.column_stack([steps["state"], steps["next_state"]]).ravel().astype(int) - first
            kept = run_state.items["kept observations"] = kept[rows.clip(0)]
            steps["state"], steps["next_state"] = first + np.arange(count).reshape(-1, 2).T
        return replaced(self, kept=kept, n_actions=np.full(first + count, self.n_actions[0]))

    def names(self, names: Names) -> Names:
        return names.with_states(self._kept_name)

    def _kept_name(self, state: int) -> str:
        return observation_name(self.kept[int(state) - len(self.observations)])

    def copies(self) -> bool:
        return True


def make_inputs(setup: Setup, stored_steps: int) -> Inputs:
    """`stored_steps` is how many steps the learner will keep."""
    observer = setup.observer
    states = setup.world.states
    kind = setup.settings["inputs"]
    if isinstance(observer, PartialObserver):
        active, size = _looks(observer.views)
        return _tables(observer.n_actions, active, np.arange(len(active))[:, None] > 0, size, observer.stack)
    if isinstance(observer, StackObserver):
        digits = np.arange(observer.base)[:, None]
        return _tables(observer.n_actions, digits, 1, observer.base, observer.stack)
    if isinstance(observer, WholeBeliefObserver):
        return _belief_inputs(observer, stored_steps)
    if isinstance(states, ContinuousStates):
        return _real_inputs(setup, states, stored_steps)
    if kind == "one-hot":
        return _tables(observer.n_actions, np.arange(states.size)[:, None], 1, states.size)
    if kind == "coordinates" and states.box and (observations := states.observations()) is not None:
        centre, gain = input_scale(states.box, None)
        activations = np.column_stack([(observations - centre) * gain, np.ones(len(observations))])
        size = activations.shape[1]
        return _tables(
            observer.n_actions, np.broadcast_to(np.arange(size), activations.shape), activations, size
        )
    return _grid_inputs(setup, as_grid(setup.world, f"inputs {kind}", "inputs one-hot"), kind)


def _real_inputs(setup: Setup, states: ContinuousStates, stored_steps: int) -> Inputs:
    kind = setup.settings["inputs"]
    if kind != "coordinates":
        raise RltuiError(
            f"{setup.world.name} is continuous, so a network needs inputs coordinates, not {kind}"
        )
    centre, gain = input_scale(states.box, states.seen)
    check_size(2 * stored_steps * len(centre), "stored numbers", "keep fewer steps", 2**25)
    size = len(centre) + 1  # The last input is always 1.
    kept = np.zeros((0, 0), np.float32)
    return RealInputs(setup.observer.n_actions, size, size, setup.ring, kept, centre, gain)


def _belief_inputs(observer: WholeBeliefObserver, stored_steps: int) -> Inputs:
    count = observer.beliefs.shape[1]
    check_size(2 * stored_steps * count, "stored numbers", "keep fewer steps", 2**25)
    size = count + 1  # The last input is always 1.
    kept = np.zeros((0, 0), np.float32)
    # A uniform belief is all zeros, and certainty is near 2.
    centre = np.full(count, 1 / count)
    return RealInputs(observer.n_actions, size, size, observer.beliefs, kept, centre, np.full(count, 2.0))


def _grid_inputs(setup: Setup, grid: GridWorld, kind: str) -> Inputs:
    n_actions = setup.observer.n_actions
    states = np.arange(len(n_actions))
    count = {"coordinates": 3, "tiles": setup.settings["tile_size"], "view": len(VIEW)}[kind]
    check_size(len(states) * count, "inputs over all the states", "use inputs coordinates", 2**25)
    layer, row, column = np.unravel_index(states % grid.size, (grid.states.layers, *grid.shape))
    if kind == "tiles":
        active, size = _tiles(grid, layer, row, column, count)
        return _tables(n_actions, active, 1, size)
    if kind == "view":
        views = views_at(grid, int(setup.clock.steps), VIEW)
        active, size = _looks(views.distinct)
        active = active[views.of_state]
        activations = np.ones((len(states), count))
    else:
        scaled = ((2 * place + 1) / side - 1 for place, side in zip((row, column), grid.shape, strict=True))
        activations = np.column_stack([*scaled, np.ones(len(states))])
        active = np.broadcast_to(np.arange(count), activations.shape)
        size = count
    if grid.velocities:
        extras = np.array(grid.velocities)[layer] / grid.max_speed
    else:
        extras = layer[:, None] >> np.arange(len(grid.items)) & 1  # The items carried.
    active = np.hstack([active, np.broadcast_to(size + np.arange(extras.shape[1]), extras.shape)])
    return _tables(n_actions, active, np.hstack([activations, extras]), size + extras.shape[1])


def input_scale(bounds: Box, seen: Box | None) -> tuple[Floats, Floats]:
    """The centre and the gain of each number in an observation: by what was `seen`, or else by `bounds`."""
    centre, gain = _scale_of(bounds)
    if seen is None:
        return centre, gain
    seen_centre, seen_gain = _scale_of(seen)
    # A trial may have seen only a sliver of the range, so it never magnifies more than the bounds do.
    return seen_centre, np.minimum(seen_gain, np.maximum(gain, 1))


def _scale_of(space: Box) -> tuple[Floats, Floats]:
    low = np.array(space.low)
    high = np.array(space.high)
    reach = np.where(high > low, (high - low) / 2, 1)
    return (low + high) / 2, reach.clip(*REACH) / reach


def _tables(
    n_actions: Ints, active: Ints, activations: np.typing.ArrayLike, size: int, stack: int = 1
) -> Inputs:
    full = np.array(np.broadcast_to(activations, active.shape), np.float32, order="C")
    indexes = np.array(active, np.uint32, order="C")
    return SparseInputs(n_actions, stack * size, stack * active.shape[1], indexes, full, stack, size)


def _looks(views: Ints) -> tuple[Ints, int]:
    """An input for each way that each cell of a view can look."""
    cells = views.shape[1]
    return views + np.arange(cells, dtype=np.uint32) * len(LOOKS), cells * len(LOOKS)


def _tiles(grid: GridWorld, layer: Ints, row: Ints, column: Ints, side: int) -> tuple[Ints, int]:
    """`side` tilings, shifted diagonally a cell at a time, so that no two cells share all their tiles."""
    shift = np.arange(side)
    shape = (grid.states.layers, side, *((length + side - 2) // side + 1 for length in grid.shape))
    place = (layer[:, None], shift, (row[:, None] + shift) // side, (column[:, None] + shift) // side)
    return np.asarray(np.ravel_multi_index(place, shape)), int(np.prod(shape))
