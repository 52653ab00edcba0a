"""The time and memory that `data_values` takes on each of the suite's cases."""

import argparse
import time
from functools import partial

from speed import peak, row, run_parts

import psi_exact


def timed(name, _):
    case, start = psi_exact.load_case(name), time.perf_counter()
    psi_exact.data_values(case.model, case.X, case.y, case.X_test, case.y_test)
    sizes = f"{len(case.y):,} x {case.X.shape[1]}", str(len(case.y_test))
    row(f"`{name}`", *sizes, f"{time.perf_counter() - start:.1f}", f"{peak():.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", default=psi_exact.case_names("values"))
    run_parts([partial(timed, name) for name in parser.parse_args().cases], None)
