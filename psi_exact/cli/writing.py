"""Output files: checked before the work starts, and written whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from psi_exact.errors import InputError


def require_writable(path: Path, inputs: Iterable[Path]) -> None:
    target = Path(os.path.realpath(path))
    if target.exists():
        if not target.is_file():
            raise InputError(f"Cannot write {path}: it is not a regular file.")
        if any(other.exists() and target.samefile(other) for other in inputs):
            raise InputError(f"{path} is an input file, and will not be written over.")
        if not os.access(target, os.W_OK):
            raise InputError(f"Cannot write {path}: it is read-only.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    try:
        with _beside(target) as trial:
            trial.touch()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A temporary path with the same name, which replaces `path` if the block ends without an exception."""
    target = Path(os.path.realpath(path))
    with _beside(target) as partial:
        yield partial
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)


@contextmanager
def _beside(target: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=".psi-exact-", dir=target.parent) as folder:
        yield Path(folder, target.name)
