"""How a Gymnasium environment was read, in words."""

from rltui.worlds.grid.world import GridWorld
from rltui.worlds.gym.actions import has_unbounded_actions
from rltui.worlds.gym.explored import ExploredWorld
from rltui.worlds.gym.instance import Instance, layers
from rltui.worlds.gym.old_api import OldApi
from rltui.worlds.gym.spaces import text_parts
from rltui.worlds.gym.world import GymWorld
from rltui.worlds.names import listing
from rltui.worlds.world import World


def kind_of(world: World) -> str:
    if isinstance(world, GymWorld):
        size = (
            f"{world.size:,} states" if world.states.finite else f"{len(world.bounds.names):,} real numbers"
        )
        return f"environment, {size}"
    if isinstance(world, ExploredWorld):
        return f"environment with an {'estimated' if world.estimated else 'explored'} table"
    kind = "grid" if isinstance(world, GridWorld) else "table"
    return f"environment with a {kind}" if world.stepped else kind


def notes_on(world: World, instance: Instance) -> tuple[str, ...]:
    notes = []
    if not world.repeats:
        notes.append(
            "it does not repeat from a seed, so a run cannot go back, and a seed does not fix its numbers"
        )
    if any(isinstance(layer, OldApi) for layer in layers(instance.env)):
        notes.append("it is written for the old gym API, which rltui adapts; done is read as terminated")
    if texts := text_parts(instance.env.observation_space):
        notes.append(f"the text in its observations is left out: {listing(tuple(texts))}")
    if instance.masked and not world.model():
        notes.append("an action that its mask forbids stands for the next one that is allowed")
    if has_unbounded_actions(instance.env.action_space):
        notes.append("its actions lack bounds, so they are kept from -1 to 1, or within 2 of one bound")
    return tuple(notes)
