"""The program: finds the command, and turns errors into messages and exit codes."""

import functools
import gc
import importlib
import inspect
import logging
import os
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand, TyperGroup

from pmtools import __version__
from pmtools.cli.options import Threads, Verbose
from pmtools.cli.streams import drop_unwritable_text, stand_in_for_closed_streams, tell
from pmtools.errors import DataError, PmtoolsError, UsageError, first_line
from pmtools.models.trees.importing import allow_xgboost_without_scikit_learn
from pmtools.parallel import configure_threads
from pmtools.progress import log, tracker

# Each command is the function `command` in the module of its name, or that module's SUBCOMMANDS. The module is in
# the folder of its job. It imports the library inside the function, so that --help starts at once.
COMMANDS_BY_JOB = {
    "data": ("fetch", "etl", "sample"),
    "prepare": ("describe", "fill", "split", "lagfeat", "fuzzify", "select", "cluster"),
    "forecast": ("predict", "train", "models", "inspect", "explain"),
    "score": ("evaluate", "compare"),
    "publish": ("bulletin", "aqi", "plot", "report"),
}
_HEADINGS = {"data": "Get data", "prepare": "Look at it and prepare it"}
_JOBS = {name: job for job, names in COMMANDS_BY_JOB.items() for name in names}
COMMANDS = tuple(_JOBS)
# Imports make many objects and no garbage. With Python's own threshold, searching them is a tenth of a short run.
OBJECTS_BETWEEN_COLLECTIONS = 200_000
# polars gives freed memory back after half a second, and has to fetch it again for each batch of a large table.
ALLOCATOR_SETTINGS = "dirty_decay_ms:10000"
# By the shell's convention, a program that a signal ends exits with this plus the signal's number.
SIGNAL_EXIT_BASE = 128


def main() -> None:
    stand_in_for_closed_streams()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    os.environ.setdefault("_RJEM_MALLOC_CONF", ALLOCATOR_SETTINGS)
    signal.signal(signal.SIGTERM, _exit_on_signal)
    allow_xgboost_without_scikit_learn()
    name = _command_name()
    try:
        # Building only the command that was asked for makes it start sooner.
        app = build_app([name] if name else COMMANDS)
        sys.exit(app(prog_name="pmtools", standalone_mode=False))
    except typer.TyperException as error:
        if len(sys.argv) == 1 or sys.argv[1:] == ["fetch"]:
            # With no arguments at all, the message is the help.
            tell(error.format_message())
            sys.exit(error.exit_code)
        help_line = f"{_command_path(error)} --help"
        _fail(f"{error.format_message()}\nSee `{help_line}`.", error.exit_code)
    except PmtoolsError as error:
        _fail(str(error), error.exit_code)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else first_line(error)
        _fail(message, DataError.exit_code)
    except MemoryError:
        _fail("out of memory; use fewer stations, columns or years at a time", DataError.exit_code)
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(SIGNAL_EXIT_BASE + signal.SIGINT)
    finally:
        drop_unwritable_text()
        # This spares Python a last search for garbage as it shuts down.
        gc.freeze()


def build_app(commands: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        name="pmtools",
        cls=_Program,
        callback=_root,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name in commands:
        module = importlib.import_module(f"pmtools.cli.{_JOBS[name]}.{name}")
        if hasattr(module, "SUBCOMMANDS"):
            group = typer.Typer(name=name, help=module.__doc__, no_args_is_help=True, rich_markup_mode=None)
            for subcommand in module.SUBCOMMANDS:
                group.command(cls=_Command)(_with_common_flags(name, subcommand))
            app.add_typer(group)
        else:
            app.command(name, cls=_Command)(_with_common_flags(name, module.command))
    return app


def _command_path(error: typer.TyperException) -> str:
    """The command whose help explains the error, such as 'pmtools fetch stations'."""
    context = getattr(error, "ctx", None)
    if context is not None:
        return str(context.command_path)
    return f"pmtools {_command_name() or ''}".strip()


def _command_name() -> str | None:
    if len(sys.argv) > 1 and sys.argv[1] in COMMANDS:
        return sys.argv[1]
    return None


def _exit_on_signal(number: int, _frame: object) -> NoReturn:
    """Leave through `finally` blocks, which remove half-written files."""
    sys.exit(SIGNAL_EXIT_BASE + number)


def _fail(message: str, exit_code: int) -> NoReturn:
    tell(f"pmtools: {message}")
    sys.exit(exit_code)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"pmtools {__version__}", flush=True)
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Forecast PM2.5 and PM10 from monitoring-station data, one pipe at a time.

    \b
    pmtools etl raw/*.csv | pmtools split --test 20% -o obs.parquet
    pmtools train auto --horizon 1..24 obs.parquet -o pm25.model
    pmtools predict pm25.model obs.parquet | pmtools evaluate
    """


class _Program(TyperGroup):
    def list_commands(self, ctx: object) -> list[str]:
        """In our order; typer would put those with subcommands last."""
        return sorted(self.commands, key=COMMANDS.index)

    def format_commands(self, ctx: object, formatter: Any) -> None:
        """Under the job that they do, each with the whole first line of its help. typer would cut that short."""
        width = max(map(len, COMMANDS))
        for job, names in COMMANDS_BY_JOB.items():
            with formatter.section(_HEADINGS.get(job, job.capitalize())):
                formatter.write_dl([(name.ljust(width), _summary(self.commands[name].help)) for name in names])


def _summary(help: str | None) -> str:
    return (help or "").partition("\n")[0]


class _Command(TyperCommand):
    def collect_usage_pieces(self, ctx: object) -> list[str]:
        """Arguments as their metavars spell them; typer would add brackets of its own."""
        arguments = [str(parameter.metavar) for parameter in self.params if parameter.param_type_name == "argument"]
        return ["[OPTIONS]", *arguments]


def _with_common_flags(name: str, command: Callable[..., None]) -> Callable[..., None]:
    """The command with --threads and --verbose added, so that no command has to declare them."""

    @functools.wraps(command)
    def run(*, verbose: bool, threads: int | None, **flags: object) -> None:
        configure_threads(threads)
        _set_up_stderr(verbose)
        # This loads polars, which has to come after the threads are set.
        from pmtools.cli.overwriting import protect_inputs

        _refuse_undecodable_text(flags)
        protect_inputs(name, flags)
        # A reader that stops early is no failure. typer would exit 1, which fails `| head` under pipefail.
        with suppress(BrokenPipeError):
            command(**flags)

    # typer finds a command's flags in its signature and annotations.
    signature = inspect.signature(command)
    parameters = [
        *signature.parameters.values(),
        inspect.Parameter("threads", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Threads),
        inspect.Parameter("verbose", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Verbose),
    ]
    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {**command.__annotations__, "threads": Threads, "verbose": Verbose}
    return run


def _refuse_undecodable_text(flags: Mapping[str, object]) -> None:
    """A file's name may be any bytes, but text ends up in tables and figures, which hold Unicode."""
    for flag, value in flags.items():
        for text in value if isinstance(value, list | tuple) else [value]:
            if not isinstance(text, str) or (flag == "words" and Path(text).exists()):
                continue
            try:
                text.encode()
            except UnicodeEncodeError:
                raise UsageError(f"{os.fsencode(text)!r} is not UTF-8; set the terminal or script to UTF-8") from None


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "pmtools: warning: " if record.levelno >= logging.WARNING else ""
        tell(prefix + record.getMessage())


def _set_up_stderr(verbose: bool) -> None:
    """A terminal gets summaries and progress bars. A pipe or cron gets only warnings."""
    is_terminal = sys.stderr.isatty()
    log.handlers = [_StderrHandler()]
    log.propagate = False
    if verbose:
        log.setLevel(logging.DEBUG)
    elif is_terminal:
        log.setLevel(logging.INFO)
    else:
        log.setLevel(logging.WARNING)
    # Its notes on fonts and cache folders are nothing to act on, and would make cron send mail.
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    if is_terminal:
        from pmtools.report.progress_bar import draw_progress

        tracker.set(draw_progress)
