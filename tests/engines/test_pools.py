"""The lifted engine's short cuts for thousands of rows, against sums in extended precision."""

import math
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from oracles import NAMES, assert_scores, residual_by_convolution
from random_networks import many_valued

import psi_exact
from psi_exact.base.budget import Budget
from psi_exact.engines.lifted.transform import interpolation, power_sums
from psi_exact.engines.lifted.transform.changes import Changes
from psi_exact.engines.lifted.transform.frequencies import frequencies_that_matter
from psi_exact.engines.lifted.transform.roots import staircase_kernel
from psi_exact.engines.lifted.untilted import UntiltedSum
from psi_exact.networks.reach import NEGLIGIBLE
from psi_exact.networks.rules.staircase import Staircase
from psi_exact.networks.tilting import UntiltedWindows, Window

N_ROWS = 2000
ROWS = [0, 1, 2, 3, 50]  # the first few are the odd ones out


def long_tails(rng, shape):
    weights = np.rint(3 * rng.standard_t(3, shape)).clip(-40, 40)
    weights[:2] = rng.integers(-150, 150, (2, shape[1]))
    return weights, rng.beta(0.5, 5, shape[0]).clip(0.002, 0.998)


def heavy_and_unlikely(rng, shape):
    weights, p_wrong = long_tails(rng, shape)
    weights[:4], p_wrong[:4] = rng.integers(-900, 900, (4, shape[1])), [1e-3, 1e-6, 1e-9, 1e-14]
    return weights, p_wrong


def some_at_even_odds(rng, shape):
    weights, p_wrong = long_tails(rng, shape)
    p_wrong[:4] = 0.5, 0.5, 1 - 1e-9, 1
    return weights, p_wrong


def nearly_periodic(rng, shape):
    """High frequencies matter too."""
    weights, p_wrong = 3 * rng.integers(-2, 3, shape), np.full(shape[0], 0.05)
    weights[:3] += 1
    return weights, p_wrong


def all_alike(rng, shape):
    """Round-off then leans one way."""
    return np.tile(np.arange(1, shape[1] + 1), (shape[0], 1)), np.full(shape[0], 0.1)


KINDS = [long_tails, heavy_and_unlikely, some_at_even_odds, nearly_periodic, all_alike]


def case(kind, n_values, lead=0.0, seed=0):
    """Weights and prior as rows x values, and the threshold `lead` deviations above the mean."""
    rng = np.random.default_rng(seed)
    changes, p_wrong = kind(rng, (N_ROWS, n_values - 1))
    weights = np.column_stack([np.zeros(N_ROWS), changes]).astype(np.int64)
    prior = np.column_stack([1 - p_wrong, p_wrong[:, None] * rng.dirichlet(np.ones(n_values - 1), N_ROWS)])
    means = (weights * prior).sum(axis=1, keepdims=True)
    return weights, prior, round(means.sum() + lead * math.sqrt((prior * (weights - means) ** 2).sum()))


def distribution(weights, prior):
    """The sums, and their chances."""
    lowest, chances = 0, np.ones(1, dtype=np.longdouble)
    for row, law in zip(weights, prior.astype(np.longdouble), strict=True):
        wider = np.zeros(len(chances) + np.ptp(row), dtype=np.longdouble)
        for shift, chance in zip(row - row.min(), [1 - law[1:].sum(), *law[1:]], strict=True):
            wider[shift : shift + len(chances)] += chance * chances
        first, last = np.flatnonzero(wider > 1e-60)[[0, -1]]
        lowest, chances = lowest + row.min() + first, wider[first : last + 1]
    return lowest + np.arange(len(chances)), chances


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n_values", [2, 4])
def test_round_off_keeps_within_its_bound(kind, n_values):
    weights, prior, need = case(kind, n_values, 0.7)
    tally, merged = UntiltedSum(weights.T.copy()), prior.T.copy()
    _, tails, bound = tally.tails(merged, tally.windows.under(merged), Staircase.one_step(need), Budget())
    assert bound < 1e-12
    for row in ROWS:
        sums, chances = distribution(np.delete(weights, row, axis=0), np.delete(prior, row, axis=0))
        expected = [chances[sums + weight >= need].sum() for weight in weights[row]]
        assert abs(tails[:, row] - expected).max() <= bound


@pytest.mark.parametrize("kind", KINDS[:3])
@pytest.mark.parametrize("lead", [1, 5])
@pytest.mark.parametrize(("n_values", "pool"), [(2, power_sums.PowerSums), (4, interpolation.Interpolation)])
def test_pooled_rows_have_the_true_scores(kind, lead, n_values, pool):
    weights, prior, need = case(kind, n_values, lead, seed=1)
    with mock.patch.object(pool, "tails", autospec=True, side_effect=pool.tails) as pooled:
        scores = psi_exact.score(many_valued(weights, need, prior))
    assert pooled.called
    expected = residual_by_convolution(weights, need, prior, [0], [1], ROWS)
    assert_scores(replace(scores, **{name: getattr(scores, name)[ROWS] for name in NAMES}), expected, atol=1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_the_frequencies_and_sums_that_are_left_out_are_negligible(kind):
    weights, prior, _ = case(kind, 3)
    window = UntiltedWindows(weights.T).under(prior.T, forced_rows=0)
    sums, chances = distribution(weights, prior)
    assert chances[(sums < window.first) | (sums > window.last)].sum() < 2 * math.exp(-NEGLIGIBLE)

    changes = Changes(weights.T)
    frequencies, bounds = frequencies_that_matter(changes, changes.masses(prior.T[0] * prior.T[1:]), window.size)
    angles = np.arange(window.size // 2 + 1) * (2 * np.pi / window.size)
    sizes = np.prod([abs(law @ np.exp(1j * np.outer(row, angles))) for row, law in zip(weights, prior, strict=True)], 0)
    assert len(frequencies) < len(angles) / 2
    assert (sizes[frequencies] <= bounds * (1 + 1e-9)).all()
    assert np.delete(sizes, frequencies).max() < math.exp(-NEGLIGIBLE)


@pytest.mark.parametrize("cuts", [[3], [-900, -100, 0, 155, 156, 900], list(range(-100, 150, 5))])
def test_a_staircase_has_the_transform_of_its_cells(cuts):
    heights, frequencies = np.linspace(0, 1, len(cuts) + 1), np.array([0, 1, 2, 7, 100, 128])
    found = staircase_kernel(frequencies, Staircase(np.array(cuts), heights), Window(256, -100, 200), 0.25)
    cells = np.array([heights[sum(cut <= total for cut in cuts)] for total in range(-100, 156)]) - 0.25
    np.testing.assert_allclose(found, np.exp(2j * np.pi * np.outer(frequencies, range(256)) / 256) @ cells, atol=1e-10)
