"""The order of labels, for one error and for all."""

from unittest import mock

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

import psi_exact
from psi_exact import encoders


def test_the_order_survives_blame_below_the_smallest_float():
    weights = np.repeat([1, 3, 2], 9000)
    scores = psi_exact.score(encoders.threshold(weights, 50), 0.1)
    assert not scores.blame.any()
    assert scores.log_blame[9000] > scores.log_blame[18000] > scores.log_blame[0] > -np.inf


def test_the_ranking_weighs_breaks_and_passes_over_hopeless_errors():
    # Under one neighbour, rows 0 and 1 each cause an error, but row 1 also gets three test rows right.
    X, y = np.array([[0], [10], [20], [30]]), np.array([0, 0, 0, 1])
    X_test, y_test = np.array([[0], [10], [10], [10], [10], [20], [20]]), np.array([1, 1, 0, 0, 0, 1, 1])
    ranking = psi_exact.explain(KNeighborsClassifier(1), X, y, X_test, y_test, [0.2, 0.2, 1e-9, 0.2]).ranking
    assert ranking.index.tolist() == [0, 3, 1, 2]
    assert ranking.loc[1, ["fixes", "breaks"]].tolist() == pytest.approx([0.2**0.25, 3 * 0.2**0.25])
    assert ranking["blame"].idxmax() == 2


def test_right_rows_are_counted_by_the_chosen_engine():
    X, y = np.array([[0], [10]]), np.array([0, 1])

    def breaks(**options):
        return psi_exact.explain(KNeighborsClassifier(1), X, y, X, [1, 1], 0.2, **options).ranking["breaks"][1]

    assert breaks(engine="diagram") == pytest.approx(0.2**0.25)
    with mock.patch("psi_exact.analysis.job.score", wraps=psi_exact.score) as score:
        breaks(engine="diagram")
    assert [call.args[2] for call in score.call_args_list] == ["diagram", "diagram"]
