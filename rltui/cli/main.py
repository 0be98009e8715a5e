"""The entry point: finds the command, and turns whatever goes wrong into a line and an exit status."""

import atexit
import gc
import os
import pkgutil
import sys
from collections.abc import Sequence
from difflib import get_close_matches
from importlib import import_module
from typing import Any, NoReturn

import click

from rltui import __version__
from rltui.cli import commands
from rltui.cli.output import on_stop_signals, warn
from rltui.errors import RltuiError, Signalled

BAD_INPUT, INTERRUPTED, BROKEN_PIPE = 2, 130, 141
APP = "app"  # Runs when no command is named.
NAMES = [module.name for module in pkgutil.iter_modules(commands.__path__) if module.name != APP]


def find_command(name: str) -> click.Command:
    module = import_module(f"{commands.__name__}.{name}")
    return next(item for item in vars(module).values() if isinstance(item, click.Command))


class _Entry(click.Command):
    """Not a click group, whose own arguments could not be told from the name of a command."""

    def main(self, args: Sequence[str] | None = None, *_: Any, **__: Any) -> NoReturn:
        gc.set_threshold(
            50_000
        )  # At the usual 700, a fifth of importing and compiling goes on the collector.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Starting a thread for each core only costs time.
        atexit.register(gc.freeze)  # Collecting numba's objects on the way out takes a third of a second.
        try:
            with on_stop_signals(_raise_signalled):
                _dispatch(list(sys.argv[1:] if args is None else args))
            sys.stdout.flush()
        except click.exceptions.Exit as exit:
            sys.exit(exit.exit_code)
        except click.ClickException as error:
            _refuse(error.format_message())
        except RltuiError as error:
            _refuse(str(error))
        except MemoryError:
            _refuse("out of memory; use a smaller world or smaller settings")
        except (KeyboardInterrupt, click.Abort) as interrupt:
            signalled = interrupt.__cause__ or interrupt
            sys.exit(128 + signalled.number if isinstance(signalled, Signalled) else INTERRUPTED)
        except OSError as error:
            # Python flushes stdout once more on its way out.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if isinstance(error, BrokenPipeError):
                sys.exit(BROKEN_PIPE)
            _refuse(str(error))
        sys.exit(0)


def _raise_signalled(number: int, _: object) -> None:
    raise Signalled(number)


def _dispatch(args: list[str]) -> None:
    if args[:1] == ["help"]:
        args = [*args[1:2], "--help"]
    if args[:1] == ["--version"]:
        click.echo(f"rltui {__version__}")
    elif args and args[0] in NAMES:
        _invoke(find_command(args[0]), f"rltui {args[0]}", args[1:])
    else:
        if len(args) > 1 and not any(arg.startswith("-") for arg in args[:2]):
            hint = "".join(f"did you mean {close}? " for close in get_close_matches(args[0], NAMES, 1))
            raise RltuiError(f"no command is named {args[0]!r:.40}: {hint}`rltui --help` lists them")
        _invoke(find_command(APP), "rltui", args)


def _invoke(command: click.Command, name: str, args: list[str]) -> None:
    summaries = _summaries if name == "rltui" else None
    with command.make_context(name, args, help_option_names=["-h", "--help"], obj=summaries) as context:
        command.invoke(context)


def _summaries() -> list[tuple[str, str]]:
    return [(name, find_command(name).get_short_help_str(66)) for name in NAMES]


def _refuse(message: str) -> NoReturn:
    warn(message)
    sys.exit(BAD_INPUT)


main = _Entry("rltui")
