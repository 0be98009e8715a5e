"""What `why` prints."""

from collections.abc import Iterator

from rich.console import RenderableType

from rltui.algorithms.parts.explanation import Explanation
from rltui.api.explaining import Explained
from rltui.explain.credit import SHARED_WEIGHTS
from rltui.render.terminal.explanation import styled
from rltui.render.terminal.heading import heading, notes
from rltui.render.terminal.history import change_lines, history_chart, update_title, value_lines
from rltui.render.terminal.lines import LazyRenderable, indented, plain
from rltui.render.terminal.reports import facts
from rltui.worlds.names import observation_name
from rltui.worlds.spaces import StateData
from rltui.worlds.world import World

_CHANGES = 8
_STATES = 24


def explained_report(result: Explained) -> Iterator[RenderableType]:
    world = result.world
    history = result.history
    paths = result.paths
    algorithm = result.run.engine.algorithm_spec
    yield from heading(result.opened, world, f"{algorithm.title}, after step {result.steps:,}")
    yield from ("", plain(f"In {history.name}", "bold"))
    yield plain(result.answer, "yellow" if history.answer.wrong else "")
    yield ""
    for label, path in (("greedy", paths.greedy), ("best", paths.best if paths.parting is not None else ())):
        if path:
            yield plain(f"{label} path: {_route(world, list(path))}", "dim")
    is_answered = paths.parting == history.state and not algorithm.is_prediction
    yield plain(f"They part at {history.name}." if is_answered else paths.sentence)
    if result.marks:
        yield from ("", facts((mark.text, f"step {mark.step:,}", "") for mark in result.marks))

    yield from ("", plain(f"History of {history.name}", "bold"))
    yield LazyRenderable(lambda width, palette: history_chart(history, min(width, 72), 9, palette))
    yield LazyRenderable(lambda width, palette: indented(value_lines(history, width - 1, palette)))
    yield from ("", plain("Its latest changes, by step", "bold"))
    yield LazyRenderable(lambda width, palette: indented(change_lines(history, width - 1, _CHANGES, palette)))
    if flip := result.last_flip:
        yield from ("", plain(f"Its greedy action last flipped at step {flip.step:,}", "bold"))
        yield _explanation(flip.statements)
    elif not algorithm.is_prediction:
        yield from ("", plain("Its greedy action has never flipped.", "bold"))
    if result.chain:
        yield from ("", plain(update_title(history), "bold"))
        yield _explanation(result.chain[0].statements)
        yield from ("", plain("Where that value came from", "bold"))
        yield facts((f" step {cause.step:,}", _name(cause.state), cause.used) for cause in result.chain)
        if (
            len(result.chain) > 1
            and (values := result.run.engine.algorithm.value_function())
            and values.generalises()
        ):
            yield plain(f"{SHARED_WEIGHTS} Each of these changed it last.", "dim")
    yield from notes(result.notes)


def _name(state: StateData) -> str:
    if isinstance(state, str):
        return state
    return "({},{})".format(*state) if isinstance(state[0], int) else observation_name(state)


def _route(world: World, path: list[int]) -> str:
    ending = " …" if len(path) > _STATES else ", and round again" if path[-1] in path[:-1] else ""
    return " ".join(map(world.state_name, path[:_STATES])) + ending


def _explanation(explanation: Explanation) -> LazyRenderable:
    return LazyRenderable(lambda _, palette: indented(styled(explanation, palette)))
