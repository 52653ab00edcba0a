"""A case of data valuation: a model, its training and test rows, and each training row's exact values."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget
from psi_exact.base.errors import InputError
from psi_exact.validation.case_format import VALUES_FORMAT, checksum, json_text, require_checksum, require_keys
from psi_exact.validation.recipes import read_model, read_rows
from psi_exact.validation.stored_scores import DIGITS, ROUND_OFF
from psi_exact.valuation.game import Game, Values
from psi_exact.valuation.values import values_of

VERSION = 1
DATA = ("model", "parameters", "X", "y", "X_test", "y_test")
NOTES = ("name", "description", "tags", "credit", "sha256", "exact")


class ValueCase:
    """The game of `data_values`, with all that a method needs to play it.

    Attributes
    ----------
    model : an unfitted classifier of scikit-learn.
    X, y, X_test, y_test : arrays. Labels are whole numbers.
    """

    exact_for = "refit"

    def __init__(self, document: Mapping[str, Any], name: str = "case") -> None:
        require_keys(document, "A case of data values", ("format", "version", "data"), NOTES)
        if (document["format"], document["version"]) != (VALUES_FORMAT, VERSION):
            raise InputError(f'This release of psi-exact reads "{VALUES_FORMAT}" in version {VERSION}.')
        require_checksum(document)
        require_keys(data := document["data"], '"data"', DATA)
        self.document, self.name, self.model = document, str(document.get("name", name)), read_model(data)
        self.tags = list(map(str, np.atleast_1d(document.get("tags", []))))
        self.X, self.y, self.X_test, self.y_test = (read_rows(data, key) for key in DATA[2:])
        for rows, labels in (self.X, self.y), (self.X_test, self.y_test):
            if rows.ndim != 2 or labels.shape != rows.shape[:1] or (labels % 1).any():
                raise InputError(
                    '"X" and "X_test" must be tables, with a whole number for each row in "y" and "y_test".'
                )
        self.y, self.y_test = self.y.astype(int), self.y_test.astype(int)
        self.classes, self.observed = np.unique(self.y, return_inverse=True)
        self._stored = self._read_exact() if "exact" in document else None

    def __repr__(self) -> str:
        return f"ValueCase({self.name!r}, {len(self.y):,} rows)"

    def _read_exact(self) -> Values:
        require_keys(self.document["exact"], '"exact"', Values._fields)
        stored = Values(*(read_rows(self.document["exact"], name) for name in Values._fields))
        if any(values.shape != self.y.shape for values in stored):
            raise InputError(f'"exact" must hold {len(self.y):,} numbers for each value.')
        return stored

    @cached_property
    def game(self) -> Game:
        return Game(self.model, self.X, self.y, self.X_test, self.y_test, 0)

    @cached_property
    def semivalues(self) -> pd.DataFrame:
        """The exact `shapley` and `banzhaf` values, by row."""
        return pd.DataFrame((self._stored or values_of(self.game, Budget(), None))._asdict()).rename_axis("row")

    def worth(self, subsets: Any) -> Array:
        """The test accuracy of a real refit on each subset, given as subsets x rows of True and False."""
        subsets = np.asarray(subsets)
        if subsets.shape[1:] != self.y.shape or not np.isin(subsets, (0, 1)).all():
            raise InputError(f"Subsets must be an array of {len(self.y):,} columns, of True and False.")
        return np.nan_to_num(self.game.worths(subsets.astype(bool)))

    def recheck(self) -> list[str]:
        """Compute the values again, and name the stored ones that differ."""
        if not self._stored:
            return []
        pairs = zip(Values._fields, self._stored, values_of(self.game, Budget(), None), strict=True)
        return [name for name, stored, fresh in pairs if not np.allclose(stored, fresh, rtol=0, atol=ROUND_OFF)]

    def to_json(self, *, answers: bool = True) -> str:
        document = {key: value for key, value in self.document.items() if key != "exact"}
        document["sha256"] = checksum(document)
        if answers:
            document["exact"] = self.semivalues.map(lambda value: float(f"{value:.{DIGITS}g}")).to_dict("list")
        return json_text(document) + "\n"
