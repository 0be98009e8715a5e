"""Finding lessons and reading their files. A file is data: nothing that it names is run as code."""

import math
import os
import re
import tomllib
from collections.abc import Mapping
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any

from rltui.algorithms.catalogue import find_algorithm
from rltui.api.sources import READING
from rltui.errors import RltuiError, prefixed, suggest
from rltui.evaluation.measures import MEASURES
from rltui.experiments.choices import split_choice
from rltui.experiments.spec import SIZES
from rltui.files import expanded, read_text
from rltui.lessons.figures import RUN_PANELS
from rltui.lessons.lesson import ComparedEntry, Lesson, Page, PanelSpec
from rltui.lessons.questions import CHART_ANSWERS, LETTERS, NAMED_ANSWERS, RUN_ANSWERS, LessonQuestion
from rltui.settings.parse import known_name, parsed_settings, sweep_values
from rltui.settings.setting import Setting, whole_number
from rltui.settings.terminal import SMOOTH, SPEED
from rltui.worlds.checks import check_keys, one_line

FOLDER = Path(__file__).parent
MAX_BYTES = 2**20
MAX_PAGES = 200
MAX_PANELS = 12

_VIEW = Setting("view", "values", "", choices=("values", "q", "exact", "error", "visits", "table"))
_KINDS: dict[type, str] = {
    str: "text",
    dict: "a table",
    list: "a list",
    bool: "true or false",
    int: "a whole number",
}
_KINDS[Real] = "a number"


def _keys(kind: type, names: str) -> dict[str, type]:
    return dict.fromkeys(names.split(), kind)


# The keys of each table of a lesson, and the kinds of their values.
_LESSON = _keys(str, "title about group source world") | {"settings": dict, "names": dict, "page": list}
_PAGE = _keys(str, "title text world algo view") | _keys(dict, "settings compare stop question")
_PAGE |= {"panel": list, "speed": object}
_COMPARE = {"algos": list, "sweep": dict, "measure": str} | dict.fromkeys(SIZES, object)
_LINE = {"algo": str, "label": str, "settings": dict, "sweep": dict, "worlds": list}
_STOP = {"steps": int, "episodes": int, "until": str}
_QUESTION = _keys(str, "text explanation answer right") | {"choices": list}
_RUN_QUESTION = _QUESTION | _keys(str, "state action") | {"ahead": object, "tolerance": Real}
_CHART_QUESTION = _QUESTION | {"chart": int, "line": str, "between": list}
_LOOKS = (
    _keys(bool, "x_log y_log percent legend") | _keys(str, "x_label y_label") | _keys(list, "x_range y_range")
)
_PANEL = _keys(str, "show title label") | _keys(bool, "exact greedy changes lines negate expected")
_PANEL |= {"episodes": list, "steps": list, "levels": dict, "x_times": Real, "smooth": int}


@cache
def bundled_lessons() -> dict[str, Lesson]:
    """The short course, and then the textbook's results."""
    return read_folder(FOLDER) | read_folder(FOLDER / "textbook")


def find_lessons(source: str) -> tuple[dict[str, Lesson], str]:
    """The lessons that go with a name, a file or a folder, and the one that it names; "" for a folder."""
    path = expanded(source)
    if source.lower() in bundled_lessons():
        return bundled_lessons(), source.lower()
    if not os.path.lexists(path) and path.name == source and path.suffix.lower() != ".toml":
        hint = suggest(source.lower(), bundled_lessons(), "`rltui lesson` lists the lessons")
        number = "-" + re.sub("[^0-9.]", "", source)
        if numbered := [name for name in bundled_lessons() if name.endswith(number)]:
            hint = f"did you mean {' or '.join(numbered)}?"
        raise RltuiError(f"no lesson, file or folder is named {source!r:.60}; {hint}")
    if path.is_dir():
        return read_folder(path), ""
    lesson = read_lesson(path)
    return {lesson.name: lesson}, lesson.name


def read_folder(folder: Path) -> dict[str, Lesson]:
    """In the order of the numbers in their names. Layouts among them are passed over."""

    def order(path: Path) -> tuple[list[int], str]:
        return [int(digits) for digits in re.findall("[0-9]+", path.stem)], path.stem

    paths = sorted((path for path in folder.glob("[!.]*") if path.suffix.lower() == ".toml"), key=order)
    lessons: dict[str, Lesson] = {}
    for path in paths:
        if (data := _load(path)).keys() & {"page", "title"}:
            lesson = _lesson(path, data)
            if lessons.setdefault(lesson.name, lesson) is not lesson:
                raise RltuiError(f"{path}: another lesson there is also named {lesson.name}; rename one")
    if not lessons:
        raise RltuiError(f"{folder} holds no lesson; a lesson is a .toml file with a title and a [[page]]")
    return lessons


def read_lesson(path: Path) -> Lesson:
    return _lesson(path, _load(path))


def _load(path: Path) -> dict[str, Any]:
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise RltuiError(f"{path}: larger than a lesson's limit of {MAX_BYTES >> 20} MB")
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise RltuiError(f"{path}: not a lesson's TOML: {error}") from None


def _table(data: object, kinds: Mapping[str, Any], *needed: str) -> dict[str, Any]:
    """A table whose keys are known, and whose values are of their kinds. Text comes back as one line."""
    if not isinstance(data, dict):
        raise RltuiError(f"expected a table, not {data!r:.40}")
    table = {key.replace("-", "_"): value for key, value in data.items()}
    check_keys(table, kinds, "key")
    for key in needed:
        if key not in table:
            raise RltuiError(f"it needs {key}")
    for key, value in table.items():
        if not isinstance(value, kinds[key]):
            raise RltuiError(f"{key} must be {_KINDS[kinds[key]]}, not {value!r:.40}")
    return {key: one_line(value) if isinstance(value, str) else value for key, value in table.items()}


def _lesson(path: Path, data: dict[str, Any]) -> Lesson:
    with prefixed(path):
        lesson = _table(data, _LESSON, "title", "page")
        if not 0 < len(lesson["page"]) <= MAX_PAGES:
            raise RltuiError(f"a lesson has from 1 to {MAX_PAGES} pages")
        pages: list[Page] = []
        for number, entries in enumerate(lesson["page"], 1):
            with prefixed(f"page {number}"):
                pages.append(_page(entries, lesson, path.parent, pages))
    names = {old: one_line(str(new)) for old, new in lesson.get("names", {}).items()}
    name = one_line(re.sub(r"^[0-9]+-(?=.)", "", path.stem))
    about, group, source = (lesson.get(key, "") for key in ("about", "group", "source"))
    return Lesson(name, lesson["title"], about, tuple(pages), group, source, names)


def _page(data: object, lesson: dict[str, Any], folder: Path, before: list[Page]) -> Page:
    page = _table(data, _PAGE, "title", "text")
    compares = _compares(page, before)
    if compares and "stop" in page:
        raise RltuiError("stop needs a run, not a comparison")
    if not (world := page.pop("world", lesson.get("world"))):
        raise RltuiError("it needs a world, here or at the top of the lesson")
    page["settings"] = _settings(lesson.get("settings", {})) | _settings(page.get("settings", {}))
    if "algo" in page:
        page["algo"], own = _algo(page["algo"])
        page["settings"] |= own
    if "view" in page:
        page["view"] = _VIEW.parse(page["view"])
    if "speed" in page:
        page["speed"] = SPEED.parse(page["speed"])
    if "compare" in page:
        with prefixed("compare"):
            page["compare"] = compare = _table(page["compare"], _COMPARE, "algos")
            page["lines"] = tuple(map(_line, compare.pop("algos")))
            compare["sweep"] = dict(map(_sweep, compare.get("sweep", {}).items()))
            if not page["lines"]:
                raise RltuiError("algos is empty")
    with prefixed("stop"):
        page["stop"] = _table(page.get("stop", {}), _STOP)
    if "question" in page:
        with prefixed("question"):
            page["question"] = (
                _chart_question(page["question"]) if compares else _run_question(page["question"])
            )
    with prefixed("panel"):
        shows = [*MEASURES, "policies"] if "compare" in page else list(RUN_PANELS)
        panels = tuple(_panel(entries, shows) for entries in page.pop("panel", ()))
    return Page(**page, world=world, folder=folder, panels=panels)


def _compares(page: dict[str, Any], before: list[Page]) -> bool:
    """Whether a page is about a comparison. It starts a run or a comparison, or goes on with the last."""
    if "algo" in page and "compare" in page:
        raise RltuiError("give it algo or compare, not both")
    if "algo" in page or "compare" in page:
        return "compare" in page
    setup = next((one for one in reversed(before) if one.algo or one.lines), None)
    if setup is None:
        raise RltuiError("give it algo or compare")
    for key in ("world", "settings", "panel"):
        if key in page:
            raise RltuiError(f"{key} needs algo or compare on the same page")
    return bool(setup.lines)


def _settings(given: Mapping[str, Any]) -> dict[str, Any]:
    given = {name.replace("-", "_"): value for name, value in given.items()}
    reading = {name: value for name, value in given.items() if name in READING}
    _table(reading, {"format": str, "tiles": dict, "start": str, "goal": str, "axis_order": str})
    if "tiles" in reading:
        reading["tiles"] = {symbol: str(role) for symbol, role in reading["tiles"].items()}
    return reading | parsed_settings({name: value for name, value in given.items() if name not in READING})


def _algo(text: str) -> tuple[str, dict[str, Any]]:
    name, own = split_choice(text)
    if name.strip().lower().endswith(".py"):
        raise RltuiError(f"{name} is code, and a lesson runs none; name an algorithm from `rltui list`")
    return find_algorithm(name).name, own


def _sweep(entry: tuple[str, object]) -> tuple[str, tuple[Any, ...]]:
    name = known_name(entry[0])
    values = entry[1]
    return name, sweep_values(name, values if isinstance(values, list) else str(values))


def _line(data: object) -> ComparedEntry:
    line = _table({"algo": data} if isinstance(data, str) else data, _LINE, "algo")
    algo, own = _algo(line["algo"])
    sweeps = list(map(_sweep, line.get("sweep", {}).items()))
    if len(sweeps) + ("worlds" in line) > 1:
        raise RltuiError("an algorithm's own line follows one setting, or a list of worlds")
    if not all(values and all(isinstance(value, Real) for value in values) for _, values in sweeps):
        raise RltuiError("an algorithm's own sweep is a list of numbers")
    own |= parsed_settings(line.get("settings", {}))
    worlds = tuple(map(str, line.get("worlds", ())))
    return ComparedEntry(algo, own, line.get("label", ""), next(iter(sweeps), None), worlds)


def _run_question(data: object) -> LessonQuestion:
    question = _table(data, _RUN_QUESTION, "text")
    ahead = question.get("ahead", 0)
    if isinstance(ahead, dict):
        with prefixed("ahead"):
            question["ahead"] = _table(ahead, _STOP)
    else:
        steps = whole_number("ahead", ahead, high=10**6)
        question["ahead"] = {"steps": steps} if steps else {}
    Setting("tolerance", 0.0, "", low=0).parse(question.get("tolerance", 0))
    return _question(question, list(RUN_ANSWERS))


def _chart_question(data: object) -> LessonQuestion:
    question = _table(data, _CHART_QUESTION, "text", "choices")
    Setting("chart", 1, "", low=1).parse(question.get("chart", 1))
    if question.get("answer") == "height" and "line" not in question:
        raise RltuiError("a question about height needs a line")
    if "between" in question:
        ends = tuple(map(Setting("between", 0.0, "").parse, question["between"]))
        if len(ends) != 2 or ends[0] > ends[1]:
            raise RltuiError("between is two numbers, the lower first")
        question["between"] = ends
    return _question(question, list(CHART_ANSWERS))


def _question(fields: dict[str, Any], answers: list[str]) -> LessonQuestion:
    if ("answer" in fields) == ("right" in fields):
        raise RltuiError("it needs answer, or else choices and right")
    answer = fields.get("answer")
    if answer is not None and answer not in answers:
        raise RltuiError(f"answer cannot be {answer!r:.40}; {suggest(answer, answers)}")
    if "choices" in fields:
        fields["choices"] = _choices(fields["choices"], are_names=answer is None or answer in NAMED_ANSWERS)
    question = LessonQuestion(**fields)
    if answer is None and question.right not in question.lettered:
        raise RltuiError('right is the letter of one of the choices, such as "a" for the first')
    return question


def _choices(given: list[Any], are_names: bool) -> tuple[Any, ...]:
    if are_names:
        choices = tuple(one_line(str(choice)) for choice in given)
    else:
        choices = tuple(map(Setting("each_choice", 0.0, "").parse, given))
    if not 2 <= len(set(choices)) == len(choices) <= len(LETTERS):
        raise RltuiError(f"give from 2 to {len(LETTERS)} different choices")
    return choices


def _panel(data: object, shows: list[str]) -> PanelSpec:
    panel = _table(data, _PANEL | _LOOKS, "show")
    if panel["show"] not in shows:
        raise RltuiError(f"this page cannot show {panel['show']!r:.40}; {suggest(panel['show'], shows)}")
    looks = {key: panel.pop(key) for key in _LOOKS if key in panel}
    for key in looks.keys() & {"x_range", "y_range"}:
        ends = tuple(map(Setting(key, 0.0, "").parse, looks[key]))
        if len(ends) != 2 or ends[0] >= ends[1] or (looks.get(f"{key[0]}_log") and ends[0] <= 0):
            raise RltuiError(f"{key} is two numbers, the lower first, and above 0 on a logarithmic axis")
        looks[key] = ends
    if "smooth" in panel:
        looks["smooth"] = SMOOTH.parse(panel.pop("smooth"))
    if "legend" in looks:
        looks["legend"] = "" if looks["legend"] else None
    for key in panel.keys() & {"episodes", "steps"}:
        panel[key] = tuple(sorted({whole_number(key, count) for count in panel[key]}))
    if len(panel.get("episodes", ()) + panel.get("steps", ())) > MAX_PANELS:
        raise RltuiError(f"list at most {MAX_PANELS} episodes and steps")
    panel["levels"] = {
        name: Setting("level", 0.0, "").parse(at) for name, at in panel.get("levels", {}).items()
    }
    _check_levels(panel["levels"], looks)
    return PanelSpec(**panel, looks=looks)


def _check_levels(levels: Mapping[str, float], looks: Mapping[str, Any]) -> None:
    """Refuse a level that would be in the legend but not on the chart."""
    low, high = looks.get("y_range", (-math.inf, math.inf))
    for name, level in levels.items():
        if not low <= level <= high:
            raise RltuiError(f"the level {name!r:.40} is outside y_range; widen that")
        if looks.get("y_log") and level <= 0:
            raise RltuiError(f"the level {name!r:.40} must be above 0 on a logarithmic axis")
