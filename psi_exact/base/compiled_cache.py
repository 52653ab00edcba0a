"""Compiled loops on disk. Numba's own cache fails the job where it cannot write or read, and can serve stale code.

It notices a change only in a loop's own file, not in the constants and loops that it takes from other files. And two
processes that write its index at once can file one's code under the other's name.
"""

import pickle
import zlib
from contextlib import suppress
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import joblib
import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

from psi_exact.base.saving import atomic


def keep_on_disk(loop: Any) -> None:
    """Where no folder can be written, each process compiles the loop anew."""
    with suppress(Exception):
        loop._cache = _Cache(loop)


class _Cache(FunctionCache):  # type: ignore[misc]
    def __init__(self, loop: Any) -> None:
        super().__init__(loop.py_func)
        self._cache_file = _Files(Path(self.cache_path), self._impl.filename_base, loop)

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(Exception):  # a damaged file may fail in any way
            return super().load_overload(signature, context)

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, result)


class _Files:
    """A file for each signature, which holds what it was compiled from. zlib's checksum shows any damage."""

    def __init__(self, folder: Path, name: str, loop: Any) -> None:
        self._folder, self._name, self._loop = folder, name, loop

    def load(self, key: Any) -> Any:
        stamp, code = pickle.loads(zlib.decompress(self._path(key).read_bytes()))
        return code if stamp == self._stamp(key) else None

    def save(self, key: Any, code: Any) -> None:
        with atomic(self._path(key)) as partial:
            partial.write_bytes(zlib.compress(dumps((self._stamp(key), code))))

    def _path(self, key: Any) -> Path:
        signature, processor, *_ = key
        return self._folder / f"{self._name}.{joblib.hash(repr((signature, processor)))}.loop"

    def _stamp(self, key: Any) -> str:
        return str(joblib.hash(repr((key, numba.__version__, _ingredients(self._loop, ())))))


def _ingredients(value: Any, names: tuple[str, ...]) -> object:
    """All that goes into a loop's machine code. `names` are those that the loop's code mentions."""
    if function := getattr(value, "py_func", None):
        names = _names_in(function.__code__)
        used = [_ingredients(function.__globals__.get(name), names) for name in names]
        options = {name: sorted(set_) if isinstance(set_, set) else set_ for name, set_ in value.targetoptions.items()}
        return _ingredients(function.__code__, names), function.__defaults__, options, used
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, [_ingredients(constant, names) for constant in value.co_consts]
    if isinstance(value, ModuleType):
        return getattr(value, "__version__", None) or [_ingredients(getattr(value, name, None), ()) for name in names]
    return joblib.hash(value)


def _names_in(code: CodeType) -> tuple[str, ...]:
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return (*code.co_names, *(name for part in inner for name in _names_in(part)))
