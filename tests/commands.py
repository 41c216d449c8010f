"""The functions of pipes.py, for tests of a command's flags, messages and values.

Starting Python costs more than most commands do. So where a line is only pmtools commands joined by pipes, each runs
the real `main` in this process, one after the other. Any other line, such as one with a redirection, goes through bash.
"""

import contextvars
import gc
import io
import os
import re
import shlex
import signal
import sys
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from glob import glob
from subprocess import CompletedProcess
from unittest.mock import patch

import pipes

from pmtools.cli.main import main
from pmtools.progress import log

_WORD = r"[\w.,:=%+/@*-]+|'[^'|*]*'"
_COMMAND = rf"\s*pmtools( +({_WORD}))*\s*"


def _run(line, stdin, env):
    stages = line.split("|")
    # The libraries read their numbers of threads only as they are imported.
    if env or "--threads" in line or not all(re.fullmatch(_COMMAND, stage) for stage in stages):
        return pipes.in_bash(line, stdin, env)
    whole = CompletedProcess(line, 0, stdin, b"")
    for stage in stages:
        done = _run_stage(stage, whole.stdout)
        whole = CompletedProcess(line, done.returncode or whole.returncode, done.stdout, whole.stderr + done.stderr)
    return whole


def _run_stage(line, stdin):
    words = [name for word in shlex.split(line) for name in _expanded(word)]
    reading_end, writing_end = os.pipe()
    with open(reading_end, "rb") as pipe, ThreadPoolExecutor(1) as reader, tempfile.TemporaryFile() as stderr:  # noqa: PTH123
        stdout = reader.submit(pipe.read)
        with _stream("stdout", 1, writing_end), _stream("stderr", 2, os.dup(stderr.fileno())):
            code = _exit_code(words, stdin)
        stderr.seek(0)
        return CompletedProcess(line, code, stdout.result(), stderr.read())


def _expanded(word):
    return ("*" in word and sorted(glob(word))) or [word]  # noqa: PTH207


def _exit_code(words, stdin):
    with (
        _settings_restored(),
        patch.object(sys, "argv", words),
        patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin))),
        warnings.catch_warnings(),
    ):
        # A library's warning must reach stderr as it would for a user, and not pytest's summary.
        warnings.showwarning = lambda *warning: sys.stderr.write(warnings.formatwarning(*warning[:4]))
        try:
            contextvars.copy_context().run(main)
        except SystemExit as stop:
            return stop.code or 0
    return 0


@contextmanager
def _stream(name, descriptor, target):
    """Send a standard stream to the open descriptor `target`, which is closed afterwards."""
    original = os.dup(descriptor)
    os.dup2(target, descriptor)
    os.close(target)
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8", closefd=False) as file, patch.object(sys, name, file):
            yield
    finally:
        os.dup2(original, descriptor)
        os.close(original)


@contextmanager
def _settings_restored():
    """`main` sets up the process as its own."""
    on_terminate = signal.getsignal(signal.SIGTERM)
    level = log.level
    thresholds = gc.get_threshold()
    try:
        with (
            patch.multiple(log, handlers=[], propagate=log.propagate),
            patch.object(gc, "freeze"),
            patch("pmtools.cli.main.allow_xgboost_without_scikit_learn"),
        ):
            yield
    finally:
        signal.signal(signal.SIGTERM, on_terminate)
        log.setLevel(level)
        gc.set_threshold(*thresholds)


sh = partial(pipes.sh, run=_run)
table = partial(pipes.table, run=_run)
error = partial(pipes.error, run=_run)


def script(text):
    """Run the lines of a documented example, each of which must succeed. Gives all that they print."""
    lines = re.sub(r"(?<=\|)\n|\\\n", " ", text).splitlines()
    return b"".join(sh(line).stdout for line in lines if line.strip())
