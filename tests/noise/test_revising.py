"""What verified labels and a known rate do to the learnt prior."""

import numpy as np
import pytest
from clouds import clouds
from scipy.stats import binom
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF
from sklearn.linear_model import RidgeClassifier

import psi_exact
from psi_exact.noise.counting import independent_wrong_labels
from psi_exact.noise.laplace import Posterior


@pytest.fixture(scope="module")
def hidden():
    """Three classes. Half of class 0 is labelled 1 by a rule that any model learns."""
    X, true = clouds(600, 3)
    y = np.where((true == 0) & (X[:, 5] > 0), 1, true)
    return X, y, true, psi_exact.explain(RidgeClassifier(), X, y, X[:0], y[:0])


def test_laplace_agrees_with_scikit_learn_and_with_leaving_a_row_out():
    X, y = clouds(30)
    kernel = 2.0 * RBF(2.0)
    theirs, ours = (
        GaussianProcessClassifier(kernel, optimizer=None).fit(X, y),
        Posterior(np.zeros(30), kernel(X), y > 0),
    )
    mean, variance = theirs.latent_mean_and_variance(X)
    assert ours.log_evidence == pytest.approx(theirs.log_marginal_likelihood_value_)
    assert kernel(X) @ ours.weights == pytest.approx(mean, abs=1e-6)
    assert 2 - ours.explained(kernel(X)) == pytest.approx(variance, abs=1e-6)
    without = GaussianProcessClassifier(kernel, optimizer=None).fit(X[1:], y[1:])
    assert ours.left_out[0] == pytest.approx(without.latent_mean_and_variance(X[:1])[0][0], abs=0.03)


def test_checks_reveal_the_wrong_labels_that_the_models_learnt(hidden):
    _, y, true, result = hidden
    checked = result.ranking.index[:80]
    after = result.update(dict(zip(checked, true[checked], strict=True)))
    left = np.setdiff1d(np.flatnonzero(y != true), checked)
    count = after.wrong_labels
    assert result.wrong_labels.expected < (y != true).sum() / 2
    assert count.expected > 3 * result.ranking["prior"][80:].sum()
    assert count.low <= len(left) <= count.high
    assert count.expected == pytest.approx(after.ranking["prior"].sum())
    assert (after.ranking["suggested"][left] == 0).mean() > 0.9


def test_right_labels_lower_the_doubt_in_the_rest(hidden):
    _, y, _, result = hidden
    checked, rest = result.ranking.index[:40], result.ranking.index[40:]
    after = result.update(dict(zip(checked, y[checked], strict=True)))
    assert after.wrong_labels.expected < result.ranking["prior"][rest].sum() / 3
    assert after.wrong_labels.high < result.wrong_labels.high / 2


def test_a_known_rate_sets_the_count_and_needs_no_spot_checks(hidden):
    X, y, true, learnt = hidden
    result = psi_exact.explain(RidgeClassifier(), X, y, X[:0], y[:0], noise_rate=0.2)
    assert (result.wrong_labels.expected, result.ranking["prior"].mean()) == pytest.approx((120, 0.2), rel=1e-4)
    assert (result.ranking["random"].sum(), learnt.ranking["random"].sum()) == (0, 68)
    found = np.flatnonzero(y != true)[:10]
    assert result.update(dict.fromkeys(found, 0)).wrong_labels.expected == pytest.approx(110, rel=1e-4)


@pytest.mark.parametrize("options", [{"noise_rate": 20}, {"noise_rate": "0.2"}, {"noise_rate": 0.2, "prior": 0.1}])
def test_a_rate_that_cannot_be_used_is_refused(options):
    with pytest.raises(psi_exact.InputError, match="noise_rate"):
        psi_exact.explain(RidgeClassifier(), *clouds(20), *clouds(4), **options)


def test_independent_labels_get_the_binomial_interval():
    count = independent_wrong_labels(np.full(5000, 0.1))
    assert (count.expected, count.low, count.high) == pytest.approx((500, *binom.interval(0.9, 5000, 0.1)), abs=2)


def test_a_list_of_corrections_alone_does_not_condemn_the_other_labels():
    X, true = clouds(600, 3)
    y = np.where(np.arange(600) < 60, (true + 1) % 3, true)
    result = psi_exact.explain(RidgeClassifier(), X, y, X[:0], y[:0], verified=dict(enumerate(true[:60])))
    assert result.wrong_labels.expected < psi_exact.explain(RidgeClassifier(), X, y, X[:0], y[:0]).wrong_labels.expected
    assert result.wrong_labels.low < 10


def test_the_spot_checks_that_are_asked_for_bound_the_count(hidden):
    _, y, true, result = hidden
    rows = result.ranking.index[result.ranking["random"]][: result.wrong_labels.spot_checks]
    before, after = result.wrong_labels, result.update(dict(zip(rows, true[rows], strict=True))).wrong_labels
    assert len(rows) == before.spot_checks > after.spot_checks == 0
    assert after.low <= np.delete(y != true, rows).sum() <= after.high
