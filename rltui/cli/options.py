"""What the commands' options share. A command hands them on, as they come, to `rltui.api`."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import reduce
from typing import Any, TypeVar

import click

from rltui.errors import RltuiError
from rltui.files import expanded
from rltui.settings.algorithms import SETTINGS
from rltui.settings.rules import RULES
from rltui.settings.setting import Setting
from rltui.settings.terminal import SMOOTH

F = TypeVar("F", bound=Callable[..., Any])
_READING = "Reading the world"
_RULES = "The world's rules"
_SETTINGS = "The algorithm's settings"
# What `rltui --help` has in place of these sections, so that it stays short.
_ELSEWHERE = {
    _READING: ("--format, --tile, ...", "How to read a file: see `rltui show --help`."),
    _RULES: ("--gamma, --slip, ...", "The world's rules: see `rltui list rules`."),
    _SETTINGS: ("--alpha, --epsilon, ...", "Settings: see `rltui list ALGORITHM`."),
}
# What other programs call our options. They are suggested, not accepted.
_OTHER_NAMES = {
    "--lr": "--alpha",
    "--learning-rate": "--alpha",
    "--discount": "--gamma",
    "--discount-factor": "--gamma",
    "--eps": "--epsilon",
    "--timesteps": "--steps",
}
_METAVARS = {
    "policy": "POLICY",
    "behaviour": "POLICY",
    "offline": "FILE",
    "initial_table": "FILE",
    "initial_weights": "X,X",
}


class _Option(click.Option):
    def __init__(self, *args: Any, section: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.section = section


class _SettingOption(_Option):
    """The option of an algorithm's setting. Its default is looked up only when the help is shown."""

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        from rltui.algorithms.defaults import default_sentence

        record = super().get_help_record(ctx)
        return record and (record[0], f"{record[1]} {default_sentence(str(self.name))}".strip())


class CliCommand(click.Command):
    """A command with advice in its errors, and its help in sections. That of `rltui` lists the commands."""

    allow_extra_args = True  # `parse_args` refuses them.
    sections_elsewhere = False  # Its help leaves out the settings and the options of worlds.

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        see_help = f"see `{ctx.command_path} --help`"
        try:
            given = self.make_parser(ctx).parse_args(list(args))[2]
            extra = super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            known = [name for option in self.get_params(ctx) for name in option.opts + option.secondary_opts]
            close = get_close_matches(_OTHER_NAMES.get(error.option_name, error.option_name), known, 1, 0.75)
            hint = f"did you mean {close[0]}?" if close else see_help
            raise RltuiError(f"there is no option {error.option_name:.40}; {hint}") from None
        except click.MissingParameter as error:
            assert error.param
            name = error.param.make_metavar(ctx)
            hint = "`rltui list` shows the worlds" if name == "WORLD" else see_help
            raise RltuiError(f"{name} is missing; {hint}") from None
        if extra:
            takes_algo = any("--algo" in option.opts for option in self.params)
            hint = f"to name an algorithm, write --algo before it, or {see_help}" if takes_algo else see_help
            raise RltuiError(f"unexpected argument {extra[0]!r:.40}; {hint}")
        # click keeps the last of a repeated option, and would ignore the others without a word.
        for option in self.params:
            single = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
            if single and given.count(option) > 1:
                raise RltuiError(f"{option.opts[-1]} is given twice; keep one")
        return []

    def format_usage(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        super().format_usage(ctx, formatter)
        if ctx.obj:
            formatter.write_usage(ctx.command_path, "COMMAND [OPTIONS] ...", prefix="   or: ")

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Commands": ctx.obj() if ctx.obj else [], "Options": []}
        for option in self.get_params(ctx):
            section = getattr(option, "section", "Options")
            if (ctx.obj or self.sections_elsewhere) and section in _ELSEWHERE:
                continue
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                sections.setdefault(section, []).append(record)
        if ctx.obj:
            sections["Options"].append(("--version", "Show the version and exit."))
            sections["More options"] = list(_ELSEWHERE.values())
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records, col_max=24)


def command(function: Callable[..., None]) -> click.Command:
    return click.command(cls=CliCommand)(function)


def _all(options: Iterable[Callable[[F], F]], function: F) -> F:
    return reduce(lambda decorated, option: option(decorated), reversed(list(options)), function)


def _flag(setting: Setting, section: str) -> Callable[[F], F]:
    """A setting's option. It is None unless given, so that defaults stay with the algorithm and the world."""
    names = f"--{setting.label}"
    text = setting.help_with_choices
    if isinstance(setting.default, bool):
        names = f"{names}/--no-{setting.label}"
        metavar = None
    else:
        metavar = {int: "N", float: "X", tuple: "N,N"}.get(type(setting.default), "NAME")
        metavar = _METAVARS.get(setting.name, metavar)
    kind = _Option if setting.name in RULES else _SettingOption
    return click.option(
        names, setting.name, cls=kind, section=section, default=None, metavar=metavar, help=text
    )


def _roles(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str] | None:
    roles = {}
    for text in given:
        symbol, _sign, role = text.rpartition("=")
        if not symbol:
            raise RltuiError(f"--tile takes SYMBOL=ROLE, such as '*=hole', not {text!r:.40}")
        roles[symbol] = role
    return roles or None


def world_options(function: F) -> F:
    """How to read the world (`format`, `tiles`, `start`, `goal`), and each of its rules."""

    def reading(*names: str, **details: Any) -> Callable[[F], F]:
        return click.option(*names, cls=_Option, section=_READING, **details)

    formats = "this format, such as toml, table, log or map. Default: chosen by its content"
    roles = "floor, wall, start, goal, hole or cliff"
    options = [
        reading("--format", metavar="NAME", help=f"Read the file in {formats}."),
        reading(
            "--tile",
            "tiles",
            metavar="SYMBOL=ROLE",
            multiple=True,
            callback=_roles,
            help=f"Read a symbol of the map as {roles}.",
        ),
        reading(
            "--start", metavar="ROW,COLUMN", help="The start cell or, in a table, the start state's name."
        ),
        reading("--goal", metavar="ROW,COLUMN", help="The goal cell."),
        reading(
            "--axis-order",
            metavar="s,a,s",
            help="The order of the axes of the array P: s,a,s, a,s,s or s,s,a.",
        ),
        reading("--env", metavar="FILE.py|gym:ID", help="The environment of a saved run, if it is your own."),
    ]
    return _all(options, rule_options(function))


def rule_options(function: F) -> F:
    return _all((_flag(rule, _RULES) for rule in RULES.values()), function)


def setting_options(*names: str) -> Callable[[F], F]:
    """A flag for each of the named settings; with no names, for every one."""
    return lambda function: _all((_flag(SETTINGS[name], _SETTINGS) for name in names or SETTINGS), function)


run_option = click.option("--run", "running", is_flag=True, help="Start running at once.")
jobs_option = click.option("--jobs", metavar="N", help="Cores to use. Default: all of them.")
at_step_option = click.option(
    "--at-step", metavar="N", help="In a world that changes, use the map after this many steps."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
force_option = click.option("--force", is_flag=True, help="Replace an existing file, unless it is an input.")
summary_option = click.option("--summary", is_flag=True, help="Leave out the per-state tables.")
algo_option = click.option(
    "--algo",
    metavar="NAME",
    help="An algorithm from `rltui list`, or your own FILE.py. Default: the world's, or q-learning.",
)
smooth_option = click.option(
    "--smooth",
    metavar="N",
    callback=lambda _, __, given: None if given is None else SMOOTH.parse(given),
    help="Average a figure's curves over N points; 1 draws every point. Default: a fiftieth of a long curve.",
)
figure_option = click.option(
    "--figure",
    metavar="FILE",
    type=expanded,
    help="Save a figure of the values and the policy: .png, .svg or .pdf.",
)
