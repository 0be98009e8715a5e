"""A network's weights, the learned noise on them (Fortunato et al. 2018), and the target network's copy."""

import math

import numpy as np

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.deep.lanes import LANES, Singles, aligned, load, spread, store
from rltui.algorithms.memory import Memory
from rltui.arrays import Records, Rng
from rltui.jit import compiled, subroutine


@compiled
class Weights:
    plan: Records
    learned: Singles  # The weights, then a σ for each of those in the noisy layers.
    target: Singles
    noisy_from: int  # The first noisy layer.
    first: Singles  # The weights in use for the first layer, and for the rest: `learned`, or with noise.
    later: Singles
    noise: Singles  # For each noisy layer, a factor for each unit and then one for each input.


def kept(memory: Memory, name: str, size: int) -> Singles:
    """An array of the memory, moved if a copy has left it off a cache line."""
    array: Singles = memory.keep(name, lambda: aligned(size))
    if array.ctypes.data % (4 * LANES):
        memory.items[name] = aligned(size)
        memory.items[name][:] = array
    return memory.keep(name, lambda: array)


def weights_for(setup: Setup, plan: Records, size: int, lit_inputs: int) -> Weights:
    noisy, memory = setup.settings["noisy"], setup.memory
    # As in Rainbow, the layer that reads the inputs has no noise, unless it is the only one.
    noisy_from = min(1, len(plan) - 1) if noisy else len(plan)
    sigmas = size - int(plan[noisy_from]["start"]) if noisy else 0
    fresh = "weights" not in memory.items
    learned, target = kept(memory, "weights", size + sigmas), kept(memory, "weights.target", size)
    if fresh:
        rng = np.random.default_rng([setup.settings["seed"], 1])
        for depth, (start, inputs, units, width, _) in enumerate(plan.tolist()):
            scale = 1 / math.sqrt(inputs - 1 if depth else lit_inputs)
            if len(plan) > 1:  # A linear model starts from zero, like a table.
                lines = learned[start : start + inputs * width].reshape(inputs, width)
                lines[:, :units] = rng.uniform(-scale, scale, (inputs, units))
            if depth >= noisy_from:
                lines = learned[start + sigmas : start + sigmas + inputs * width].reshape(inputs, width)
                lines[:, :units] = setup.settings["sigma"] * scale
        target[:] = learned[:size]
    later = aligned(size) if noisy else learned
    noise = aligned(int((plan["width"] + plan["inputs"])[noisy_from:].sum()))
    return Weights(plan, learned, target, noisy_from, learned if noisy_from else later, later, noise)


@subroutine()
def draw_noise(weights: Weights, rng: Rng) -> None:
    """Factorised: a weight is μ + σ·f(its unit's draw)·f(its input's draw), where f(x) = sign(x)·√|x|."""
    noise, learned, spot = weights.noise, weights.learned, 0
    sigmas = len(learned) - len(weights.target)
    for depth in range(weights.noisy_from, len(weights.plan)):
        layer = weights.plan[depth]
        width, inputs = layer["width"], layer["inputs"]
        for factor in range(layer["units"] + inputs):
            draw = rng.standard_normal()
            skip = 0 if factor < layer["units"] else width - layer["units"]
            noise[spot + skip + factor] = math.copysign(math.sqrt(abs(draw)), draw)
        if depth:
            noise[spot + width + inputs - 1] = 1.0  # The bias.
        for source in range(inputs):
            line, level = layer["start"] + source * width, spread(noise[spot + width + source])
            for column in range(0, width, LANES):
                shake = load(learned, sigmas + line + column) * level * load(noise, spot + column)
                store(weights.later, line + column, load(learned, line + column) + shake)
        spot += width + inputs


@subroutine()
def add_sigma_gradient(weights: Weights, gradient: Singles) -> None:
    noise, sigmas, spot = weights.noise, len(weights.learned) - len(weights.target), 0
    for depth in range(weights.noisy_from, len(weights.plan)):
        layer = weights.plan[depth]
        width = layer["width"]
        for source in range(layer["inputs"]):
            line, level = layer["start"] + source * width, spread(noise[spot + width + source])
            for column in range(0, width, LANES):
                slope = load(gradient, line + column) * level * load(noise, spot + column)
                store(gradient, sigmas + line + column, slope)
        spot += width + layer["inputs"]


@subroutine()
def move_target(target: Singles, learned: Singles, share: float) -> None:
    for spot in range(0, len(target), LANES):
        old, new = load(target, spot), load(learned, spot)
        store(target, spot, new if share == 1 else old + spread(share) * (new - old))
