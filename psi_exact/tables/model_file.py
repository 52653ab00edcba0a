"""The user's own model, which brings its own preprocessing."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import joblib
from sklearn.base import clone

from psi_exact.base.errors import InputError, some
from psi_exact.learners.models import require_classifier
from psi_exact.tables.columns import FEATURES, IGNORED, NUMBER, TEXT
from psi_exact.tables.formats import parsed_as
from psi_exact.tables.limits import require_within
from psi_exact.tables.models import describe_columns, one_line
from psi_exact.tables.numerals import readings
from psi_exact.tables.reading import Sheet
from psi_exact.tables.spellings import value_key
from psi_exact.tables.tables import Table

UNUSED = "not a feature of the model"


def load_model(path: Path, trusted_types: list[str], run_pickle: bool) -> Any:
    require_within(path, "bytes unpacked", path.stat().st_size)
    if zipfile.is_zipfile(path):
        model = _load_skops(path, trusted_types)
    elif run_pickle:
        with parsed_as(path, "a pickle"):
            model = joblib.load(path)
    else:
        raise InputError(
            f"{path} is not a skops file. Loading a pickle runs any code in it: if you made this one yourself, "
            "pass --let-pickle-run-code. Or save the model with skops.io.dump."
        )
    require_classifier(model)
    return model


def _load_skops(path: Path, trusted_types: list[str]) -> Any:
    from skops import io

    with parsed_as(path, "a skops file"):
        with zipfile.ZipFile(path) as archive:
            require_within(path, "bytes unpacked", sum(part.file_size for part in archive.infolist()))
        if unknown := [name for name in io.get_untrusted_types(file=path) if name not in trusted_types]:
            options = " ".join(f"--trust-type {name}" for name in unknown)
            raise InputError(f"{path} holds types that skops does not vouch for. If you trust them, pass {options}")
        return io.load(path, trusted=trusted_types)


@dataclass(frozen=True)
class OwnModel:
    """`columns` maps the file's names to the model's, in its order. A model that knows no names has None."""

    model: Any
    kinds: dict[str, str]
    columns: dict[str, str] | None

    @classmethod
    def of(cls, model: Any, train: Sheet, kinds: dict[str, str], stated: set[str]) -> "OwnModel":
        if not hasattr(model, "feature_names_in_"):
            used = [name for name in kinds if kinds[name] in FEATURES]
            if len(used) != getattr(model, "n_features_in_", len(used)):
                raise InputError(
                    f"The model takes {model.n_features_in_} columns and knows no names, but {train.path} has "
                    f"{len(used)} feature columns: {some(used, 20)}. Choose them with --ignore and --type."
                )
            return cls(model, kinds, None)
        columns = {train.column(name, " The model needs it.").name: name for name in model.feature_names_in_}
        if taken := [name for name in columns if kinds.get(name, IGNORED) == IGNORED]:
            raise InputError(f"The model needs the column {some(taken)}, so it cannot be --label, --id or --ignore.")

        def kind(name: str) -> str:
            if name not in columns:
                return UNUSED
            return kinds[name] if name in stated else NUMBER if readings(train.cells[name]) else TEXT

        return cls(model, {name: kind(name) for name in kinds}, columns)

    def with_its_classes(self, table: Table) -> Table:
        """The labels as the values that the model was fitted on, which need not be text."""
        if not hasattr(self.model, "classes_"):
            return table
        classes = self.model.classes_.tolist()
        known = {value_key(str(name)): name for name in classes} | {str(name): name for name in classes}
        matched = {label: known.get(label, known.get(value_key(label))) for label in table.y.unique()}
        if unknown := [label for label, name in matched.items() if name is None]:
            raise InputError(f"The model has no class {some(unknown)}. Its classes are {some(classes, 20)}.")
        return replace(table, y=table.y.map(matched))

    def unfitted(self) -> "OwnModel":
        return replace(self, model=clone(self.model))

    def prepare(self, tables: Sequence[Table]) -> tuple[Any, list[Any]]:
        return self.model, [self._input(table) for table in tables]

    def _input(self, table: Table) -> Any:
        X = table.X.copy()
        for name in (name for name in X if self.kinds[name] != NUMBER):
            X[name] = _as_pandas_reads(table.contents[name])
        if self.columns is not None:
            return X[list(self.columns)].rename(columns=self.columns)
        if X.shape[1] == 1 and self.kinds[X.columns[0]] != NUMBER and not hasattr(self.model, "n_features_in_"):
            return X.iloc[:, 0].fillna("")  # for a pipeline that starts with a text vectorizer
        return X.to_numpy()

    def describe(self) -> list[str]:
        return [f"Model: {one_line(self.model)}", *describe_columns(self.kinds, dict.fromkeys(FEATURES, "as they are"))]


def _as_pandas_reads(cells: Any) -> Any:
    lowered = cells.str.lower()
    return lowered == "true" if lowered.isin(["true", "false"]).all() else cells.mask(cells == "")
