"""The cache of compiled loops never fails a job, and never serves stale code."""

import importlib
import sys

import numba
import pytest

LOOPS = """
import numpy as np
from parts import STEP, doubled
from psi_exact.base.compiling import compiled

@compiled
def loop(x):
    return doubled(np.abs(x)) + STEP
"""
PARTS = """
from psi_exact.base.compiling import compiled_in_order
STEP = {step}

@compiled_in_order
def doubled(x):
    return {factor} * x
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Imports the loops as a new process would, and returns their answer and whether it came from the disk."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    (tmp_path / "loops.py").write_text(LOOPS)

    def run(step=1, factor=2):
        (tmp_path / "parts.py").write_text(PARTS.format(step=step, factor=factor))
        importlib.invalidate_caches()
        loop = importlib.import_module("loops").loop
        answer = loop(-10)
        del sys.modules["loops"], sys.modules["parts"]
        return answer, bool(loop.stats.cache_hits)

    return run


def test_a_change_in_another_file_is_compiled_in(run):
    assert [run(), run(), run(step=5), run(step=5, factor=3)] == [(21, False), (21, True), (25, False), (35, False)]


@pytest.mark.parametrize("damage", [lambda old: b"", lambda old: old[:-9] + bytes([old[-9] ^ 1]) + old[-8:]])
def test_a_damaged_file_is_replaced(run, tmp_path, damage):
    run()
    for file in (tmp_path / "__pycache__").iterdir():
        file.write_bytes(damage(file.read_bytes()))
    assert [run(), run()] == [(21, False), (21, True)]


def test_no_folder_can_be_written(run, tmp_path, monkeypatch):
    (blocked := tmp_path / "__pycache__").touch()
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(blocked))
    assert [run(), run()] == [(21, False), (21, False)]
