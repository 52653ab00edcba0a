"""The orders that another version of psi-exact gives. It runs as a script in that version's own environment."""

import pickle
import subprocess
import sys


def orders(python, *arguments, **options):
    """For each error, its training rows from the first to check. The arguments are those of `explain`."""
    problem = pickle.dumps((arguments, options))
    return pickle.loads(
        subprocess.run([python, "-P", __file__], input=problem, stdout=subprocess.PIPE, check=True).stdout
    )


if __name__ == "__main__":
    import warnings

    import psi_exact

    warnings.simplefilter("ignore")
    arguments, options = pickle.load(sys.stdin.buffer)
    top = psi_exact.explain(*arguments, **options).top(len(arguments[2]))
    pickle.dump({row: listed["train_row"].tolist() for row, listed in top.groupby("test_row")}, sys.stdout.buffer)
