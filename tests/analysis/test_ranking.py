"""The order of labels, for one error and for all."""

import itertools
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

import psi_exact
from psi_exact import encoders
from psi_exact.analysis.reviewing.spot_checks import with_spot_checks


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
    assert ranking.index.tolist() == [0, 3, 2, 1]
    assert ranking.loc[1, ["fixes", "breaks"]].tolist() == pytest.approx([0.2, 3 * 0.2])
    assert ranking["blame"].idxmax() == 2


def test_right_rows_are_counted_by_the_chosen_engine():
    X, y = np.array([[0], [10]]), np.array([0, 1])

    def breaks(**options):
        return psi_exact.explain(KNeighborsClassifier(1), X, y, X, [1, 1], 0.2, **options).ranking["breaks"][1]

    assert breaks(engine="diagram") == pytest.approx(0.2)
    with mock.patch("psi_exact.analysis.error_scores.score", wraps=psi_exact.score) as score:
        breaks(engine="diagram")
    assert [call.args[2] for call in score.call_args_list] == ["diagram", "diagram"]


@pytest.mark.parametrize("sure", [0.3, 1.0])
def test_breaks_is_what_a_correction_costs_the_right_rows(sure):
    X, y, p_wrong = np.array([[0], [1], [2], [9]]), np.array([0, 0, 1, 1]), np.array([0.2, sure, 0.4, 0.1])
    model = KNeighborsClassifier(3)
    ranking = psi_exact.explain(model, X, y, [[1], [1]], [1, 0], p_wrong).ranking
    expected = np.zeros(4)
    for flips in map(np.array, itertools.product([0, 1], repeat=4)):
        chance = np.where(flips, p_wrong, 1 - p_wrong).prod()
        is_right = [model.fit(X, y ^ flips * (np.arange(4) != kept)).predict([[1]])[0] == 0 for kept in range(5)]
        expected += chance * (np.array(is_right[:4], dtype=float) - is_right[4])
    assert ranking["breaks"].sort_index().tolist() == pytest.approx(expected.tolist())


def test_spot_checks_come_up_in_a_review_that_reorders_after_each_answer():
    left, asked = np.arange(500), []
    for _ in range(24):
        first = with_spot_checks(pd.DataFrame(index=left), left, 500, 0).iloc[0]
        asked += [first.name] * bool(first["random"])
        left = left[left != first.name]
    whole = with_spot_checks(pd.DataFrame(index=range(500)), np.arange(500), 500, 0)
    assert asked == whole.index[whole["random"]][:3].tolist()
    assert (sorted(whole.index), whole["random"].sum()) == (list(range(500)), 40)
    assert whole.index[~whole["random"]].is_monotonic_increasing
