"""Cases whose labels share a cause."""

import json
from fractions import Fraction

import numpy as np
import pytest
from oracles import NAMES, mixture, under_a_law
from paths import ROOT
from random_networks import random_network, with_random_cause

import psi_exact
from psi_exact import Case, encoders
from psi_exact.validation.benchmarking.baselines import baselines_for

SAMPLE = ROOT / "tests" / "cases_v3" / "cause.json"


@pytest.mark.parametrize("seed", range(4))
def test_a_cause_survives_its_file(seed):
    plain, fixed, _ = random_network(seed)
    network, chances, priors = with_random_cause(plain, seed)
    case = Case(json.loads(Case.of(network).to_json()))
    expected = under_a_law(fixed, network.observed, mixture(chances, priors))
    assert (case.document["version"], case.recheck()) == (3, [])
    assert all(getattr(case.exact, name).tolist() == expected[name].tolist() for name in NAMES)
    assert case.cause.priors[chances > 0] == pytest.approx(priors[chances > 0].astype(float))
    assert case.fixed(case.draw(20_000, np.random.default_rng(0))).mean() == pytest.approx(
        expected["p_fixed"], abs=0.015
    )
    assert Case.of(network, 0.1).document["version"] == 1


def test_version_3_is_still_read():
    case = psi_exact.load_case(SAMPLE)
    assert case.exact.p_fixed == Fraction(1224, 10_000)
    assert case.to_json() == SAMPLE.read_text()
    assert set(psi_exact.bench({}, [SAMPLE], samples=[2000], seeds=1)["verdict"].dropna()) == {"pass"}


def test_a_sampler_of_independent_labels_fails():
    network = psi_exact.load_case(SAMPLE).network
    assert not psi_exact.validate(psi_exact.score(network, network.prior[1], "sampling", samples=20_000), network)


def test_the_normal_baseline_mixes_the_states():
    priors = np.array([[0.8, 0.2], [0.5, 0.5]])[..., None].repeat(200, axis=2)
    case = Case.of(encoders.threshold([1] * 200, 100).with_shared_cause([0.9, 0.1], priors))
    assert baselines_for(case, "ps")["normal"](case) == pytest.approx(case.exact.ps.astype(float), abs=0.002)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 2}, 'needs "version": 3'),
        ({"prior": 0.1}, 'no "prior" beside it'),
        ({"cause": {"chances": [1], "priors": [0.1, 0.2]}}, "for each"),
        ({"cause": {"chances": [0.5, 0.6], "priors": [0.1, 0.2]}}, "sum to 1"),
    ],
)
def test_a_faulty_cause_is_refused(changes, message):
    document = {key: value for key, value in json.loads(SAMPLE.read_text()).items() if key != "sha256"}
    with pytest.raises(psi_exact.InputError, match=message):
        Case(document | changes)
