import itertools
import math
from fractions import Fraction as F

import numpy as np
import pytest
from oracles import NAMES
from random_networks import random_network

import psi_exact
from psi_exact import encoders

WORKED = encoders.threshold([1, 1, 1], 2)


@pytest.mark.parametrize("prior", [[F(9, 10), F(8, 10), F(3, 10)], [0.9, 0.8, 0.3], ["9/10", "0.8", "3e-1"]])
def test_the_worked_case(prior):
    circuit = psi_exact.compile(WORKED)
    for scores in psi_exact.score(WORKED, prior, arithmetic="rational"), circuit.score(prior, arithmetic="rational"):
        assert scores.p_fixed == F(399, 500)
        assert [getattr(scores, name)[0] for name in NAMES] == [
            F(31, 43),
            F(31, 38),
            F(31, 50),
            F(129, 133),
            F(93, 133),
        ]


@pytest.mark.parametrize("seed", range(40))
def test_fractions_equal_the_definitions(seed):
    network, fixed, prior = random_network(seed)
    scores = psi_exact.score(network, prior, arithmetic="rational")
    worlds = {
        world: math.prod(prior[i][c] for i, c in enumerate(world))
        for world in itertools.product(range(len(prior[0])), repeat=len(prior))
    }
    p_fixed = sum(p for world, p in worlds.items() if fixed(world))
    assert scores.p_fixed == p_fixed
    for i, y in enumerate(network.observed.tolist()):
        wrong = {world: p for world, p in worlds.items() if world[i] != y}
        unfixed_if_kept = {world: p for world, p in wrong.items() if not fixed((*world[:i], y, *world[i + 1 :]))}
        cause = sum(p for world, p in unfixed_if_kept.items() if fixed(world))
        wrong_and_fixed = sum(p for world, p in wrong.items() if fixed(world))
        expected = {
            "ps": (cause, wrong_and_fixed),
            "pn": (cause * prior[i][y], sum(unfixed_if_kept.values()) * prior[i][y]),
            "pns": (cause, sum(wrong.values())),
            "posterior": (wrong_and_fixed, p_fixed),
            "blame": (cause, p_fixed),
        }
        for name, (top, bottom) in expected.items():
            assert type(getattr(scores, name)[i]) is F
            assert getattr(scores, name)[i] == (top / bottom if bottom else 0), name
    assert scores.suggested.tolist() == psi_exact.score(network, np.array(prior, dtype=float)).suggested.tolist()


def test_far_below_the_smallest_float():
    scores = psi_exact.score(encoders.threshold([1] * 40, 40, prior=1e-10), arithmetic="rational")
    assert scores.p_fixed == F(1, 10**400)
    assert scores.log_p_fixed == pytest.approx(-400 * math.log(10), rel=1e-15)


def test_the_encoded_prior_is_read_as_it_was_written():
    network = encoders.threshold([1, 1], 2, prior=0.7)
    assert psi_exact.score(network, arithmetic="rational").p_fixed == F(49, 100)
    nearly_certain = encoders.threshold([-1], 0, prior=[[1e-20, 1]])
    assert float(psi_exact.score(nearly_certain, arithmetic="rational").p_fixed) == 1e-20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": F(3, 2)}, "between 0 and 1"),
        ({"prior": "1/0"}, "numbers or fractions"),
        ({"prior": [0.1, math.nan, 0.1]}, "numbers or fractions"),
        ({"engine": "lifted"}, "works in floats"),
        ({"engine": "sampling"}, "works in floats"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(psi_exact.InputError, match=message):
        psi_exact.score(WORKED, arithmetic="rational", **options)


def test_long_fractions_count_against_the_budget():
    with pytest.raises(psi_exact.TooLargeError, match="smaller denominators"):
        psi_exact.score(encoders.threshold([1] * 400, 200), F(1, 10**200), arithmetic="rational")
