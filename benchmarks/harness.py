"""What the benchmarks share: isolation, time, memory and tables."""

import multiprocessing
import re
import statistics
import time
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table


def isolated(function, *args, timeout=None):
    """Call a module-level function in a fresh process. Returns None if time runs out."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(function, args).get(timeout)
        except multiprocessing.TimeoutError:
            return None


def best_time(function, repeats=7, enough=2.0):
    """The least seconds of several calls, and the last result. Slow calls repeat less."""
    times = []
    while len(times) < repeats and (len(times) < 2 or sum(times) < enough):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def resident_kilobytes(field="VmHWM"):
    """The peak by default, on Linux. By `getrusage` a new process inherits its parent's peak."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def geometric_mean(values):
    return statistics.geometric_mean(values)


def show(title, rows):
    """Print dictionaries with equal keys as a Markdown table."""
    table = Table(*rows[0], box=box.MARKDOWN)
    for row in rows:
        table.add_row(*map(_cell, row.values()))
    console = Console(width=160, markup=False)
    console.print(title, table)


def _cell(value):
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return "" if value is None else str(value)
