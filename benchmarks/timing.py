"""Time a command or a call, and print the rows of a table."""

import compileall
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

GEOKARST = [sys.executable, "-P", "-m", "geokarst"]
"""With -P, a package in the working folder does not hide the one on PYTHONPATH."""


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    mebibytes: float = 0


def precompile():
    """Make imports as quick as they are after an ordinary install."""
    compileall.compile_dir(Path(find_spec("geokarst").origin).parent, quiet=1)


def command(*arguments, cwd=None):
    """Return a command's wall time and peak resident memory."""
    start = time.perf_counter()
    # A child's peak counts its parent's at the fork, so a small process stands between.
    between = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    done = subprocess.run(
        [sys.executable, "-S", "-c", between, *map(str, arguments)],
        cwd=cwd,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    cost = Cost(time.perf_counter() - start, int(done.stdout) / 1024)
    os.sync()  # so that the next one does not pay for these writes
    return cost


def call(function, clock=time.perf_counter):
    """Return the time of one call."""
    start = clock()
    function()
    return Cost(clock() - start)


def medians(repeats, *contenders):
    """Run the contenders in turn, again and again, and return each one's median cost."""
    rounds = [[contender() for contender in contenders] for _ in range(repeats)]
    return [sorted(costs)[repeats // 2] for costs in zip(*rounds, strict=True)]


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))
