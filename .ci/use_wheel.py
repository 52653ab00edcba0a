"""Run the README's first example and every named model, as a user of the installed wheel would."""

import contextlib
import io
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import psi_exact
from psi_exact.cli.main import main
from psi_exact.tables.models.named import CLASSIFIERS

VOTES = ["datasets/votes/train.csv", "datasets/votes/test.csv", "--label", "label"]

assert Path(psi_exact.__file__).is_relative_to(sys.prefix), "This is not the installed package."
if "--read-only" in sys.argv:
    assert not any(os.access(folder, os.W_OK) for folder in (Path(psi_exact.__file__).parent, Path.home()))
assert psi_exact.load_case("worked").recheck() == psi_exact.load_case("values-nearest-100").recheck() == []

example = re.search(r"&& \.venv/bin/psi-exact (.*)", Path("README.md").read_text(encoding="utf-8"))[1]
command = [Path(sys.executable).with_name("psi-exact"), *shlex.split(example)]
assert "test rows wrong" in subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

for model in CLASSIFIERS:
    with contextlib.redirect_stdout(io.StringIO()) as output:
        status = main(["explain", *VOTES, "--model", model, "--report", f"{model}.html"])
    assert status == 0, model
    assert "Test row" in output.getvalue(), model
print(f"The README's example and {len(CLASSIFIERS)} models ran on Python {sys.version.split()[0]}.")
