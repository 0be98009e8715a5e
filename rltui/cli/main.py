"""The entry point: finds the command, and turns whatever goes wrong into a line and an exit status."""

import atexit
import gc
import os
import pkgutil
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches
from importlib import import_module
from typing import Any, NoReturn

import click

from rltui import __version__
from rltui.cli import commands
from rltui.cli.output import warn
from rltui.errors import RltuiError, Signalled
from rltui.files.jobs import job
from rltui.system import on_stop_signals

BAD_INPUT = 2
INTERRUPTED = 130
BROKEN_PIPE = 141
APP = "app"  # Runs when no command is named.
NAMES = [module.name for module in pkgutil.iter_modules(commands.__path__) if module.name != APP]


def find_command(name: str) -> click.Command:
    module = import_module(f"{commands.__name__}.{name}")
    return next(item for item in vars(module).values() if isinstance(item, click.Command))


class _Entry(click.Command):
    """Not a click group, whose own arguments could not be told from the name of a command."""

    def main(self, args: Sequence[str] | None = None, *_: Any, **__: Any) -> NoReturn:
        gc.set_threshold(200_000)  # More objects than starting makes, so no time goes on collecting them.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Starting a thread for each core only costs time.
        os.environ.setdefault("TEXTUAL_FPS", "250")  # The app paces its own frames; this only delays answers.
        atexit.register(gc.freeze)  # Collecting numba's objects on the way out takes a third of a second.
        sys.unraisablehook = _resend_lost_signal
        try:
            with on_stop_signals(_raise_signalled), job():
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
            _exit_at_once(128 + signalled.number if isinstance(signalled, Signalled) else INTERRUPTED)
        except OSError as error:
            # Python flushes stdout once more on its way out.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if isinstance(error, BrokenPipeError):
                sys.exit(BROKEN_PIPE)
            _refuse(str(error))
        sys.exit(0)


def _raise_signalled(number: int, _: object) -> None:
    raise Signalled(number)


def _resend_lost_signal(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops what is raised inside a finalizer or a callback from C, and a signal can land there."""
    if isinstance(lost.exc_value, Signalled):
        threading.Timer(0.05, os.kill, [os.getpid(), lost.exc_value.number]).start()
    else:
        sys.__unraisablehook__(lost)


def _exit_at_once(status: int) -> NoReturn:
    """Exit without the usual clean-up if the compiler is at work, which that would crash."""
    from rltui.jit import is_compiler_busy

    if is_compiler_busy():
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(status)
    sys.exit(status)


def _dispatch(args: list[str]) -> None:
    if args[:1] == ["help"]:
        args = [*args[1:2], "--help"]
    if args[:1] == ["--version"]:
        click.echo(f"rltui {__version__}")
    elif args and args[0] in NAMES:
        _invoke(find_command(args[0]), f"rltui {args[0]}", args[1:])
    else:
        if args and args[0].isalpha() and not os.path.lexists(args[0]):
            _refuse_if_meant_as_command(*args[:2])
        _invoke(find_command(APP), "rltui", args)


def _refuse_if_meant_as_command(word: str, following: str = "-") -> None:
    """A word that is close to a command's name, or has an argument after it, and is no bundled world."""
    close = get_close_matches(word, NAMES, 1, cutoff=0.75)
    if close or not following.startswith("-"):
        from rltui.worlds.opening import bundled_names

        if word not in bundled_names():
            hint = f"did you mean {close[0]}?" if close else "`rltui --help` lists them"
            raise RltuiError(f"no command is named {word!r:.40}; {hint}")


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
