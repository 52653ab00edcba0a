"""Conjoining diagrams in PySDD, against the truth tables of the parts."""

import itertools
import time

import numpy as np
import pytest

from psi_exact import TooLargeError
from psi_exact.base.budget import Budget
from psi_exact.engines.sdd.conjunction import conjoined
from psi_exact.networks.rules.diagram import Diagram
from psi_exact.networks.rules.threshold import Threshold


def threshold(rows, changes, bound):
    return Threshold(np.asarray(rows), np.vstack([np.zeros(len(rows), dtype=int), changes]), bound).diagram(Budget())


@pytest.mark.parametrize("seed", range(30))
def test_it_holds_where_all_parts_do(seed):
    rng = np.random.default_rng(seed)
    n_values, n_rows = [(2, 7), (3, 5), (4, 4)][seed % 3]
    worlds = np.array(list(itertools.product(range(n_values), repeat=n_rows)))
    parts, expected = [], np.ones(len(worlds), dtype=bool)
    for _ in range(rng.integers(1, 5)):
        rows = rng.permutation(n_rows)[: rng.integers(1, n_rows + 1)]
        changes, bound = rng.integers(-9, 10, (n_values - 1, len(rows))), int(rng.integers(-9, 6))
        parts.append(threshold(rows, changes, bound))
        expected &= [sum(changes[w[r] - 1, k] for k, r in enumerate(rows) if w[r]) >= bound for w in worlds]
    assert conjoined(parts, n_values, Budget()).outcomes(worlds).tolist() == expected.tolist()


def parity(rows):
    return Diagram(np.asarray(rows), (np.array([[0], [1]]), *[np.array([[0, 1], [1, 0]])] * (len(rows) - 1)))


def test_deep_circuits_do_not_overflow_the_stack():
    n_rows = 1000  # the usual stack ends at 171
    both = conjoined([parity(range(n_rows)), parity(range(0, n_rows, 2))], 2, Budget())
    worlds = np.random.default_rng(0).integers(0, 2, (50, n_rows))
    assert both.outcomes(worlds).tolist() == (worlds.sum(axis=1) % 2 * (worlds[:, ::2].sum(axis=1) % 2) > 0).tolist()
    with pytest.raises(TooLargeError, match="apply is safe with"):
        conjoined([parity(range(9000))], 2, Budget())


def test_a_conjunction_that_may_explode_is_refused_before_it_starts():
    rng, started = np.random.default_rng(0), time.process_time()
    parts = [threshold(range(60), np.sort(rng.integers(1, 30, (1, 60)))[:, ::-1], 400) for _ in range(4)]
    with pytest.raises(TooLargeError, match="steps of SDD apply"):
        conjoined(parts, 2, Budget())
    assert time.process_time() - started < 10
