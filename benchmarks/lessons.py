"""The textbook's results: python benchmarks/lessons.py [--all FOLDER] [--gallery FILE.png]

By default it times nine of them on one core, without start-up and compiling, beside the seconds that
ShangtongZhang/reinforcement-learning-an-introduction took for the same numbers of runs.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

from rltui.lessons.reading import bundled_lessons
from rltui.lessons.results import run_lesson
from rltui.render.figures.charts import draw_chart
from rltui.render.figures.maps import draw_key, draw_map
from rltui.render.figures.saving import save_panels, styled_figure
from rltui.views.chart import Chart

# That code's runs, and its CPU seconds.
REFERENCE = {
    "fig-2.2": (2000, 105),
    "fig-4.2": (None, 29),
    "fig-5.3": (100, 13),
    "fig-7.2": (100, 184),
    "fig-8.2": (10, 33),
    "fig-10.2": (10, 253),
    "fig-10.5": (None, 87),
    "fig-12.8": (50, 64),
    "fig-13.2": (100, 97),
}
# A lesson, and which of its panels.
GALLERY = {"fig-2.2": 1, "fig-4.2": 4, "fig-7.2": 0, "fig-10.1": 4, "fig-11.2": 0, "fig-5.1": 2}
LESSONS = {name: lesson for name, lesson in bundled_lessons().items() if lesson.source}


def time_nine():
    print("| Lesson | Runs | That code | rltui | Ratio |\n|---|--:|--:|--:|--:|")
    total = 0
    for name, (runs, theirs) in REFERENCE.items():
        run_lesson(LESSONS[name], runs=1, jobs=1)  # Compiles.
        began = time.process_time()
        run_lesson(LESSONS[name], runs, jobs=1)
        total += (ours := time.process_time() - began)
        print(f"| `{name}` | {runs or 1:,} | {theirs} s | {ours:.2f} s | {theirs / ours:.0f}x |", flush=True)
    theirs = sum(seconds for _, seconds in REFERENCE.values())
    print(f"| All nine | | {theirs} s | {total:.2f} s | {theirs / total:.0f}x |")


def time_all(folder, jobs):
    """With their figures saved. The first time, this includes compiling."""
    folder.mkdir(exist_ok=True)
    first, first_cpu = time.perf_counter(), time.process_time()
    for name, lesson in LESSONS.items():
        began = time.process_time()
        found = run_lesson(lesson, jobs=jobs)
        save_panels(folder / f"{name}.png", lesson.heading, found.figure(), found.caption)
        print(f"{name:<10}{time.process_time() - began:6.1f} s of this process's CPU", flush=True)
    wall, cpu = time.perf_counter() - first, time.process_time() - first_cpu
    print(f"{len(LESSONS)} lessons in {wall:.0f} s; {cpu:.0f} s of this process's CPU")


def draw_gallery(path):
    with styled_figure("") as figure:
        figure.set_size_inches(12, 6)
        figure.set_layout_engine("constrained")
        for axes, (name, place) in zip(figure.subplots(2, 3).flat, GALLERY.items(), strict=True):
            panel = run_lesson(LESSONS[name], jobs=1).figure()[place]
            if isinstance(panel, Chart):
                draw_chart(axes, replace(panel, legend=None, star=None))
            else:
                draw_map(axes, panel)
                draw_key([axes], panel)
            axes.set_title(f"{name}: {LESSONS[name].title}")
        figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--all", type=Path, metavar="FOLDER", help="time all 44, and save their figures there"
    )
    parser.add_argument("--jobs", type=int, default=2, help="cores for --all")
    parser.add_argument("--gallery", type=Path, metavar="FILE", help="draw the README's gallery")
    given = parser.parse_args()
    if given.gallery:
        draw_gallery(given.gallery)
    elif given.all:
        time_all(given.all, given.jobs)
    else:
        time_nine()


if __name__ == "__main__":
    main()
