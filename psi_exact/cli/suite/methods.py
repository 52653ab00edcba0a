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
from psi_exact.validation.stopping import Sampler, too_slow

FUNCTION = re.compile(r"(?P<home>[\w.]+|[^{}]+\.py):(?P<name>\w+)")


def named_method(text: str, score: str, timeout: float) -> tuple[Sampler, float | None]:
    """The method, and the timeout that its runner must keep. A program keeps its own."""
    if match := FUNCTION.fullmatch(text):
        return _Function(match["home"], match["name"]), timeout
    try:
        words = shlex.split(text, posix=sys.platform != "win32")
    except ValueError as error:
        raise InputError(f"Cannot read the command {text!r}: {error}.") from None
    if "{samples}" not in text and "{case}" not in text:
        raise InputError(f"{text!r} is neither module:function, nor a command with {{case}}, {{samples}} and {{seed}}.")
    return _Program(words, score, timeout), None


class _Function:
    """A user's function. It is loaded again in the process that runs it, so it need not pickle."""

    def __init__(self, home: str, name: str) -> None:
        self._home, self._name, is_file = home, name, home.endswith(".py")
        sys.path.insert(0, str(Path(home).parent.resolve() if is_file else Path.cwd()))  # as Python itself would
        try:
            self._function: Any = runpy.run_path(home).get(name) if is_file else pkgutil.resolve_name(f"{home}:{name}")
        except Exception as error:
            raise InputError(f"Cannot load {home}:{name}. {type(error).__name__}: {error}") from None
        if not callable(self._function):
            raise InputError(f"{home} has no function {name}.")
        self.files = [home if is_file else getattr(sys.modules.get(home), "__file__", None) or home]

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return _Function, (self._home, self._name)

    def __call__(self, case: Case, samples: int, seed: int) -> Any:
        try:
            return self._function(case, samples, seed)
        except (Exception, SystemExit) as error:
            raise InputError(f"{self._name}(case, {samples}, {seed}) raised {type(error).__name__}: {error}") from None


class _Program:
    def __init__(self, words: list[str], score: str, timeout: float) -> None:
        self.files, self._score, self._timeout = words, score, timeout

    def __call__(self, case: Case, samples: int, seed: int) -> Any:
        return _run(self.files, case, {"samples": samples, "seed": seed, "score": self._score}, self._timeout)


def _run(words: list[str], case: Case, fields: dict[str, Any], timeout: float) -> Any:
    with tempfile.TemporaryDirectory(prefix="psi-exact-") as folder:
        problem, output = Path(folder, "case.json"), Path(folder, "output.csv")
        problem.write_text(case.to_json(answers=False))
        for field, value in {**fields, "case": problem}.items():
            words = [word.replace(f"{{{field}}}", str(value)) for word in words]
        try:
            done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout)
        except subprocess.TimeoutExpired:
            raise too_slow(words[0], timeout) from None
        if done.returncode or not done.stdout.strip():
            said = done.stderr.decode(errors="replace").strip()[-300:]
            raise InputError(f"{words[0]} gave no estimates, and ended with status {done.returncode}. {said}".strip())
        output.write_bytes(done.stdout)
        return read_cells(output)
