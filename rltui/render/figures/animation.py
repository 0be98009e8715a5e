"""A run over time, as an animated GIF or a strip of frames."""

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rltui.api.results import RunResult
from rltui.errors import RltuiError
from rltui.files import expanded, replacing
from rltui.files.outputs import FIGURE, FIGURE_MARK, check_outputs
from rltui.render.figures.agent import agent_place
from rltui.render.figures.captions import add_caption, add_note, result_caption
from rltui.render.figures.fonts import fit_fonts
from rltui.render.figures.saving import SUFFIXES, figure_file, styled_figure
from rltui.render.figures.state_maps import draw_state_maps, value_range
from rltui.run.run import Run
from rltui.settings.setting import Setting
from rltui.views.plane import frame_of
from rltui.views.scale import Range
from rltui.views.state_map import Marks, StateMap
from rltui.worlds.world import World

if TYPE_CHECKING:
    from PIL.Image import Image

FRAMES = Setting("frames", 24, "How many frames.", 2, 200)
STRIP_FRAMES = 6
FRAME_MS = 400
LAST_FRAME_MS = 2500


def check_animation(path: Path, frames: object = None) -> int:
    """The number of frames. It refuses a bad name or number before any long work."""
    kind = path.suffix.lower()
    if kind not in (".gif", *SUFFIXES):
        raise RltuiError(f"cannot write frames to {path}: end its name in .gif, or {', '.join(SUFFIXES)}")
    usual = FRAMES.default if kind == ".gif" else STRIP_FRAMES
    return int(FRAMES.parse(usual if frames is None else frames))


def check_replayable(world: World) -> None:
    """Refuse, before any long work, a world whose runs cannot be replayed for their frames."""
    if not world.repeats:
        raise RltuiError(f"an animation replays the run, and {world.name} does not repeat from a seed")


def save_animation(
    result: RunResult, path: str | Path, frames: int | None = None, force: bool = False
) -> None:
    """The values and arrows as they formed: a .gif, or the frames side by side as .png, .svg or .pdf."""
    path = expanded(path)
    count = check_animation(path, frames)
    check_outputs((path, FIGURE), force=force)
    if not isinstance(result, RunResult):
        raise RltuiError(f"an animation is of what train or trace returns, not of a {type(result).__name__}")
    shown = replay_frames(result.run, result.steps, result.episodes, count)
    title = f"{result.world.name}: {result.run.engine.algorithm_spec.title}"
    caption = result_caption(result)
    if any(frame.marks.agent >= 0 for frame in shown):
        caption += " Red marks the agent."
    if path.suffix.lower() == ".gif":
        _write_gif(path, title, caption, shown)
    else:
        with figure_file(path, title, caption) as figure:
            draw_state_maps(figure, shown)


def frame_positions(first: int, last: int, count: int) -> list[int]:
    """Up to `count` round numbers from `first` to `last`. They are closer at first, when more changes."""
    if last - first < count:
        return list(range(first, last + 1))
    gaps = np.geomspace(max(1, (last - first) / 1000), last - first, count - 1)
    positions = [first]
    for gap in gaps[:-1]:
        positions.append(max(int(round(first + gap, 1 - int(math.log10(gap)))), positions[-1] + 1))
    return [*(position for position in positions if position < last), last]


def replay_frames(run: Run, steps: int, episodes: int, count: int) -> list[StateMap]:
    """Frames up to `steps`: a planner's at the ends of its sweeps. The run is left where it was."""
    engine = run.engine
    start = run.timeline.first
    now = engine.steps
    by_sweep = engine.algorithm_spec.plans and episodes > start.episodes
    frames = []
    first, last = (start.episodes, episodes) if by_sweep else (start.steps, steps)
    latest = frame_of(engine)
    try:
        for position in frame_positions(first, last, count):
            (run.seek_episode if by_sweep else run.seek)(position)
            label = f"{'Sweep' if by_sweep else 'Step'} {position:,}"
            state_map = frame_of(engine, label, latest).state_map()
            frames.append(replace(state_map, marks=Marks(agent=agent_place(engine, state_map.layout))))
    finally:
        run.seek(now)
    return frames


def _write_gif(path: Path, title: str, caption: str, frames: list[StateMap]) -> None:
    from PIL import Image

    extent = value_range(frames)
    images = [_image(title, caption, frame, extent) for frame in frames]
    # One palette for all, so that a value keeps its colour from frame to frame.
    samples = np.vstack([np.asarray(image)[::3, ::3] for image in images])
    palette = Image.fromarray(samples).quantize(method=Image.Quantize.MAXCOVERAGE)
    first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
    durations = [FRAME_MS] * len(rest) + [LAST_FRAME_MS]
    with replacing(path) as stream:
        first.save(
            stream, "GIF", save_all=True, append_images=rest, duration=durations, loop=0, comment=FIGURE_MARK
        )


def _image(title: str, caption: str, frame: StateMap, extent: Range) -> "Image":
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    with styled_figure(title) as figure:
        draw_state_maps(figure, [frame], extent)
        if not figure.get_supxlabel():  # Or the picture would jump when a note comes or goes.
            add_note(figure, " ")
        add_caption(figure, caption)
        fit_fonts(figure)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()  # type: ignore[no-untyped-call]
        return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")  # type: ignore[no-untyped-call]
