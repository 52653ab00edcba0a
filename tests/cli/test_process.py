"""The installed command as a process: signals, terminals and pipes."""

import os
import signal
import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest
from command import INSTALLED, QUICK, SMALL, VOTES
from paths import ROOT

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

# A real PySDD call that holds the interpreter for far longer than any test: a function whose SDD is huge.
STUCK_IN_PYSDD = """
from functools import reduce
from pathlib import Path
from pysdd.sdd import SddManager, Vtree
import os, tempfile

def stuck():
    n = 22
    manager = SddManager.from_vtree(Vtree(2 * n, list(range(1, 2 * n + 1)), "right"))
    pairs = [manager.literal(k) & manager.literal(n + k) for k in range(1, n + 1)]
    halves = [reduce(manager.disjoin, pairs[k::2]) for k in (0, 1)]
    tempfile.mkstemp()
    Path(os.environ["READY"]).touch()
    halves[0] | halves[1]

if "psi_exact.cli" in __import__("sys").orig_argv:
    from psi_exact.cli.labels import explain
    explain.run = lambda arguments: stuck()
"""


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*arguments, **environment):
        (tmp_path / "scratch").mkdir()
        command = [INSTALLED, "explain", "--label", "label", "--out", tmp_path / "out.csv", *arguments]
        environment |= {"TMPDIR": str(tmp_path / "scratch")}
        started.append(
            psutil.Popen(command, stderr=subprocess.PIPE, env=os.environ | environment, start_new_session=True)
        )
        return started[0]

    yield start
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)


def assert_stops(process, send, folder):
    family, began = process.children(recursive=True), time.monotonic()
    send(process.pid, signal.SIGINT)
    errors = process.communicate(timeout=30)[1]
    assert time.monotonic() - began < 2
    assert (process.returncode, errors.strip()) == (130, b"psi-exact: stopped.")
    assert all(map(is_gone, family))
    assert not [*(folder / "scratch").iterdir(), *folder.glob("*out.csv"), *folder.glob(".psi*")]


def test_ctrl_c_stops_a_call_into_pysdd(start, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(STUCK_IN_PYSDD)
    process = start(*SMALL, PYTHONPATH=str(tmp_path), READY=str(tmp_path / "ready"))
    wait_until((tmp_path / "ready").exists)
    time.sleep(0.1)
    assert_stops(process, os.killpg, tmp_path)


def test_ctrl_c_stops_the_workers_and_writes_what_is_finished(start, tmp_path):
    files = [ROOT / "datasets" / "adult" / name for name in ("train.csv.gz", "test.csv.gz")]
    (tmp_path / "out.csv").write_text("whole")
    process = start(*files, "--prior", "0.1", "--jobs", "2")
    wait_until(lambda: len(process.children(recursive=True)) >= 4)
    family = process.children(recursive=True)
    process.send_signal(signal.SIGINT)
    assert b"keeping what is finished" in process.communicate(timeout=60)[1]
    assert (process.returncode, (tmp_path / "out.csv").read_text()) == (130, "whole")
    assert 1 <= pd.read_csv(tmp_path / "out.partial.csv")["test_row"].nunique() < 2000
    wait_until(lambda: all(map(is_gone, family)))


@pytest.mark.parametrize("victim", ["worker", "supervisor"])
def test_a_process_that_is_killed_takes_the_other_along(victim, start):
    process = start(*VOTES, "--model", "forest")
    wait_until(lambda: process.children() and process.children()[0].cpu_times().user > 0.4)
    worker = process.children()[0]
    (worker if victim == "worker" else process).kill()
    errors = process.communicate(timeout=30)[1]
    wait_until(lambda: is_gone(worker))
    assert (process.returncode, b"ended abruptly" in errors) == ((70, True) if victim == "worker" else (-9, False))


@pytest.mark.parametrize("quiet", [[], ["--quiet"]])
def test_a_terminal_gets_a_progress_bar_and_a_closed_pipe_no_traceback(quiet):
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    command = [INSTALLED, "explain", *SMALL, "--label", "label", *QUICK, *quiet]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal) as process:
        process.stdout.close()
    os.write(terminal, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(screen, 4096)
    for descriptor in (screen, terminal):
        os.close(descriptor)
    assert process.returncode == 141
    assert shown == b"end" if quiet else b"scoring" in shown
    assert b"Error" not in shown
