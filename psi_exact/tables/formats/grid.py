"""What the readers of all formats take and give."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from psi_exact.base.errors import InputError, Option, PsiError
from psi_exact.tables.cells import spelt

Row = tuple[int, list[str]]
Pieces = tuple[str | Option, ...]


@dataclass(frozen=True)
class Format:
    """What the user said about a file. None is left to the file."""

    encoding: str | None = None
    separator: str | None = None
    quotes: bool = True
    header: bool | None = None
    sheet: str | None = None
    is_settable: bool = True

    def advice(self, *pieces: str | Option) -> Pieces:
        """The end of a message that names one of these options, unless the user cannot set them for this file."""
        return pieces if self.is_settable else ()


STANDARD = Format(header=True, is_settable=False)  # for verified labels, and for a sampler's estimates


@dataclass(frozen=True)
class Grid:
    """Rows, each with the number of its line or other `unit`.

    Attributes
    ----------
    format : its name, such as "delimited", "xlsx" or "Parquet".
    separator : of delimited text only.
    title : of a workbook's sheet only.
    has_schema : the format itself names the columns, and the first row holds those names.
    kinds : the kinds of the columns for which the format or the file settles that.
    singles : the columns whose numbers are stored as float32.
    """

    format: str
    rows: Iterator[Row]
    unit: str = "row"
    separator: str | None = None
    title: str | None = None
    has_schema: bool = False
    kinds: dict[str, str] = field(default_factory=dict)
    singles: list[str] = field(default_factory=list)


def numbered(rows: Iterable[Iterable[object]]) -> Iterator[Row]:
    """Typed values as text. The header is row 0."""
    return enumerate([spelt(value) for value in row] for row in rows)


@contextmanager
def parsed_as(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except (PsiError, MemoryError):
        raise
    except Exception as error:  # a library may fail in any way on a damaged file
        raise InputError(f"{path} cannot be read as {kind}: {error}") from None
