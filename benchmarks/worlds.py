"""How long worlds take to read, to become an MDP, to edit and to save. Prints a Markdown table."""

import argparse
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from rltui.formats.generating import generate
from rltui.formats.saving import export_world, save
from rltui.worlds.grid.board import rows_text
from rltui.worlds.grid.editing import paint
from rltui.worlds.opening import bundled_path, open_world


def milliseconds(work, prepare=tuple, repeats=3):
    """The median CPU time, after one call to warm up."""
    times = []
    for _ in range(repeats + 1):
        arguments = prepare()
        began = time.process_time()
        work(*arguments)
        times.append(time.process_time() - began)
    return f"{1000 * statistics.median(times[1:]):,.1f}"


def row(label, path):
    opened = open_world(path, named_by_user=True)
    cells = [
        label,
        f"{len(opened.world.mdp().reward):,}",
        milliseconds(partial(open_world, path, named_by_user=True)),
        milliseconds(lambda world: world.mdp(), lambda: [open_world(path, named_by_user=True).world]),
    ]
    if path.suffix == ".toml":
        edit = partial(paint, opened.world, [(0, 1)], "C")
        cells += [milliseconds(edit), milliseconds(partial(save, edit(), path.with_stem("saved"), opened))]
    print("|", " | ".join([*cells, "", ""][:6]), "|", flush=True)


def gymnasium_row(size):
    """Gymnasium builds the table of the same lake."""
    from gymnasium.envs.toy_text import FrozenLakeEnv

    rows = rows_text(generate("lake", size, size).cells).replace(".", "F").split()
    print(f"| lake {size}x{size}, Gymnasium | | | {milliseconds(partial(FrozenLakeEnv, desc=rows))} | | |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, help="a folder with problems.py, whose mazes are timed too")
    peers = parser.parse_args().peers
    print("| World | Outcomes | Read, ms | Build the MDP, ms | Paint a cell, ms | Save, ms |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        layout, table = Path(folder, "world.toml"), Path(folder, "world.csv")
        for size in (8, 100, 1000):
            export_world(generate("lake", size, size), layout)
            row(f"lake {size}x{size}", layout)
            if size <= 100:
                gymnasium_row(size)
        export_world(generate("lake", 100, 100), table)
        row("lake 100x100, as CSV", table)
        for name in ("gambler", "random-walk-1000", "car-rental"):
            row(f"{name}, in Python", bundled_path(name))
        if peers:
            sys.path.insert(0, str(peers))
            from problems import maze, maze_layout

            for size in (316, 1000):
                layout.write_text(maze_layout(maze(size)))
                row(f"slippery maze {size}x{size}", layout)


if __name__ == "__main__":
    main()
