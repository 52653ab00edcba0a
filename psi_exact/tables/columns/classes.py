"""Whether a column holds classes, one for each row."""

import re
from typing import Any

from psi_exact.base.errors import InputError, Option, some
from psi_exact.tables.cells import StoredVector
from psi_exact.tables.columns.vectors import vector
from psi_exact.tables.limits import require_within
from psi_exact.tables.sheet import Sheet
from psi_exact.tables.spellings import choices

ROWS_TO_JUDGE_CLASSES = 30  # in fewer, most rows may well have a class of their own
_BETWEEN_CHOICES = re.compile(r"\s*[,;|#]\s*")


def require_single_labels(sheet: Sheet, name: str, as_typed: bool) -> None:
    classes = dict.fromkeys(sheet.column(name))
    for label in classes:
        if isinstance(label, StoredVector):
            raise sheet.refusal(name, label, "which is a vector, but each row needs one class.")
        if not as_typed and _holds_several(label, classes, is_typed=sheet.grid.has_schema):
            reason = "which is several labels, but each row needs one. Choose one, or pass "
            raise sheet.refusal(name, label, reason, Option("as_typed", True), " to make a class of each combination.")


def _holds_several(label: str, classes: dict[str, None], is_typed: bool) -> bool:
    """In a text file [0, 9] may be a range, and 1,5 a number."""
    if len(choices(label)) > 1:
        return True
    numbers = vector(label) if label.startswith("[") else None
    if numbers is not None and len(numbers) > (1 if is_typed else 2):
        return True
    parts = _BETWEEN_CHOICES.split(label)
    return len(parts) > 1 and all(part in classes for part in parts) and not re.fullmatch(r"\d+,\d+", label)


def require_classes(train: Sheet, name: str) -> None:
    labels = train.column(name)
    n_classes = labels.nunique()
    if len(labels) >= ROWS_TO_JUDGE_CLASSES and 2 * n_classes > len(labels):
        raise InputError(
            f"{train.path}: column {name!r} has {n_classes:,} values in {len(labels):,} rows, so it holds "
            "measurements or names, not classes. Is it the right ",
            Option("label"),
            "?",
        )
    require_within(train.path, "classes", n_classes)


def require_known_classes(sheets: dict[str, Sheet], labels: dict[str, Any]) -> None:
    """Some test and held-out rows may have another class, which the model can only get wrong."""
    classes = sorted({*labels["train"], *labels.get("old", ())})
    if len(classes) < 2:
        raise InputError(f"{sheets['train'].path} needs at least two classes, but has only {some(classes)}.")
    for part, sheet in sheets.items():
        unseen = ~labels[part].isin(classes).to_numpy()
        if unseen.all() if part in ("test", "holdout") else unseen.any():
            raise InputError(
                f"{sheet.place(sheet.cells.index[unseen][0])} has the class {labels[part][unseen].iloc[0]!r}, "
                f"which no training row has. The training classes are {some(classes, 20)}."
            )
