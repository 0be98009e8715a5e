import random
from functools import partial

import numpy as np
import pytest

from rltui.algorithms.catalogue import CATALOGUE
from rltui.errors import RltuiError
from rltui.settings.algorithms import SETTINGS
from rltui.worlds.grid.editing import paint
from tests.algorithms import contract
from tests.algorithms.running import RAGGED, SLIPPERY, TABULAR, change, make_run

CHECKS = [
    contract.check_chunks_do_not_matter,
    contract.check_rewind_is_exact,
    contract.check_explanations_show_the_table,
    contract.check_only_offered_actions_are_taken,
]
NUMBERS = {
    "alpha": (0.01, 0.3),
    "epsilon": (0.0, 0.5, 1.0),
    "lambda": (0.0, 0.7, 1.0),
    "n": (1, 3, 1000),
    "planning_steps": (0, 1, 7),
    "eval_sweeps": (0, 1, 3),
    "decay_to": (0.0, 0.5),
    "decay_steps": (1, 300),
    "alpha_to": (0.0, 0.2),
    "theta": (0.0, 0.1),
    "uncertainty": (0.0, 3.0),
    "policy": ("random", "optimal", "right"),
}


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("world", [RAGGED, SLIPPERY], ids=["table", "grid"])
@pytest.mark.parametrize("name", TABULAR)
def test_contract(name, world, check):
    check(partial(make_run, world, name))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, {}) for name in TABULAR),
        ("sarsa-lambda", {"explore": "thompson", "step_size": "adam"}),
        ("expected-sarsa", {"explore": "ucb", "step_size": "adagrad"}),
        ("double-q", {"explore": "boltzmann", "schedule": "exponential", "step_size": "linear"}),
    ],
)
def test_interpreted_and_compiled_runs_agree(name, settings):
    runs = [make_run(RAGGED, name, interpreted, **settings) for interpreted in (False, True)]
    for run in runs:
        run.advance(200)
    compiled, interpreted = (run.engine.estimate() for run in runs)
    assert runs[0].engine.rng.bit_generator.state == runs[1].engine.rng.bit_generator.state
    np.testing.assert_allclose(compiled.values, interpreted.values, rtol=1e-12)


@pytest.mark.parametrize("name", TABULAR)
def test_settings_and_walls_can_change_between_any_two_steps(name):
    """Interpreted, so that an index out of range is an error."""
    run, choose = make_run(SLIPPERY, name, interpreted=True), random.Random(0).choice
    live = [SETTINGS[key] for key in CATALOGUE[name].settings if not SETTINGS[key].restarts]
    for round_ in range(80):
        run.advance(choose((1, 2, 9)))
        setting = choose(live)
        options = (True, False) if isinstance(setting.default, bool) else (setting.default,)
        world = paint(SLIPPERY, [choose(((0, 1), (0, 2), (1, 0), (1, 1), (1, 2)))], choose("#.G"))
        world = world.with_rules({"max_steps": choose((3, 25, 100)), "gamma": choose((0, 0.9))})
        try:
            value = choose(NUMBERS.get(setting.name, setting.choices or options))
            change(run, None if round_ % 4 else world, **{setting.name: value})
        except RltuiError as error:
            assert "must be" in str(error)
        contract.look_at(run)
    contract.check_the_past_replays(run)


@pytest.mark.parametrize("name", TABULAR)
def test_entries_fit_the_screen_and_round_trip(name):
    algorithm = CATALOGUE[name]
    assert max(len(SETTINGS[key].label) for key in algorithm.settings) <= 15
    for given in (
        {},
        {"alpha": 0.1},
        {"alpha": 0.5},
        {"step_size": "adam", "alpha": 0.5},
        {"step_size": "1/n"},
    ):
        if given.keys() <= set(algorithm.settings):
            settings = algorithm.configure(given)
            assert algorithm.configure(algorithm.changed(settings)) == settings


def test_a_wrong_sum_fails_the_contract():
    with pytest.raises(AssertionError):
        contract.check_arithmetic("Q      ← 2.000 + 0.1 × 1.700 = 2.270")
