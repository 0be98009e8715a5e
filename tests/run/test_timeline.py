import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rltui.api.sources import open_run
from rltui.errors import RltuiError
from rltui.evaluation.stopping import stop_condition
from rltui.run import run as running
from rltui.run.stop import StopCondition
from rltui.run.timeline import MAX_CHECKPOINTS
from rltui.worlds.grid.editing import paint
from rltui.worlds.opening import parse_world

MOVES = st.sampled_from(["up", "down", "left", "right"])
DEEDS = st.one_of(
    st.tuples(st.just("advance"), st.integers(1, 12)),
    st.tuples(st.just("drive"), st.lists(MOVES, min_size=1, max_size=3)),
    st.tuples(st.just("alpha"), st.sampled_from([0.2, 1.0])),
    st.tuples(st.just("paint"), st.tuples(st.integers(0, 1), st.integers(1, 3), st.sampled_from("#.H"))),
    st.tuples(st.just("back"), st.integers(1, 15)),
)


def state(run):
    engine = run.engine
    table = engine.state.items["q"].tobytes()
    return (
        table,
        engine.source.agent.tobytes(),
        engine.clock.tobytes(),
        engine.rng.bit_generator.state,
        engine.world,
    )


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(DEEDS, max_size=14), st.sampled_from(["q-learning", "sarsa"]), st.randoms(use_true_random=False)
)
def test_every_moment_of_a_run_can_be_reached_again_exactly(deeds, algo, shuffler):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(running, "CHECKPOINT_SECONDS", shuffler.choice([0, 1e9]))
        run = open_run("gridworld", algo, slip=0.3, max_steps=9)[0]
        engine, moments = run.engine, {0: state(run)}
        for deed, how in deeds:
            if deed == "back":
                run.seek(max(engine.steps - how, 0))
                assert state(run) == moments[engine.steps]
                continue
            if deed == "advance":
                for _ in range(how):
                    run.advance(1)
                    assert moments.setdefault(engine.steps, state(run)) == state(run)
                continue
            moments = {step: moment for step, moment in moments.items() if step <= engine.steps}
            if deed == "drive":
                run.drive(how, lambda moments=moments: moments.update({engine.steps: state(run)}))
            elif deed == "alpha":
                run.change(engine.world, {**engine.settings, "alpha": how})
            else:
                run.change(paint(engine.world, [how[:2]], how[2]), engine.settings)
            moments[engine.steps] = state(run)
        for step in shuffler.sample(sorted(moments), len(moments)):
            run.seek(step)
            assert state(run) == moments[step]


def test_a_buried_agent_restarts_and_what_was_learned_stays():
    run = open_run(parse_world("S..G", ".txt"), alpha=1)[0]
    run.drive(["right"])
    run.change(paint(run.engine.world, [(0, 1)], "#"), run.engine.settings)
    assert run.engine.source.agent["env_state"] == 0 and run.engine.episodes == 0
    assert run.engine.estimate().q[0].tolist() == [0, 0, 0, -1]


def test_the_world_changes_exactly_at_its_step():
    world = parse_world("map = 'S.G'\n[[change]]\nat_step = 2\nmap = 'S#G'\n")
    run = open_run(world)[0]
    run.drive(["right", "left", "right"])
    assert run.engine.recent.latest(3)["next_env_state"].tolist() == [1, 0, 0]
    run.seek(1)
    assert not run.engine.mdp.terminal[1]


def test_checkpoints_and_curves_stay_bounded_and_the_curve_loses_no_episode():
    run = open_run(parse_world("SG", ".txt"), moves="left-right", max_steps=1, step_reward=10)[0]
    for _ in range(200):
        run.advance(1001)
        run.timeline.add(run.engine.capture())
    kept = [checkpoint.steps for checkpoint, _ in run.timeline.checkpoints]
    assert len(kept) <= MAX_CHECKPOINTS and kept[0] == 0 and kept[-1] - kept[-2] <= 1001
    curve = run.engine.curve()
    assert len(curve.episodes) <= 1024 and curve.episodes[-1] == 200_200
    assert (curve.returns == 10).all() and (curve.lengths == 1).all()


@pytest.mark.parametrize(
    ("until", "field", "value"),
    [
        (StopCondition(reward=-50), "reward", -100),
        (StopCondition(state=5), "next_env_state", 5),
        (StopCondition(episodes=1), "terminated", True),
    ],
)
def test_a_run_stops_at_the_first_step_that_meets_its_condition(until, field, value):
    run, single = open_run("cliff")[0], open_run("cliff")[0]
    assert run.advance(stop=until)
    while single.engine.last_step is None or single.engine.last_step[field] != value:
        single.advance(1)
    assert run.engine.steps == single.engine.steps
    assert np.array_equal(run.engine.estimate().q, single.engine.estimate().q)


def test_no_policy_is_called_optimal_where_the_discount_hides_the_goal():
    engine = open_run(parse_world("S" + "." * 600 + "G", ".txt"))[0].engine
    with pytest.raises(RltuiError, match="cannot be told"):
        stop_condition(engine, until="optimal")
