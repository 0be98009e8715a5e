"""Making a Gymnasium environment from `gym:ID`, `gym:MODULE:ID` or `FILE.py:CLASS`, with any keywords."""

import ast
import re
import sys
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator

from rltui.errors import suggest
from rltui.files import expanded, read_text
from rltui.formats.environment_file import (
    FileSource,
    definitions_of,
    environments_in,
    file_source,
    final_environments,
)
from rltui.worlds.checks import LayoutError
from rltui.worlds.gym.instance import cause_of
from rltui.worlds.gym.old_api import gym_as_gymnasium, with_new_api
from rltui.worlds.names import listing
from rltui.worlds.python_code import (
    CodeNotNamed,
    PythonCode,
    import_user_module,
    importing_from,
    register_namespace,
)

_MODULE = "rltui_user_environment"


def make_environment(source: str) -> gymnasium.Env[Any, Any]:
    """A new environment, as `gymnasium.make` gives it. Its code runs, so the user must have named it."""
    return make(source.removeprefix("gym:"), named_by_user=True)


def environment_classes(path: str | Path) -> list[str]:
    """The names of the environments that a Python file defines. The file is not run."""
    return [node.name for node in environments_in(_code_in(path).tree())]


def parse_source(source: str) -> tuple[str, dict[str, Any]]:
    """The id and the keywords in `ID,name=value,...`. A value is a Python literal, or else text."""
    name, *entries = (part.strip() for part in re.split(r",(?=\s*\w+\s*=)", source))
    file = file_source(name)
    if file.keywords if file else "," in name or "=" in name:
        raise LayoutError("write keywords after the id, like gym:Blackjack-v1,sab=True")
    keywords = {}
    for key, _, text in (map(str.strip, entry.partition("=")) for entry in entries):
        if key in keywords:
            raise LayoutError(f"the keyword {key} is given twice; keep one")
        try:
            keywords[key] = ast.literal_eval(text.title() if text.lower() in ("true", "false") else text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            keywords[key] = text
    return name, keywords


def with_class(source: str) -> str:
    """A file's source with the name of its one environment, if that was left out. Any other is unchanged."""
    file = file_source(source)
    if not file or file.name:
        return source
    names = final_environments(_code_in(file.path).tree())
    if not names:
        raise LayoutError("it defines no subclass of gymnasium.Env")
    if len(names) > 1:
        example = file._replace(name=names[0])
        defined = listing(tuple(environment_classes(file.path)))
        raise LayoutError(f"it defines {defined}; name one, as in {example}")
    return str(file._replace(name=names[0]))


def make(source: str, *, named_by_user: bool = False) -> gymnasium.Env[Any, Any]:
    """A new environment. `source` has no `gym:` before it."""
    if file_source(source) and not named_by_user:
        raise CodeNotNamed(source)
    name, keywords = parse_source(with_class(source))
    if keywords.pop("render_mode", "ansi") not in ("ansi", "rgb_array"):
        raise LayoutError("rltui draws in the terminal; leave out render_mode")
    # Standard output is kept for results.
    with warnings.catch_warnings(action="ignore"), redirect_stdout(sys.stderr):
        if file := file_source(name):
            return _from_file(file, keywords)
        module, _, name = name.rpartition(":")
        if module:
            with gym_as_gymnasium():
                import_user_module(module, named_by_user=named_by_user)
        if "/" in name and name not in gymnasium.registry:
            register_namespace(name, named_by_user=named_by_user)
        if keywords and not named_by_user and not _is_gymnasiums_own(name):
            raise CodeNotNamed(f"gym:{source}")  # Keywords could make someone else's environment do anything.
        return _from_id(name, keywords)


def _from_id(name: str, keywords: dict[str, Any]) -> gymnasium.Env[Any, Any]:
    try:
        spec = gymnasium.registry.get(name)
        if spec is None or _is_gymnasiums_own(name):
            return gymnasium.make(name, disable_env_checker=True, **keywords)
        with gym_as_gymnasium():
            return _made(spec, _creator_of(spec), keywords)
    except gymnasium.error.Error as error:
        raise LayoutError(str(error)) from None
    except (Exception, SystemExit) as error:
        raise LayoutError(_why_not_made(name, keywords, error)) from None


def _from_file(file: FileSource, keywords: dict[str, Any]) -> gymnasium.Env[Any, Any]:
    code = _code_in(file.path, named_by_user=True)
    path = expanded(file.path).absolute()
    packages = _packages_around(path)
    with importing_from(path.parents[len(packages)]), importing_from(path.parent), gym_as_gymnasium():
        tree = definitions_of(code.tree(), file.name)
        defined = code.run(_MODULE, tree, __file__=str(path), __package__=".".join(packages))
        spec = _spec_for(file.name, path.stem, defined)
        creator = defined.get(_entry_name(spec))
        if not callable(creator):
            names = [node.name for node in environments_in(tree)]
            hint = suggest(file.name, names, f"it defines {listing(tuple(names)) or 'none'}")
            raise LayoutError(f"it has no environment named {file.name:.60}; {hint}")
        try:
            return _made(spec, creator, keywords)
        except (Exception, SystemExit) as error:
            line = code.line_in(error) or code.line_of(file.name)
            raise code.error(_why_not_made(file.name, keywords, error), line) from None


def _code_in(path: str | Path, *, named_by_user: bool = False) -> PythonCode:
    return PythonCode(str(path), read_text(expanded(path)), named_by_user=named_by_user)


def _packages_around(path: Path) -> list[str]:
    """The names of the packages that hold a file, from the outermost in."""
    if path.parent.name and (path.parent / "__init__.py").is_file():
        return [*_packages_around(path.parent), path.parent.name]
    return []


def _spec_for(name: str, module: str, defined: dict[str, Any]) -> EnvSpec:
    """What is registered for an id or a class of the file, with its time limit; or else a plain spec."""

    def is_in_file(spec: EnvSpec) -> bool:
        if isinstance(spec.entry_point, str):
            return spec.entry_point.partition(":")[0].rpartition(".")[2] in (module, "__main__", _MODULE)
        return defined.get(_entry_name(spec)) is spec.entry_point

    named = (spec for spec in gymnasium.registry.values() if name in (spec.id, _entry_name(spec)))
    matches = list(filter(is_in_file, named))
    return matches[0] if len(matches) == 1 else EnvSpec(name, entry_point=name)


def _entry_name(spec: EnvSpec) -> str:
    entry = spec.entry_point
    return entry.rpartition(":")[2] if isinstance(entry, str) else getattr(entry, "__name__", "")


def _creator_of(spec: EnvSpec) -> Any:
    return load_env_creator(spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point


def _made(spec: EnvSpec, creator: Callable[..., Any], keywords: dict[str, Any]) -> gymnasium.Env[Any, Any]:
    """`gymnasium.make`, with any old API adapted inside the wrappers that it adds."""

    def create(**given: Any) -> Any:
        return with_new_api(creator(**given))

    env = gymnasium.make(replace(spec, entry_point=create, disable_env_checker=True), **keywords)
    assert env.unwrapped.spec
    env.unwrapped.spec.entry_point = spec.entry_point  # A closure could not be pickled.
    return env


def _is_gymnasiums_own(name: str) -> bool:
    known = gymnasium.registry.get(name)
    return known is not None and str(known.entry_point).startswith("gymnasium.")


def _why_not_made(name: str, keywords: dict[str, Any], error: BaseException) -> str:
    for key, value in keywords.items():
        if isinstance(error, KeyError) and error.args == (value,):
            return f"{name} knows no {key} {value!r:.40}"
    cause = cause_of(error).partition(" was raised from the environment creator")[0]
    cure = "; give it after a comma, as NAME=VALUE" if "required positional argument" in cause else ""
    return f"{name} could not be made: {cause:.300}{cure}"
