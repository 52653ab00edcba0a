"""The pass from the last stage of boosting to the first, which `boosting.py` derives. Every error makes it."""

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.compiling import compiled


@compiled
def pulls(leaves: Array, reached: Array, gains: Array, curvatures: Array) -> Array:
    """Each array has a line for each stage: of the rows' leaves, the test row's, the leaves' gains and the rows'."""
    gradient, total = np.zeros(leaves.shape[1]), np.zeros(leaves.shape[1])
    sums = np.zeros(gains.shape[1])
    for stage in range(len(leaves) - 1, -1, -1):
        for leaf in reached[stage]:
            sums[leaf] += 1
        steps, sums = sums * gains[stage], np.zeros(len(sums))
        here, before, bends = leaves[stage], leaves[max(stage - 1, 0)], curvatures[stage]
        for row in range(len(here)):
            step = steps[here[row]]
            total[row] += step
            gradient[row] -= step * bends[row]
            sums[before[row]] += gradient[row]
    return total
