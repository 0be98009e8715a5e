"""The right answer for a run. It is exact, an average reward, bounded, approximate, or not known."""

from rltui.algorithms.parts.exploration import final_epsilon
from rltui.algorithms.parts.observations import offsets_of
from rltui.evaluation.reference.approximate import ApproximateReference
from rltui.evaluation.reference.base import Reference, shared
from rltui.evaluation.reference.beliefs import BeliefReference, PartialGridReference, PomdpReference
from rltui.evaluation.reference.exact import AverageReference, ExactReference
from rltui.evaluation.reference.grid_pomdp import Sensor, is_always_certain
from rltui.run.engine import Engine
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.pomdp_world import PomdpWorld


def reference_of(engine: Engine, optimal: bool = False) -> Reference:
    """The reference that the engine's algorithm aims for; with `optimal`, Q* even if it is on-policy."""
    world = engine.world
    if engine.model:
        return exact_reference_of(engine, optimal)
    if engine.algorithm_spec.is_prediction:
        return shared(Reference(world, policy=engine.settings["policy"]))
    return shared(ApproximateReference(world) if ApproximateReference.applies_to(world) else Reference(world))


def exact_reference_of(engine: Engine, optimal: bool = False) -> ExactReference:
    """`reference_of`, for an engine whose world has a model."""
    spec = engine.algorithm_spec
    stage = engine.world.last_change(engine.steps)
    if spec.continuing:
        return shared(AverageReference(engine.world, stage))
    explores = spec.aim == "on-policy" and not optimal
    epsilon = final_epsilon(engine.settings) if explores else 0.0
    if not engine.sees_true_states and (bounded := _belief_reference(engine, stage, epsilon)):
        return shared(bounded)
    reference = ExactReference(
        engine.world,
        stage,
        policy=engine.settings["policy"] if spec.is_prediction else None,
        epsilon=epsilon,
        everywhere=spec.plans or spec.starts_anywhere,
    )
    return shared(reference)


def _belief_reference(engine: Engine, stage: int, epsilon: float) -> BeliefReference | None:
    """None if an agent with a memory could always tell its state, as the best is then that of full sight."""
    world = engine.world
    if isinstance(world, PomdpWorld):
        return PomdpReference(world, stage)
    assert isinstance(world, GridWorld)
    sensor = Sensor(offsets_of(engine.settings), engine.settings["noise"])
    if is_always_certain(world, stage, sensor):
        return None
    return PartialGridReference(world, stage, epsilon=epsilon, sensor=sensor)


def solved(reference: Reference | None) -> ExactReference | None:
    """The same reference, if it has an exact answer. It is solved now, if it has not been."""
    return reference if isinstance(reference, ExactReference) and not reference.solve() else None
