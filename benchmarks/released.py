"""The orders that another version of psi-exact gives. It runs as a script in that version's own environment."""

import pickle
import subprocess
import sys


def orders(python, *arguments, **options):
    """For each error, its training rows from the first to check. The arguments are those of `explain`."""
    return _asked(python, "top", arguments, [options])[0]


def rankings(python, arguments, each):
    """The one order for all errors, under `each` set of options."""
    return _asked(python, "ranking", arguments, each)


def _asked(python, *question):
    run = subprocess.run([python, "-P", __file__], input=pickle.dumps(question), stdout=subprocess.PIPE, check=True)
    return pickle.loads(run.stdout)


def _answer(result, wanted):
    if wanted == "ranking":
        return result.ranking.index.tolist()
    return {row: listed["train_row"].tolist() for row, listed in result.top(len(result.prior)).groupby("test_row")}


if __name__ == "__main__":
    import warnings

    import psi_exact

    warnings.simplefilter("ignore")
    wanted, arguments, each = pickle.load(sys.stdin.buffer)
    pickle.dump([_answer(psi_exact.explain(*arguments, **options), wanted) for options in each], sys.stdout.buffer)
