import subprocess
import sys

from psi_exact.base.saving import atomic, write_durably

KILLED_WRITER = """
import os, pathlib, sys
from psi_exact.base.saving import atomic
with atomic(pathlib.Path(sys.argv[1])) as partial:
    partial.write_text("half")
    os._exit(9)
"""


def test_what_a_killed_writer_left_is_removed_and_a_live_writers_is_not(tmp_path):
    with atomic(tmp_path / "live.csv") as partial:
        partial.write_text("whole")
        subprocess.run([sys.executable, "-c", KILLED_WRITER, tmp_path / "answers.csv"])
        assert len(list(tmp_path.iterdir())) == 2
        write_durably(tmp_path / "answers.csv", b"new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"live.csv": "whole", "answers.csv": "new"}
