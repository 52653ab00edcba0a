"""Someone's sampler, named on the command line: a Python function, or a program in any language."""

import pkgutil
import re
import runpy
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from psi_exact.base.errors import InputError
from psi_exact.tables.reading import read_cells
from psi_exact.validation.case import Case
from psi_exact.validation.validating import Sampler

FUNCTION = re.compile(r"(?P<home>[\w.]+|[^{}]+\.py):(?P<name>\w+)")


def named_method(text: str, score: str, timeout: float) -> Sampler:
    if match := FUNCTION.fullmatch(text):
        return _function(match["home"], match["name"])
    try:
        words = shlex.split(text, posix=sys.platform != "win32")
    except ValueError as error:
        raise InputError(f"Cannot read the command {text!r}: {error}.") from None
    if "{samples}" not in text and "{case}" not in text:
        raise InputError(f"{text!r} is neither module:function, nor a command with {{case}}, {{samples}} and {{seed}}.")
    return lambda case, samples, seed: _run(words, case, {"samples": samples, "seed": seed, "score": score}, timeout)


def _function(home: str, name: str) -> Sampler:
    is_file = home.endswith(".py")
    sys.path.insert(0, str(Path(home).parent.resolve() if is_file else Path.cwd()))  # as Python itself would
    try:
        function = runpy.run_path(home).get(name) if is_file else pkgutil.resolve_name(f"{home}:{name}")
    except Exception as error:
        raise InputError(f"Cannot load {home}:{name}. {type(error).__name__}: {error}") from None
    if not callable(function):
        raise InputError(f"{home} has no function {name}.")

    def call(case: Case, samples: int, seed: int) -> Any:
        try:
            return function(case, samples, seed)
        except (Exception, SystemExit) as error:
            raise InputError(f"{name}(case, {samples}, {seed}) raised {type(error).__name__}: {error}") from None

    return call


def _run(words: list[str], case: Case, fields: dict[str, Any], timeout: float) -> Any:
    with tempfile.TemporaryDirectory(prefix="psi-exact-") as folder:
        problem, output = Path(folder, "case.json"), Path(folder, "output.csv")
        problem.write_text(case.to_json(answers=False))
        for field, value in {**fields, "case": problem}.items():
            words = [word.replace(f"{{{field}}}", str(value)) for word in words]
        try:
            done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout)
        except subprocess.TimeoutExpired:
            raise InputError(f"{words[0]} ran for more than {timeout:g} s. --timeout allows more.") from None
        if done.returncode or not done.stdout.strip():
            said = done.stderr.decode(errors="replace").strip()[-300:]
            raise InputError(f"{words[0]} gave no estimates, and ended with status {done.returncode}. {said}".strip())
        output.write_bytes(done.stdout)
        return read_cells(output)
