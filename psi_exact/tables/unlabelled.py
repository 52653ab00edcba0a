"""Rows that nobody has labelled yet. They are left out of the work, and stay in the corrected file."""

from dataclasses import replace

from psi_exact.base.errors import InputError, Option, some
from psi_exact.base.notes import note
from psi_exact.tables.columns.numerals import is_missing, number
from psi_exact.tables.sheet import Sheet
from psi_exact.tables.spellings import value_key

_OFTEN_GAPS = {"NA", "N/A", "#N/A", "NaN", "nan", "<NA>", "NULL", "null", "?"}


def labelled_rows(sheets: dict[str, Sheet], label: str, as_typed: bool) -> dict[str, Sheet]:
    """Among words, NA may well be a class, such as North America. Among numbers or booleans it is not."""
    train = sheets["train"]
    values = train.column(label).unique()
    classes = {value_key(value): value for value in values if not is_missing(value)}.values()
    words_are_gaps = not as_typed and len(classes) > 1 and not any(map(_is_word, classes))
    if not (as_typed or words_are_gaps) and len(classes) > 1 and (odd := sorted(_OFTEN_GAPS.intersection(values))):
        note(f"{train.path}: {some(odd)} counts as a class. If it means that a row has no label, empty those cells.")
    return {part: _labelled(sheet, label, words_are_gaps) for part, sheet in sheets.items()}


def _is_word(label: str) -> bool:
    return label.lower() not in ("true", "false") and number(label, ".") is None and number(label, ",") is None


def _labelled(sheet: Sheet, label: str, words_are_gaps: bool) -> Sheet:
    sheet.require_computed([label])
    cells = sheet.column(label)
    values = cells.unique()
    words_are_gaps &= not all(map(is_missing, values))  # else the refusal names them as unknown classes
    gaps = [cell for cell in values if not cell or (words_are_gaps and is_missing(cell))]
    if not gaps:
        return sheet
    is_gap = cells.isin(gaps)
    if is_gap.all():
        raise InputError(f"{sheet.path} has no label in any row of column {cells.name!r}.")
    others = f", nor have {is_gap.sum() - 1:,} more. They are" if is_gap.sum() > 1 else ". It is"
    words = list(filter(None, gaps))
    advice = (" ", Option("as_typed", True), f" makes a class of {some(words)}.") if words else ()
    note(f"{sheet.place(is_gap.idxmax())} has no label{others} left out.", *advice)
    return replace(sheet, cells=sheet.cells[~is_gap], with_unlabelled=sheet.cells)
