"""The textbook's lessons against published figures, exact values and other people's code.

"Their" figures are those of ShangtongZhang/reinforcement-learning-an-introduction. A mean may differ from
theirs by three standard errors of the difference, from a spread that is worked out here without rltui.
"""

import math
import random
import statistics
from functools import cache

import numpy as np
import pytest

from rltui.api.comparing import compare
from rltui.evaluation.reference import reference_of
from rltui.lessons.reading import bundled_lessons
from rltui.lessons.results import run_lesson

LESSONS = {name: lesson for name, lesson in bundled_lessons().items() if lesson.source}
# Fewer runs than the lesson's own, where that many are enough to show the result.
RUNS = {
    "fig-2.3": 400, "fig-2.4": 400, "fig-2.5": 200, "fig-2.6": 200, "fig-6.2": 30, "fig-6.3": 2,
    "ex-8.4": 15, "fig-8.4": 10, "fig-8.5": 10, "fig-9.2": 10, "fig-9.5": 2, "fig-9.10": 3, "fig-10.2": 30,
    "fig-10.3": 10, "fig-10.4": 30, "fig-11.5": 10, "fig-12.3": 20, "fig-12.6": 20, "fig-12.10": 5,
    "ex-6.6": 100, "fig-12.11": 5, "fig-13.1": 30,
}  # fmt: skip
# The right choice on each page, as the book's figure shows it.
BOOK = {
    "fig-2.2": ["ε = 0.1"],
    "fig-2.3": ["Q₁ = 5, greedy"],
    "fig-2.4": ["UCB, c = 2", 1.1],
    "fig-2.5": ["α = 0.1, baseline"],
    "fig-2.6": ["UCB, by c"],
    "fig-3.2": [8.8],
    "fig-3.5": [24],
    "fig-4.1": [-22],
    "fig-4.2": ["4 times"],
    "fig-4.3": ["50"],
    "fig-5.1": [-0.7],
    "fig-5.2": ["stick"],
    "fig-5.3": ["weighted"],
    "fig-5.4": ["most are below 0.9"],
    "fig-5.5": ["under 20 steps"],
    "ex-6.2": ["only the last one", "TD, α = 0.05"],
    "fig-6.2": ["batch TD"],
    "fig-6.3": ["Expected Sarsa, 100 episodes", "Sarsa, 20,000 episodes"],
    "ex-6.5": [160, "right"],
    "fig-6.5": [90],
    "ex-6.6": ["Sarsa", "Q-learning"],
    "fig-7.2": ["n=4"],
    "fig-8.2": [20],
    "ex-8.4": ["Prioritized sweeping"],
    "fig-8.4": ["Dyna-Q+"],
    "fig-8.5": ["only Dyna-Q+"],
    "fig-9.1": [-0.83],
    "fig-9.2": [-0.7, "n=4"],
    "fig-9.5": ["Fourier, order 5"],
    "fig-9.10": ["50 tilings"],
    "fig-10.1": [1000],
    "fig-10.2": ["α = 0.5/8"],
    "fig-10.3": ["n = 8, α = 0.3/8"],
    "fig-10.4": ["n = 4"],
    "fig-10.5": ["reject"],
    "fig-11.2": [300],
    "fig-11.5": [7, 2],
    "fig-12.3": ["λ = 0.8"],
    "fig-12.6": ["λ = 0.4"],
    "fig-12.8": [0.35],
    "fig-12.10": ["λ = 0.92"],
    "fig-12.11": ["true online"],
    "fig-13.1": ["α = 1/8,192"],
    "fig-13.2": ["baseline, α = 1/512"],
}


@cache
def results(name):
    return run_lesson(LESSONS[name], RUNS.get(name), jobs=1)


def figure(name):
    return results(name).panels


def lines(name, panel=0):
    return {series.label: series for series in figure(name)[panel].series}


def best_places(name, labels, panel=0):
    """Where each of these lines is lowest."""
    return [series.x[series.y.argmin()] for series in map(lines(name, panel).get, labels)]


def allowed(spread, ours, theirs, rounding):
    return 3 * spread * math.sqrt(1 / ours + 1 / theirs) + rounding


def at(series, x):
    return series.y[np.isclose(series.x, x)].item()


def test_there_are_44_and_each_has_a_figure():
    assert len(LESSONS) == 44
    assert all(any(page.panels for page in lesson.pages) for lesson in LESSONS.values())


@pytest.mark.parametrize("name", LESSONS)
def test_each_asks_for_a_prediction_whose_answer_is_the_books(name):
    pages = LESSONS[name].pages
    assert pages[0].question.choices and all(page.question.explanation for page in pages)
    right = [
        page.question.lettered[letter]
        for number, page in enumerate(pages)
        for letter in page.question.right_letters(results(name).answers[number])
    ]
    assert right == BOOK[name]


def test_ten_armed_testbed():
    rewards, shares = ([one.y[900:].mean() for one in lines("fig-2.2", panel).values()] for panel in (0, 1))
    # A run earns about what its favourite arm pays, and arms are drawn with a spread of 1. The best of ten
    # has 0.59. A share between 0 and 1 has at most 0.5.
    assert rewards == pytest.approx([1.04, 1.30, 1.37], abs=allowed(0.7, 2000, 2000, 0.005))
    assert shares == pytest.approx([0.37, 0.59, 0.79], abs=allowed(0.5, 2000, 2000, 0.005))


def test_the_values_that_the_book_prints():
    random_policy, best = (figure(name)[0].cells for name in ("fig-3.2", "fig-3.5"))
    assert random_policy[0] == pytest.approx([3.3, 8.8, 4.4, 5.3, 1.5], abs=0.05)
    assert best[0] == pytest.approx([22.0, 24.4, 22.0, 19.4, 17.5], abs=0.05)
    assert best[0, 1] == pytest.approx(10 / (1 - 0.9**5), abs=1e-4)
    assert figure("fig-4.1")[-1].cells[1] == pytest.approx([-14, -18, -20, -20], abs=0.05)
    assert figure("fig-4.1")[2].cells[0, 1:] == pytest.approx([-1.75, -2, -2])


def test_the_greedy_moves_are_optimal_after_three_sweeps():
    def distance(row, column):
        return min(row + column, 6 - row - column)

    moves = [(-1, 0), (1, 0), (0, -1), (0, 1)]
    for state, action in np.argwhere(figure("fig-4.1")[3].grid.policy[1:15]):
        cell = np.array(divmod(state + 1, 4))
        assert distance(*(cell + moves[action]).clip(0, 3)) == distance(*cell) - 1


def test_car_rental():
    *policies, values = figure("fig-4.2")
    assert len(policies) == 5  # The book's π0 to π4.
    assert not policies[0].cells.any()
    assert (policies[-1].cells[20, 0], policies[-1].cells[0, 20]) == (5, -4)
    assert values.cells[0, 0] == pytest.approx(421.414063, abs=0.01)


def test_gambler():
    values, (stakes,) = lines("fig-4.3")["after 32 sweeps"], lines("fig-4.3", 1).values()
    assert (at(values, 25), at(values, 50)) == pytest.approx((0.16, 0.4))
    assert [stakes.y[stakes.x == capital].tolist() for capital in (51, 64)] == [[1, 49], [11, 14, 36]]


def test_importance_sampling():
    ordinary, weighted = lines("fig-5.3").values()
    # Before any game each estimate is 0, so its error is the exact value.
    assert math.sqrt(ordinary.y[0]) == pytest.approx(0.277204, abs=1e-6)
    assert at(weighted, 1) < 1 < at(ordinary, 1)
    assert max(ordinary.y[-1], weighted.y[-1]) < 0.01


def test_cliff():
    sarsa, q_learning = (one.y[-100:].mean() for one in lines("ex-6.6").values())
    # The book's curves level off near -50 and -25, to the nearest 5.
    assert (q_learning, sarsa) == pytest.approx((-50, -25), abs=2.5)


def test_maximization_bias():
    q_learning, double_q, _ = lines("fig-6.5").values()
    # The book: after 300 episodes Q-learning goes left about 5% more often than exploring alone would.
    assert q_learning.y.max() > 0.9
    assert 0.05 < double_q.y[-20:].mean() < 0.1 < q_learning.y[-20:].mean() < 0.15


@cache
def spread_on_the_walk():
    """Between runs, of the mean error of 4-step TD over 10 episodes."""
    rng, errors = random.Random(0), []
    for _ in range(100):
        values, total = [0.0] * 21, 0.0
        for _ in range(10):
            path = [10]
            while 0 < path[-1] < 20:
                path.append(path[-1] + rng.choice((-1, 1)))
            for time, state in enumerate(path[:-1]):
                target = values[path[time + 4]] if time + 4 < len(path) - 1 else path[-1] / 10 - 1
                values[state] += 0.4 * (target - values[state])
            total += math.dist(values[1:20], [state / 10 - 1 for state in range(1, 20)]) / math.sqrt(19)
        errors.append(total / 10)
    return statistics.stdev(errors)


def test_n_step_td():
    found = lines("fig-7.2")
    least = at(found["n=1"], 0.8), at(found["n=4"], 0.4)
    assert least == pytest.approx((0.345, 0.264), abs=allowed(spread_on_the_walk(), 100, 100, 0.0005))
    assert best_places("fig-7.2", ["n=1", "n=4", "n=64"]) == [0.8, 0.4, 0.02]
    assert (found["n=1"].y.min(), min(one.y.min() for one in found.values())) == least


def test_true_online_td():
    found = lines("fig-12.8")
    least = at(found["λ = 0.8"], 0.4)
    assert least == pytest.approx(0.255, abs=allowed(spread_on_the_walk(), 50, 50, 0.0005))
    assert least == min(one.y.min() for one in found.values())
    assert at(lines("fig-12.6")["λ = 0.8"], 0.9) == pytest.approx(0.55, abs=0.05)


def test_dyna_maze():
    # The book: near the 14-step path after about 25, 5 and 3 episodes. Half as many are not enough.
    for series, episodes in zip(lines("fig-8.2").values(), (25, 5, 3), strict=False):
        assert at(series, episodes + 1) < 2 * 14 < at(series, (episodes + 1) // 2)
        # The first episode is a random walk, whose length has a spread of less than its mean.
        assert at(series, 1) == pytest.approx(900, abs=3 * 900 / math.sqrt(100))


def test_only_dyna_q_plus_takes_the_shortcut():
    dyna, plus = (at(one, 6000) - at(one, 4800) for one in lines("fig-8.5").values())
    assert dyna < 1200 / 16 < plus < 1200 / 10  # The long way has 16 steps, and the short one 10.


def test_mountain_car():
    lengths = [one.y[450:].mean() for one in lines("fig-10.2").values()]
    # Their tiles lie otherwise, so each is held to the gap between their figures, not to a spread.
    assert lengths == pytest.approx([133, 124, 117], abs=7)
    assert lengths == sorted(lengths, reverse=True)


def test_access_control():
    accepts = figure("fig-10.5")[
        0
    ].cells  # A row for each number of free servers; a column for each priority.
    assert accepts[1:, -1].all()
    assert not accepts[:3, :2].any()


def test_baird():
    diverging = lines("fig-11.2")
    assert [one.y[0] for one in diverging.values()] == [1, 1, 1, 1, 1, 1, 10, 1]
    assert diverging["w8"].y[-1] > 100


def test_expected_updates_on_bairds_example():
    x = np.hstack([np.diag([2.0] * 6 + [1]), np.array([[1.0] * 6 + [2]]).T])
    dp = tdc = np.array([1.0, 1, 1, 1, 1, 1, 10, 1])
    v = np.zeros(8)
    for _ in range(1000):  # Each state has a seventh of the steps, and π always leads to the last.
        dp = dp + 0.01 * (0.99 * x[6] @ dp - x @ dp) @ x / 7
        delta = 0.99 * x[6] @ tdc - x @ tdc
        tdc, v = (
            tdc + 0.005 * (delta @ x - 0.99 * x[6] * (x @ v).sum()) / 7,
            v + 0.05 * (delta - x @ v) @ x / 7,
        )
    for name, weights in (("fig-11.2", dp), ("fig-11.5", tdc)):
        assert [one.y[-1] for one in lines(name, 1).values()] == pytest.approx(weights)
    # Before any update the values are 3, six times, and 12. All should be 0.
    assert lines("fig-11.5", 2)["√VE"].y[0] == pytest.approx(math.sqrt((6 * 3**2 + 12**2) / 7))


def test_optimism_tries_every_arm_first():
    optimistic, usual = lines("fig-2.3").values()
    assert optimistic.y[:10].sum() == pytest.approx(1, abs=0.02)  # Unless an arm pays more than 5.
    assert usual.y[-100:].mean() < optimistic.y[-100:].mean()


def test_the_spike_of_ucb():
    ucb, _ = lines("fig-2.4").values()
    # The 11th pull is of the arm that paid most. The best of ten normal draws is 1.5388 spreads, here of √2,
    # and half of that is the arm's own. A reward has a spread of √2 at most.
    assert ucb.y[10] == pytest.approx(1.5388 * math.sqrt(2) / 2, abs=3 * math.sqrt(2 / 400))


def test_blackjack():
    # From 13 with a usable ace against a 2. More than 400 of 500,000 games are dealt so, and each pays ±1.
    assert figure("fig-5.1")[3].cells[1, 1] == pytest.approx(-0.277204, abs=3 / math.sqrt(400))
    # Basic strategy: the least sum to stick on against an ace, a 2 and so on, without and with a usable ace.
    least = [
        (12 + (exact.cells == exact.names.index("hit")).sum(0)).tolist() for exact in figure("fig-5.2")[2:4]
    ]
    assert least == [[17, 13, 13, 12, 12, 12, 17, 17, 17, 17], [19, 18, 18, 18, 18, 18, 18, 18, 19, 19]]


def test_batch_updating():
    td, monte_carlo = lines("fig-6.2").values()
    assert td.y[0] == monte_carlo.y[0] == pytest.approx(math.sqrt(1 / 18))  # From 0.5, against 1/6 to 5/6.
    assert td.y[20:].mean() < monte_carlo.y[20:].mean()


def test_the_windy_path():
    (path,) = figure("ex-6.5")[-1].paths
    assert len(path.x) == 1 + 15
    finished = lines("ex-6.5")["Sarsa"]
    assert at(finished, 160) < 0.5 < at(finished, 1600)


def test_the_blocked_maze():
    dyna, plus = lines("fig-8.4").values()
    # The way has 10 steps until it is blocked after 1,000, and then 16.
    assert max(at(dyna, 990), at(plus, 990)) <= 990 / 10
    assert at(dyna, 3000) - at(dyna, 1020) < at(plus, 3000) - at(plus, 1020) <= 1980 / 16 + 1


def test_state_aggregation():
    learned, exact = lines("fig-9.1").values()
    assert exact.y[0] == pytest.approx(-0.92196, abs=1e-5)
    assert len(set(learned.y)) == 10
    visits = lines("fig-9.1", 1)["after 100,000 episodes"].y
    assert learned.y[0] == pytest.approx(np.average(exact.y[:100], weights=visits[:100]), abs=0.02)
    assert learned.y[0] == pytest.approx(-0.83, abs=0.02)


def test_td_lambda_at_0_is_one_step_td():
    found = at(lines("fig-12.6")["λ = 0"], 0.8)
    assert found == pytest.approx(0.345, abs=allowed(spread_on_the_walk(), 20, 100, 0.0005))


def test_reinforce_begins_with_a_poor_policy():
    right = 1 / (1 + math.exp(2 * 1.47))
    value = -2 * (2 - right) / (right * (1 - right))
    assert round(right, 2) == 0.05
    slowest = lines("fig-13.1")["α = 1/16,384"]
    # Ten episodes of 30 runs, whose lengths have a spread of less than their mean.
    assert slowest.y[:10].mean() == pytest.approx(value, abs=3 * -value / math.sqrt(300))


def test_plain_reinforce_fails_with_the_step_size_of_the_baseline():
    settings = LESSONS["fig-13.2"].pages[0].settings
    algos = [f"reinforce:baseline=off,alpha=1/{steps}" for steps in (8192, 8192 // 16)]
    small, large = compare("short-corridor", algos, runs=20, episodes=200, jobs=1, **settings).results
    assert large.mean("online")[0] < 2 * small.mean("online")[0]


def test_short_corridor():
    plain, baseline, _ = lines("fig-13.2").values()
    # Going right with probability p is worth -2(2 - p) / (p(1 - p)): at best -11.657. An episode's length has
    # a spread of less than its mean, and this is the mean of 100 episodes in each of 100 runs.
    chances = np.arange(1, 100) / 100
    assert chances[np.argmax(-2 * (2 - chances) / (chances * (1 - chances)))] == 0.59
    assert -12.5 < baseline.y[-100:].mean() < -11.657 + 3 * 11.657 / 100
    assert plain.y[50:150].mean() < 2 * baseline.y[50:150].mean()


def test_the_final_policies_on_the_cliff():
    sarsa, q_learning = compare(
        "cliff", ["sarsa", "q-learning"], alpha=0.5, runs=400, episodes=500, jobs=1
    ).results
    assert (q_learning.median("greedy_value"), q_learning.optimal_share) == (-13, 1)
    assert sarsa.median("greedy_value") < -13
    assert sarsa.mean("greedy_never_ends")[0] == pytest.approx(0.18, abs=4 * math.sqrt(0.18 * 0.82 / 400))


def test_windy():
    (sarsa,) = compare("windy", "sarsa", alpha=0.5, runs=200, episodes=500, last=20, jobs=1).results
    assert sarsa.optimal_value == pytest.approx(-15)
    assert sarsa.mean("last_length")[0] == pytest.approx(20, abs=1.5)


def test_random_walk():
    errors = {label: one.y[-1] for label, one in lines("ex-6.2", 1).items()}
    # In the book's figure TD with its smallest step ends near 0.035, and below every Monte Carlo curve.
    assert errors["TD, α = 0.05"] == pytest.approx(0.035, abs=0.005)
    assert lines("ex-6.2")["exact"].y == pytest.approx(np.arange(1, 6) / 6)
    assert (lines("ex-6.2")["after 1 episode"].y != 0.5).sum() == 1
    assert all(errors["TD, α = 0.05"] < error for label, error in errors.items() if "MC" in label)


def test_every_bandit_method_can_explore_too_little_or_too_much():
    assert all(0 < series.y.argmax() < len(series.y) - 1 for series in lines("fig-2.6").values())


def test_most_estimates_with_infinite_variance_are_too_low():
    *estimates, _ = lines("fig-5.4").values()
    assert sum(series.y[-1] < 0.9 for series in estimates) > len(estimates) / 2


def test_the_racetrack_is_learned():
    lesson = LESSONS["fig-5.5"]
    run = lesson.pages[0].open_run()[0]
    lesson.pages[0].question.go_ahead(run)
    reference = reference_of(run.engine)
    assert -20 < reference.greedy_value(run.engine, run.engine.estimate()).value < reference.optimal_value


def test_only_sarsa_needs_a_small_step_in_the_long_run():
    expected, sarsa, q_learning, *long_run = (series.y for series in lines("fig-6.3").values())
    assert expected.mean() > max(sarsa.mean(), q_learning.mean())
    assert [np.ptp(returns) < 5 for returns in long_run] == [True, False, True]


def test_prioritized_sweeping_needs_5_to_10_times_fewer_updates_as_in_the_book():
    dyna, prioritized = lines("ex-8.4").values()
    assert 5 < np.median(dyna.y / prioritized.y) < 10


def test_features_on_the_long_walk():
    errors = [series.y[-1] for series in lines("fig-9.5").values()]
    assert max(errors[3:]) < min(errors[:3])
    one, fifty = lines("fig-9.10").values()
    assert at(one, 201) == pytest.approx(at(fifty, 201), rel=0.05)


def test_a_longer_wait_needs_a_smaller_step():
    for name, labels in {"fig-10.4": ["n = 1", "n = 16"], "fig-12.3": ["λ = 0", "λ = 1"]}.items():
        short, long = best_places(name, labels)
        assert long < short


def test_tdc_ends_with_almost_no_bellman_error():
    assert lines("fig-11.5", 2)["√PBE"].y[-1] < 0.2


def test_kinds_of_trace():
    true_online, replacing, clearing, accumulating = (series.y for series in lines("fig-12.11").values())
    assert np.ptp(true_online) < np.ptp(replacing)
    assert replacing.max() == pytest.approx(true_online.max(), rel=0.1)
    assert clearing.mean() < replacing.mean()
    assert accumulating[-1] < accumulating.max() - 100


def test_figures_name_states_as_the_book_does():
    assert [name for _, name in results("ex-6.2").figure()[0].ticks] == list("ABCDE")
    hands = results("fig-5.1").figure()[0]
    assert (hands.x_label, hands.y_label, hands.x_names[:2]) == ("dealer showing", "player sum", ("A", "2"))
    assert hands.title == "after 10,000 episodes, no usable ace"
