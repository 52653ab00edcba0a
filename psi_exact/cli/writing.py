"""Output files: checked before the work starts, and written whole or not at all."""

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from psi_exact.base.errors import InputError
from psi_exact.base.saving import atomic, beside

__all__ = ["atomic", "require_outputs", "require_writable"]


def require_outputs(outputs: Mapping[str, Path | None], inputs: Collection[Path]) -> None:
    """`outputs` has each option's file, if it was given."""
    options: dict[str, str] = {}
    for option, path in outputs.items():
        if path:
            require_writable(path, inputs)
            if (other := options.setdefault(os.path.realpath(path), option)) != option:
                raise InputError(f"--{other} and --{option} lead to the same file.")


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
        with beside(target) as trial:
            trial.touch()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
