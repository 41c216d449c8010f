"""The one timer of all benchmarks: for whole processes, and for calls within this one. The peers import it too."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PEER_PYTHON = os.environ.get("PEER_PYTHON", sys.executable)
ROOT = Path(__file__).resolve().parents[1]
_ENVIRONMENT = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
# The peers were compiled when they were installed, and a checkout must not be compiled again in every run.
_ENVIRONMENT.pop("PYTHONDONTWRITEBYTECODE", None)


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    # What the process printed, or what the call returned.
    output: Any
    # The largest resident size of any one process, in MB. A call has none of its own.
    megabytes: float | None = None


def run(line: str, repeats: int = 1) -> Run:
    """The median run of a bash line."""
    return median([_run_once(line) for _ in range(repeats)])


def in_turns(lines: list[str], repeats: int) -> list[Run]:
    """The median run of each line. They take turns, so that a busy spell slows them all."""
    rounds = [[_run_once(line) for line in lines] for _ in range(repeats)]
    return [median(list(runs)) for runs in zip(*rounds, strict=True)]


def call(function: Callable[[], Any], repeats: int = 1) -> Run:
    """The median call of a function."""
    return median([_call_once(function) for _ in range(repeats)])


def median(runs: list[Run]) -> Run:
    return sorted(runs, key=lambda each: each.seconds)[len(runs) // 2]


def script(module: str, *arguments: object, python: str = sys.executable) -> str:
    """The line that runs a module of benchmarks/, such as speed.single.ann_ovr, from any folder."""
    return " ".join(map(str, [f"PYTHONPATH={ROOT}", python, "-m", f"benchmarks.{module}", *arguments]))


def peer(module: str, *arguments: object) -> str:
    """The line that runs a module of peers/, in the peers' environment."""
    return script(f"peers.{module}", *arguments, python=PEER_PYTHON)


def figure(seconds: float) -> str:
    """With no more digits than a rerun repeats."""
    if seconds < 2:
        return f"{seconds:.2f}"
    if seconds < 20:
        return f"{seconds:.1f}"
    return f"{seconds:.0f}"


def print_row(*cells: object) -> None:
    """A row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def _run_once(line: str) -> Run:
    # GNU time starts the line afresh, so this process's own memory is not counted.
    command = ["/usr/bin/time", "-f", "%U %S %M", "bash", "-o", "pipefail", "-c", line]
    timed = _call_once(lambda: subprocess.run(command, capture_output=True, text=True, env=_ENVIRONMENT))
    done = timed.output
    if done.returncode:
        raise RuntimeError(f"{line}\n{done.stderr}")
    user, system, kilobytes = map(float, done.stderr.split()[-3:])
    return Run(timed.seconds, user + system, done.stdout, kilobytes / 1024)


def _call_once(function: Callable[[], Any]) -> Run:
    wall_start = time.perf_counter()
    cpu_start = time.process_time()
    output = function()
    return Run(time.perf_counter() - wall_start, time.process_time() - cpu_start, output)
