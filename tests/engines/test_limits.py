"""Jobs past the budget, each in a process of its own: a crash or a memory peak must show."""

import subprocess
import sys

import pytest

SCRIPT = """
import resource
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

try:
    print({call}.p_fixed)
except psi_exact.TooLargeError as error:
    print(error)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def run(call):
    done = subprocess.run([sys.executable, "-c", SCRIPT.format(call=call)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    answer, peak = done.stdout.splitlines()
    return answer, int(peak) * (1 if sys.platform == "darwin" else 1024)


@pytest.mark.skipif(sys.platform == "win32", reason="needs the resource module")
@pytest.mark.parametrize(
    "call",
    [
        "refit(BernoulliNB(), rng.integers(2, size=(232, 16)))",
        "refit(BernoulliNB(), rng.integers(2, size=(40, 16)))",
        "refit(BernoulliNB(), rng.integers(2, size=(90, 2)), 6)",
        "refit(MultinomialNB(), rng.random((100_000, 30)))",
        "refit(DecisionTreeClassifier(max_depth=1), rng.random((60, 4)))",
        "halfway(rng.integers(1, 10**12, 200).tolist(), 'lifted')",
        "halfway(rng.integers(1, 100, 50_000).tolist(), 'sdd')",
        "psi_exact.compile(encoders.threshold([1] * 40_000, 1))",
    ],
)
def test_past_the_budget_is_refused_in_little_memory(call):
    answer, peak = run(call)
    assert "What would fit" in answer
    assert peak < 2e9


@pytest.mark.skipif(sys.platform == "win32", reason="needs the resource module")
def test_a_deep_circuit_leaves_the_interpreter_alive():
    answer, _ = run("psi_exact.compile(encoders.threshold([1] * 3000, 1)).score(1e-4)")
    assert float(answer) == pytest.approx(1 - (1 - 1e-4) ** 3000)
