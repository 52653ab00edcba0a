"""The learnt prior is the same whichever code the linear algebra runs."""

import io
import os
import subprocess
import sys

import numpy as np
from scipy import sparse

from psi_exact.noise.joined import Evidence
from psi_exact.noise.learning import first_estimate
from psi_exact.noise.revising import CheckedTests, revised
from psi_exact.noise.smoothing import BLOCK
from psi_exact.noise.space import common_space


def priors():
    """On binary features, where many rows are equally near: narrow, past one block, and wide."""
    rng, found = np.random.default_rng(0), []
    for n_rows, n_columns, n_trusted in [(150, 12, 0), (150, 12, 30), (BLOCK + 50, 8, 0), (150, 400, 30)]:
        X = (rng.random((n_rows, n_columns)) < 0.4) * 1.0
        y = (X[:, :3].sum(axis=1) + rng.normal(0, 0.5, n_rows) > 1.2) * 1
        space = common_space([sparse.csr_array(X)], False)
        estimate = first_estimate(Evidence(space, y, n_rows - n_trusted, n_trusted, 2, "auto"))
        verified = np.where(np.arange(n_rows - n_trusted) < 20, 1, -1)
        found.append(revised(estimate, verified, CheckedTests(*np.zeros((3, 0), int)), None).by_class)
    return np.hstack(found)


def test_an_older_cpu_learns_the_same_prior():
    older = os.environ | {"OPENBLAS_CORETYPE": "Nehalem", "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4"}
    run = subprocess.run([sys.executable, __file__], env=older, capture_output=True, check=True)
    np.testing.assert_allclose(np.loadtxt(io.BytesIO(run.stdout)), priors(), rtol=0, atol=1e-7)


if __name__ == "__main__":
    np.savetxt(sys.stdout, priors())
