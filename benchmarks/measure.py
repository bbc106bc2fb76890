"""Timing, memory and reporting for every benchmark."""

import os
import subprocess
import sys
import time
from pathlib import Path

import cyclopts


def data_folder():
    if "HFRE_DATA" not in os.environ:
        sys.exit("Set HFRE_DATA to the folder of corpora that docs/benchmarks.md describes.")
    return Path(os.environ["HFRE_DATA"])


def run(main):
    """Call `main` with the command line's options, of which one may take several values."""
    plain = cyclopts.Parameter(consume_multiple=True, json_list=False, json_dict=False)
    cyclopts.App(default_command=main, default_parameter=plain)()


def seconds(work, repeats=3):
    """The best wall time of `work()`: the run that other programs disturbed least."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


# A child's peak memory counts its parent's at the fork, so a small process stands between.
_WATCH = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def process(*arguments):
    """Wall seconds and peak MiB of `python ARGUMENTS` in a new process."""
    command = [sys.executable, "-c", _WATCH, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    elapsed, kibibytes = map(float, done.stdout.split())
    return elapsed, kibibytes / 1024


def report(work, **figures):
    """One line: the work, then each figure under its keyword."""
    cells = [
        f"{name.replace('_', ' ')} {value:,.{0 if value >= 100 else 2}f}"
        if isinstance(value, float)
        else f"{name} {value}"
        for name, value in figures.items()
    ]
    print(f"{work:<52} {' | '.join(cells)}", flush=True)
