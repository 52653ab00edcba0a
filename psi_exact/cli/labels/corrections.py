"""The corrected files, as both commands write them."""

from pathlib import Path
from typing import Any

from psi_exact.base.answers import DROP, Findings, of_test_rows, of_training_rows, with_answers
from psi_exact.base.errors import some
from psi_exact.base.figures import counted
from psi_exact.base.saving import atomic, write_inert_csv
from psi_exact.tables.corrected.writing import beside_original, ending_of, write_corrected
from psi_exact.tables.tables import Table, Tables


def for_test_rows(corrected: Path | None, test: Path | None) -> Path | None:
    """Where corrected test labels go: beside the corrected training file, in the test file's format."""
    return beside_original(corrected, "test", ending_of(test)) if corrected and test else None


def write_corrections(tables: Tables, findings: Findings, path: Path) -> list[str]:
    """Returns a sentence for each file. The test rows get one only if a label of theirs is corrected."""
    sentences, of_test = [_written(tables.train, of_training_rows(findings), path)], of_test_rows(findings)
    test, test_path = tables.test, for_test_rows(path, tables.test.origin.path if tables.test else None)
    if not (test and test_path) or all(test.y.loc[row] == label for row, label in of_test.items()):
        return sentences
    if lacking := set(of_test.values()) - set(test.y):
        reason = f"no test row shows how that file spells the class {some(sorted(lacking))}"
        return [*sentences, f"Did not write {test_path}: {reason}. Correct those test labels by hand."]
    return [*sentences, _written(test, of_test, test_path)]


def changes_beside(cleaned: Path) -> Path:
    return beside_original(cleaned, "changes", ".csv")


def write_cleaned(train: Table, findings: Findings, cleaned_rows: Any, path: Path) -> str:
    """With the answers, and the labels that cleaning changes. Those are listed in a file beside it."""
    with atomic(changes_beside(path)) as partial:
        write_inert_csv(partial, cleaned_rows.reset_index())
        answers = cleaned_rows["cleaned_label"].to_dict() | of_training_rows(findings)
        write_corrected(train, with_answers(train.y, answers), path)
    return f"Wrote {path}, with {counted(len(cleaned_rows), 'more label')} changed, which {changes_beside(path)} lists."


def _written(table: Table, findings: Findings, path: Path) -> str:
    write_corrected(table, labels := with_answers(table.y, findings), path)
    n_dropped = sum(answer is DROP for answer in findings.values())
    dropped = f" and {counted(n_dropped, 'row')} dropped" if n_dropped else ""
    return f"Wrote {path}, with {counted(int((labels != table.y).sum()) - n_dropped, 'label')} corrected{dropped}."
