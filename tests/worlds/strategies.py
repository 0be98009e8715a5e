"""Random layouts, as the data that a TOML file would hold."""

import tomlkit
from hypothesis import HealthCheck, assume, settings
from hypothesis import strategies as st

from rltui.errors import RltuiError
from rltui.worlds.opening import parse_world

TILES = {
    "m": {"reward": -3, "reward_sd": 2},
    "n": {"reward_sd": 0.5},
    "t": {"reward": 2, "on": "leave"},
    "E": {"reward": 7, "terminal": True, "on": "leave"},
    "J": {"jump": "j"},
    "L": {"reward": 4, "jump": "j", "on": "leave"},
    "j": {},
    "K": {"item": "key", "reward": 5, "reward_sd": 1},
    "P": {"item": "pass", "reward": 6, "on": "leave"},
    "Q": {"item": "key", "jump": "start"},
    "D": {"needs": "key", "reward": 0.5},
}


def examples(count):
    return settings(
        max_examples=count,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


@st.composite
def layouts(draw):
    rows, columns = draw(st.integers(1, 4)), draw(st.integers(1, 4))
    symbols = st.sampled_from("....##SGHC" + "".join(TILES))
    row = st.lists(symbols, min_size=columns, max_size=columns).map("".join)
    text = "\n".join(draw(st.lists(row, min_size=rows, max_size=rows)))
    used = text + "j" * ("J" in text or "L" in text) + "K" * ("D" in text)
    rules = {
        "gamma": st.floats(0, 1),
        "step_reward": st.sampled_from([0, -0.04]),
        "bump_reward": st.just(-7),
        "moves": st.sampled_from(["four", "king", "king+stay", "left-right"]),
        "slip": st.sampled_from([0.2, 2 / 3, 1]),
        "slip_to": st.sampled_from(["sides", "stay", "any"]),
        "wind": st.lists(st.integers(-1, 3), min_size=columns, max_size=columns),
        "gusts": st.booleans(),
        "max_steps": st.integers(1, 99),
        "about": st.text('a é"\\\n', max_size=5),
    }
    tiles = {symbol: tile for symbol, tile in TILES.items() if symbol in used}
    return draw(st.fixed_dictionaries({}, optional=rules)) | {"map": text, "tiles": tiles}


def world_of(layout):
    try:
        return parse_world(tomlkit.dumps(layout))
    except RltuiError as error:
        assert "no cell to start on" in str(error) or "not on the map" in str(error)
        assume(False)


@st.composite
def tables(draw):
    name = (
        st.text("ab1 ,;\"'=-é[\\", min_size=1, max_size=3)
        .map(lambda text: " ".join(text.split()))
        .filter(bool)
    )
    states = draw(st.lists(name, min_size=1, max_size=4, unique=True))
    rows = []
    for state in states[: draw(st.integers(1, 4))]:
        for action in draw(st.lists(name, min_size=1, max_size=3, unique=True)):
            for probability in draw(st.sampled_from([[1], [0.333] * 3, [0.1, 0, 0.9]])):
                reward, noise = draw(st.floats(-1e6, 1e6)), draw(st.sampled_from([[], [0.5]]))
                rows.append([state, action, draw(st.sampled_from(states)), probability, reward, *noise])
    return {"transitions": draw(st.permutations(rows))}
