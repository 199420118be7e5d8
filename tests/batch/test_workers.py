import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from csp_iu.batch import runner
from csp_iu.batch.runner import run_jobs
from csp_iu.io.runs.partials import _has_ended
from csp_iu.tasks.results import Exit
from tests.odd_jobs import odd_job, wait_until

WAITING_RUN = """
import signal, sys, typer
from pathlib import Path
from csp_iu.batch import runner
from csp_iu.cli import options, running
from tests.odd_jobs import odd_job
signal.signal(signal.SIGINT, signal.default_int_handler)
runner._nothing_is_compiled = lambda: False
jobs = [odd_job(name, Path(sys.argv[1])) for name in ("first", "wait1", "wait2", "last")]
try:
    running.run(jobs, True, options.Workers(2))
except typer.Exit as stop:
    sys.exit(stop.exit_code)
"""


@pytest.fixture(autouse=True)
def compiled(monkeypatch):
    monkeypatch.setattr(runner, "_nothing_is_compiled", lambda: False)


def records(folder, names, workers=None):
    return [each.to_dict() for each in run_jobs([odd_job(name, folder) for name in names], workers)]


def test_outcomes_keep_their_order_and_failures_stay_alone(tmp_path, caplog):
    names = ["slow", "a", "die", "raise", "noisy", "b"]
    outcomes = list(run_jobs([odd_job(name, tmp_path) for name in names], 2))
    assert [each.name for each in outcomes] == names
    assert [each.exit for each in outcomes] == [0, 0, Exit.BAD_INPUT, Exit.BAD_INPUT, 0, 0]
    assert "status 9" in outcomes[2].error
    assert "ZeroDivisionError" in outcomes[3].error
    assert outcomes[1].record["pid"] != os.getpid()
    assert outcomes[1].record["threads"] == str(max(1, runner.usable_cores() // 2))
    assert "take note" in caplog.text


@pytest.mark.parametrize("workers", [None, 1])
def test_a_few_small_jobs_start_no_workers(tmp_path, workers):
    first, failed, last = records(tmp_path, ["a", "raise", "b"], workers)
    assert first["pid"] == last["pid"] == os.getpid()
    assert "error" in failed


def test_the_first_job_compiles_for_all(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "_nothing_is_compiled", lambda: True)
    assert [each["pid"] == os.getpid() for each in records(tmp_path, "ab", 2)] == [True, False]


@pytest.fixture
def waiting_run(tmp_path):
    """A run in a process group of its own, with both workers half way through a file."""
    if os.name != "posix":
        pytest.skip("needs POSIX signals")
    with subprocess.Popen(
        [sys.executable, "-c", WAITING_RUN, tmp_path],
        cwd=Path(__file__).parents[2],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            wait_until(lambda: len(list(tmp_path.glob("*.pid"))) == 2)
            wait_until(lambda: any(tmp_path.glob(".csp-iu/[!.]*.json")))
            yield process
        finally:
            process.kill()


def test_ctrl_c_keeps_what_running_jobs_have_and_starts_no_more(waiting_run):
    os.killpg(waiting_run.pid, signal.SIGINT)
    out, err = waiting_run.communicate(timeout=20)
    shown = [json.loads(line) for line in out.splitlines()]
    assert [each["input"] for each in shown] == ["first", "wait1", "wait2"]
    assert shown[1]["best"] == shown[2]["best"] == "so far"
    assert (waiting_run.returncode, "Traceback" in err) == (130, False)


def test_a_kill_leaves_no_worker_and_no_broken_output(waiting_run, tmp_path):
    waiting_run.kill()
    waiting_run.communicate(timeout=20)
    # Workers close its standard error a moment before they end.
    wait_until(lambda: all(_has_ended(int(path.stem)) for path in tmp_path.glob("*.pid")))
    assert [path.read_text() for path in tmp_path.glob("[!.]*.txt")] == ["whole"]
    assert len(list(tmp_path.glob(".*.txt"))) == 2
    assert [each["input"] for each in records(tmp_path, ["first", "last"])] == ["first", "last"]
    assert not list(tmp_path.glob(".*.txt"))
