"""Copies of a row stay in one fold. Rows that are alike by chance are no copies."""

import numpy as np
import pandas as pd
import pytest
from paths import ROOT
from scipy import sparse
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier

import psi_exact
from psi_exact.learners.copies import originals

pytestmark = pytest.mark.filterwarnings("ignore::psi_exact.base.notes.Note")
RANDOM = np.random.default_rng(0)
NUMBERS = RANDOM.normal(size=(80, 3))
TEXTS = [" ".join(f"w{k}" for k in RANDOM.integers(0, 20, 7)) for _ in range(80)]
VOTES = pd.concat(pd.read_csv(ROOT / "datasets" / "votes" / f"{part}.csv") for part in ("train", "test")).iloc[:, :-1]
CODES = pd.DataFrame(RANDOM.integers(0, 4, (1500, 6)))

UNLIKE = {
    "numbers": lambda rows: NUMBERS[rows],
    "two rounded numbers": lambda rows: pd.DataFrame(NUMBERS[rows, :2].round(2)),
    "texts": lambda rows: [TEXTS[row] for row in rows],
    "sparse": lambda rows: sparse.csr_array(NUMBERS[rows]),
    "images": lambda rows: np.tile(NUMBERS[rows, :, None], 2),
    "vectors in cells": lambda rows: pd.DataFrame({"e": list(NUMBERS[rows])}),
}
ALIKE = {
    "votes": VOTES,
    "one-hot votes": pd.get_dummies(VOTES).to_numpy(),
    "categories": CODES,
    "one-hot categories": pd.get_dummies(CODES.astype(str)).to_numpy(),
    "sparse categories": sparse.csr_array(pd.get_dummies(CODES.astype(str)).to_numpy(float)),
    "one count": CODES[[0]],
}


@pytest.mark.parametrize("form", UNLIKE)
def test_copies_are_found(form):
    rows = np.r_[np.arange(80), RANDOM.integers(0, 80, 30)]
    assert originals(UNLIKE[form](rows)).tolist() == rows.tolist()


@pytest.mark.parametrize("form", ALIKE)
def test_rows_that_are_alike_by_chance_are_not(form):
    assert originals(ALIKE[form]).tolist() == list(range(ALIKE[form].shape[0]))


def test_a_table_of_categories_that_was_appended_to_itself():
    assert originals(pd.concat([VOTES] * 2)).tolist() == list(range(len(VOTES))) * 2


def test_three_copies_of_a_table_have_three_times_its_errors():
    y, model = RANDOM.integers(0, 2, 80), KNeighborsClassifier(1)
    once = psi_exact.cross_explain(model, NUMBERS, y, prior=0.0).errors.index
    thrice = np.tile(NUMBERS, (3, 1)), np.tile(y, 3)
    assert len(once) > 20
    assert sorted(psi_exact.cross_explain(model, *thrice, prior=0.0).errors.index % 80) == sorted([*once] * 3)
    for fold in psi_exact.cross_explain(model, *thrice, prior=0.0, fold_by=np.arange(240) // 2).folds:
        assert set(np.bincount(fold.labels.index % 80 // 2)) == {0, 6}
    with pytest.warns(UserWarning, match="trained on their copies"):
        psi_exact.cross_plan(model, *thrice, cv=KFold(3), prior=0.0)
