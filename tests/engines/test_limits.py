"""Jobs past the budget, in a process of their own: a crash or a memory peak must show."""

import math
import subprocess
import sys

import pytest

import psi_exact
from psi_exact.base.budget import FEWER_LABELS, Budget, Work, advised
from psi_exact.base.errors import Option

SCRIPT = """
import resource
import sys
import numpy as np
import psi_exact
from psi_exact import encoders
from sklearn.naive_bayes import BernoulliNB, MultinomialNB
from sklearn.tree import DecisionTreeClassifier

rng = np.random.default_rng(0)

def refit(model, X, n_classes=2):
    y = np.arange(len(X)) % n_classes
    return psi_exact.score(encoders.encode(model, X, y, X[0], 1, exact_for="refit"))

def halfway(weights, engine):
    return psi_exact.score(encoders.threshold(weights, sum(weights) // 2), 0.1, engine)

for call in sys.argv[1:]:
    try:
        print(eval(call).p_fixed)
    except psi_exact.TooLargeError as error:
        print(error)
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
REFUSED = [
    "refit(BernoulliNB(), rng.integers(2, size=(232, 16)))",
    "refit(BernoulliNB(), rng.integers(2, size=(40, 16)))",
    "refit(BernoulliNB(), rng.integers(2, size=(90, 2)), 6)",
    "refit(MultinomialNB(), rng.random((100_000, 30)))",
    "refit(DecisionTreeClassifier(max_depth=1), rng.random((60, 4)))",
    "halfway(rng.integers(1, 10**12, 200).tolist(), 'lifted')",
    "halfway(rng.integers(1, 100, 50_000).tolist(), 'sdd')",
    "psi_exact.compile(encoders.threshold([1] * 40_000, 1))",
]
DEEP = "psi_exact.compile(encoders.threshold([1] * 3000, 1)).score(1e-4)"


@pytest.mark.skipif(sys.platform == "win32", reason="needs the resource module")
def test_large_jobs_are_refused_in_little_memory_and_a_deep_circuit_is_counted():
    done = subprocess.run([sys.executable, "-c", SCRIPT, *REFUSED, DEEP], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    lines = done.stdout.splitlines()
    *refusals, (deep, _) = zip(lines[::2], lines[1::2], strict=True)
    for call, (answer, peak) in zip(REFUSED, refusals, strict=True):
        assert "What would fit" in answer, call
        assert int(peak) * (1 if sys.platform == "darwin" else 1024) < 2e9, call
    assert float(deep) == pytest.approx(1 - (1 - 1e-4) ** 3000)


@pytest.mark.parametrize(("refits", "may_fit"), [(1e5, True), (1e12, False), (math.inf, False)])
def test_a_larger_budget_is_advised_only_where_one_may_do(refits, may_fit):
    with pytest.raises(psi_exact.TooLargeError) as refusal:
        Budget().require(Work.REFITS, refits)
    error = advised(refusal.value, FEWER_LABELS)
    assert "What would fit: fewer labels" in str(error)
    assert (Option("budget") in error.options, "a larger budget=" in str(error)) == (may_fit, may_fit)
