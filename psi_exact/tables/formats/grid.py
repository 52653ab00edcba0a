"""What the readers of all formats take and give."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from psi_exact.base.errors import InputError, Option, PsiError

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
    format : "delimited", "xlsx", "Parquet", "JSON" or "ARFF".
    separator : of delimited text only.
    title : of a workbook's sheet only.
    has_schema : the format itself names the columns, and the first row holds those names.
    categories : the columns that the file declares to be categories.
    """

    format: str
    rows: Iterator[Row]
    unit: str = "row"
    separator: str | None = None
    title: str | None = None
    has_schema: bool = False
    categories: list[str] = field(default_factory=list)


@contextmanager
def parsed_as(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except (PsiError, MemoryError):
        raise
    except Exception as error:  # a library may fail in any way on a damaged file
        raise InputError(f"{path} cannot be read as {kind}: {error}") from None
