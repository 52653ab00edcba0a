"""check() against stand-ins for a model whose truth is known."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from random_networks import floored, with_residual

import psi_exact
from psi_exact import encoders
from psi_exact.analysis.refitting.check import check
from psi_exact.analysis.verdicts import Listed, checks_to_expect

WEIGHTS = np.append([40, 30, 20], np.random.default_rng(0).integers(-5, 6, 200))
PLAIN = encoders.threshold(WEIGHTS, 25, prior=0.2)
CALIBRATED = with_residual(PLAIN, floored(0, 30))


def checked_against(network, refit, worlds=1500):
    return check(network, psi_exact.score(network), SimpleNamespace(outcomes=refit), worlds, 0, None)


def chaotic(weights=WEIGHTS, need=25):
    """Each refit falls anew, as a deep tree's does."""
    rng = np.random.default_rng(1)
    return lambda worlds: worlds @ weights + 30 * rng.standard_t(15, len(worlds)) >= need


def test_chaos_that_the_residual_holds_is_no_fault():
    found = checked_against(CALIBRATED, chaotic())
    assert found.p_fixed_refits_low < psi_exact.score(CALIBRATED).p_fixed < found.p_fixed_refits_high
    assert (found.poor, found.ps_error_low, found.agreement_high) == (False, 0, 1)
    assert found.agreement > 0.95
    assert checked_against(PLAIN, chaotic()).agreement < 0.8


def test_a_residual_in_the_wrong_place_is_poor():
    found = checked_against(CALIBRATED, chaotic(need=-10))
    assert found.poor
    assert found.agreement_high < 0.8


def test_effects_on_the_wrong_rows_show_though_p_fixed_is_right():
    found = checked_against(CALIBRATED, chaotic(WEIGHTS[::-1]))
    assert not found.poor
    assert found.ps_error_low > 0.2
    assert found.agreement_high < 0.9


@pytest.mark.parametrize("as_diagram", [False, True])
def test_refits_show_that_a_rare_fix_is_in_truth_common(as_diagram):
    network = encoders.threshold([1] * 30, 25, prior=0.2)
    network = replace(network, rule=network.diagram()) if as_diagram else network
    found = checked_against(network, lambda worlds: worlds[:, :2].any(axis=1), 300)
    assert found.p_fixed_refits_low < 1 - 0.8**2 < found.p_fixed_refits_high


def test_the_list_is_walked_with_the_residuals_that_fix():
    network = encoders.threshold([10] + [1] * 99, 150, prior=[0.9] + [0.1] * 99)
    lucky = with_residual(network, floored(135, 10))
    assert checks_to_expect(network, Listed(psi_exact.score(network))) is None
    assert checks_to_expect(lucky, Listed(psi_exact.score(lucky))) <= 30


@pytest.mark.parametrize(("need", "kind"), [(20, "threshold"), (28, "threshold"), (28, "diagram"), (20, "residual")])
def test_worlds_are_weighed_by_what_a_wrong_label_says_of_the_shared_cause(need, kind):
    """The refits hang on a label that is not checked, so the gap is the network's own `ps` in the sampled worlds."""
    p_wrong = np.array([[0.02] * 3 + [0.2] * 27, [0.9] * 3 + [0.5] * 27])
    network = encoders.threshold([3] * 3 + [1] * 27, need)
    network = replace(network, rule=network.diagram()) if kind == "diagram" else network
    network = with_residual(network, floored(0, 1)) if kind == "residual" else network
    network = network.with_shared_cause([0.85, 0.15], np.stack([1 - p_wrong, p_wrong], axis=1))
    found = checked_against(network, lambda worlds: worlds[:, -1] > 0, 1000)
    assert found.ps_error_low < psi_exact.score(network).ps[0] < found.ps_error_high < found.ps_error_low + 0.3
    assert found.p_fixed_refits_low < network.prior[1, -1] < found.p_fixed_refits_high
