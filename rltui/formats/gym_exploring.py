"""Giving a Gymnasium environment that publishes no table the one that exploring finds."""

from dataclasses import replace

from rltui.worlds.env import EnvFailed
from rltui.worlds.gym.explored import explored_world, how_explored
from rltui.worlds.gym.exploring import Explorer, HiddenState, NoTable
from rltui.worlds.gym.instance import Instance
from rltui.worlds.gym.world import GymWorld
from rltui.worlds.world import World


def with_explored_model(stepped: GymWorld, tried: Instance) -> tuple[World, tuple[str, ...]]:
    """A world that steps the environment and, if a copy can be explored, has that table as its model."""
    # Gymnasium's own environments are left as they come.
    if tried is stepped.instance or stepped.gym_class != "Env" or stepped.stack > 1:
        return stepped, ()
    try:
        return explored(stepped, tried, may_take_long=False)
    except HiddenState as error:
        return replace(stepped, why_no_table=str(error), hides_state=True), (f"{error}, so it has no table",)
    except NoTable as error:
        return replace(stepped, why_no_table=f"it publishes no table P, and {error}"), ()
    except EnvFailed as error:  # A run reports it at its own step, if it gets there.
        return replace(stepped, why_no_table=str(error)), ()


def explored(stepped: GymWorld, tried: Instance, may_take_long: bool) -> tuple[World, tuple[str, ...]]:
    """Likewise, but it raises `NoTable`. A saved run needs its table, so then it `may_take_long`."""
    explorer = Explorer(tried, stepped.encoding, stepped.own_limit)
    explorer.explore(stepped.name, may_take_long)
    world = explored_world(explorer, stepped.encoding, {"max_steps": stepped.own_limit} | stepped.heading())
    if not (stepped.repeats or world.sampled):
        raise NoTable("its episodes differ, though it draws no random number")
    world.step_through(replace(stepped, table=world.table))
    return world, (how_explored(explorer),)
