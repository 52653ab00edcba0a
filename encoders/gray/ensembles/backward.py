"""The pass from the last stage of boosting to the first, which `boosting.py` derives. Every error makes it."""

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.compiling import compiled_in_order


@compiled_in_order
def pulls(leaves: Array, reached: Array, gains: Array, curvatures: Array) -> Array:
    """Test rows x training rows. The test rows go side by side in vector instructions, and never mix.

    Each array has a line for each stage: of the rows' leaves, the test rows' (one in each model), the leaves' gains
    and the rows' curvatures. One model is done at a time, which keeps its rows in the processor's cache.
    """
    (n_stages, n_lanes, n_models), n_rows = reached.shape, leaves.shape[1] // reached.shape[2]
    found, gradient = np.empty((n_lanes, leaves.shape[1]), np.float32), np.empty((n_rows, n_lanes), np.float32)
    steps, total = np.zeros((n_stages, gains.shape[1], n_lanes), np.float32), np.empty(n_lanes, np.float32)
    width = gains.shape[1] // n_models
    for model in range(n_models):
        first, gradient[:] = model * n_rows, 0
        for stage in range(n_stages - 1, -1, -1):
            for lane in range(n_lanes):
                steps[stage, reached[stage, lane, model], lane] += 1
            for leaf in range(model * width, (model + 1) * width):
                for lane in range(n_lanes):
                    steps[stage, leaf, lane] *= gains[stage, leaf]
            for row in range(n_rows if stage else 0):
                here, before = np.uintp(leaves[stage, first + row]), np.uintp(leaves[stage - 1, first + row])
                bend = curvatures[stage, first + row]
                for lane in range(n_lanes):
                    gradient[row, lane] -= steps[stage, here, lane] * bend
                    steps[stage - 1, before, lane] += gradient[row, lane]
        for row in range(first, first + n_rows):
            total[:] = 0
            for stage in range(n_stages):
                here = np.uintp(leaves[stage, row])
                for lane in range(n_lanes):
                    total[lane] += steps[stage, here, lane]
            for lane in range(n_lanes):
                found[lane, row] = total[lane]
    return found
