"""Saving a file: whole or not at all, and with text that a spreadsheet keeps as text."""

import os
import re
import shutil
import socket
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

VERIFIED_COLUMNS = ("train_row", "label", "verified_label", "fingerprint")
WITHDRAWN = "withdrawn"  # a further column, in a file that takes an earlier answer back
TEST_ROW = "test_row"  # another, in a file that answers test rows. Their lines have no train_row.

_FORMULA = re.compile(r"\s*[=+\-@']|[\t\r]")
_NUMBER = re.compile(r"[+-]?[\d.,]+([eE][+-]?\d+)?")


def inert(cell: object) -> object:
    """With an apostrophe before text that a spreadsheet would run. An apostrophe gets one too, to be reversible."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A temporary path with the same name, which replaces `path` if the block ends without an exception."""
    target = Path(os.path.realpath(path))
    with beside(target) as partial:
        yield partial
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)


def write_durably(path: Path, content: bytes) -> None:
    """Whole or not at all, and on the disk itself by the time that this returns."""
    with atomic(path) as partial, partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if os.name == "posix":  # the new name is an entry of the folder, which Windows cannot open
        folder = os.open(os.path.dirname(os.path.realpath(path)), os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextmanager
def beside(target: Path) -> Iterator[Path]:
    """A path on the same file system, gone when the block ends."""
    ours = f".psi-exact-{zlib.crc32(socket.gethostname().encode()):08x}-"
    _remove_abandoned(target.parent, ours)
    with tempfile.TemporaryDirectory(prefix=f"{ours}{os.getpid()}-", dir=target.parent) as folder:
        yield Path(folder, target.name)


def _remove_abandoned(parent: Path, prefix: str) -> None:
    """A process that is killed while it writes leaves its folder, whose name has its number after the `prefix`."""
    for folder in parent.glob(f"{prefix}*"):
        writer = folder.name.removeprefix(prefix).partition("-")[0]
        if writer.isdecimal() and not psutil.pid_exists(int(writer)):
            shutil.rmtree(folder, ignore_errors=True)


def write_inert_csv(path: Path, table: Any) -> None:
    table.astype(object).map(inert).to_csv(path, index=False, lineterminator="\r\n", compression=None)
