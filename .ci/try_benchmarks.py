"""Run each benchmark at a tiny size, in one process, so that none falls behind the package."""

import contextlib
import io
import runpy
import sys
import time
from pathlib import Path

FOLDER = Path(__file__).resolve().parent.parent / "benchmarks"
# The arguments, and something that a finished run prints.
TINY = {
    "checking": (
        "--part tuning --tables cars --noises uniform --models logistic --seeds 1 --scale 0.2 --errors 1",
        "refit",
    ),
    "gain": ("--part tuning --tables cancer --noises uniform --models logistic --seeds 1 --scale 0.4", "carried over"),
    "causes": ("--part tuning --tables cars --plants rule --models logistic --seeds 1 --scale 0.2 --no-peers", "rule"),
    "circuits": ("--tables votes --models stump --turns 1", "stump"),
    "data_values": ("--cases values-nearest-100", "nearest"),
    "removal": ("--tables cars --models logistic --seeds 1 --scale 0.2 --subsets 5", "backdoor"),
    "tuning": ("accounts --tables cancer --seeds 1 --scale 0.3", "DIFFERING"),
    "summaries": (str(FOLDER / "results" / "checking.csv.gz"), "refit"),
    "fidelity": ("--models ridge --tables votes --rows 100 --worlds 20", "gap in"),
    "fidelity_with_cause": ("--models ridge --tables cancer --scale 0.4 --errors 1 --worlds 10", "mean gap"),
    "solved_refits": ("--tables embeddings --scale 0.04 --worlds 2 --errors 2", "embeddings"),
    "groups": ("--tables cancer --rows 200 --test-rows 20 --runs 1", "cleanlab"),
    "jointly": ("--models logistic --tables spam --rows 100 --worlds 30 --questions 1", "mean_gap"),
    "versions": ("--models logistic --tables spam --seeds 1 --past 0 --rows 200 --harmless 20 --worlds 4", "gap"),
    "review": ("stopping --tables votes", "holdout_gain"),
    "features": ("--features ranking jointly semivalues --examples votes", "semivalues"),
    "speed": ("--parts large_circuit --scale 0.02", "a new prior"),
    "lifted_paths": ("--paths interpolation --scale 0.02", "without it"),
    "whole_jobs": ("--parts logistic_on_adult --scale 0.01", "cross_val_predict"),
}

if __name__ == "__main__":
    sys.path.insert(0, str(FOLDER))
    for name, (arguments, sign) in TINY.items():
        sys.argv, started = [name, *arguments.split()], time.perf_counter()
        with contextlib.redirect_stdout(io.StringIO()) as output:
            runpy.run_module(name, run_name="__main__", alter_sys=True)
        assert sign in output.getvalue(), f"{name} printed: {output.getvalue()}"
        print(f"benchmarks/{name}.py ran in {time.perf_counter() - started:.0f} s.")
