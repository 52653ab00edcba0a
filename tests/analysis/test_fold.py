"""Verified labels."""

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import BernoulliNB

import psi_exact


def test_verified_rows_leave_and_the_rest_are_scored_anew(votes):
    X, y, X_test, y_test = votes
    X, fitted = pd.DataFrame(X, [f"r{k}" for k in range(len(y))]), BernoulliNB().fit(X, y)
    verified = {"r3": 1 - y[3], "r5": y[5]}
    result = psi_exact.explain(fitted, X, y, X_test, y_test, 0.1, verified=verified)
    p_wrong, corrected = np.where(X.index.isin(verified), 0, 0.1), y ^ (X.index == "r3")
    pd.testing.assert_frame_equal(result.ps, psi_exact.explain(BernoulliNB(), X, corrected, X_test, y_test, p_wrong).ps)
    assert not {"r3", "r5"} & {*result.ranking.index, *result.top(500)["train_row"]}
    for bad, cause in [({"r999": 0}, "r999"), ({"r3": 7}, "no training row has"), ([3], "dict")]:
        with pytest.raises(psi_exact.InputError, match=cause):
            psi_exact.explain(fitted, X, y, X_test, y_test, verified=bad)
