"""pyDVL's samplers of semivalues, as a program for `psi-exact bench`. It runs in an environment of its own.

python -m venv dvl && dvl/bin/pip install pydvl==0.10.0
psi-exact bench --score shapley --method 'dvl/bin/python benchmarks/pydvl_sampler.py {case} {samples} {seed} NAME'

NAME is permutations or truncated for Shapley values, and reuse for Banzhaf values. A case of data values gets pyDVL's
own utility. A network must be stored in its case, and have two classes and no residual or cause.
"""

import json
import sys
from fractions import Fraction
from pathlib import Path
from unittest.mock import patch

import numpy as np
from pydvl import valuation as dvl
from pydvl.valuation.games import Game
from sklearn.utils import all_estimators


class Relabelling(Game):
    def __init__(self, case):
        self.network, self.observed = (
            case["network"],
            np.array(case.get("observed") or [0] * len(case["network"]["weights"])),
        )
        prior = case["prior"] if isinstance(case["prior"], list) else [case["prior"]] * len(self.observed)
        self.players = np.flatnonzero([Fraction(p) for p in prior])
        super().__init__(len(self.players), score_range=(0, 1))

    def _score(self, X):
        changed = np.zeros(len(self.observed), dtype=int)
        changed[self.players[X[:, 0].astype(int)]] = 1
        if self.network["kind"] == "threshold":
            return float(changed @ self.network["weights"] >= self.network["threshold"])
        node, labels = 0, (self.observed ^ changed).tolist()
        for row, layer in zip(self.network["rows"], self.network["layers"], strict=True):
            node = layer[node][labels[row]]
        return float(node)


def refitting(data):
    """The utility and the training rows."""
    X, y, X_test, y_test = (np.array(data[key]) for key in ("X", "y", "X_test", "y_test"))
    model = dict(all_estimators("classifier"))[data["model"]](**data["parameters"])
    scorer = dvl.SupervisedScorer("accuracy", dvl.Dataset(X_test, y_test), default=0.0, range=(0, 1))
    return dvl.ModelUtility(model, scorer), dvl.Dataset(X, y)


def valuation(name, utility, samples, n_players, seed):
    if name == "reuse":
        return dvl.MSRBanzhafValuation(utility, dvl.MinUpdates(samples // 2), seed=seed)
    is_done = dvl.MinUpdates(max(samples // n_players, 2))
    if name == "truncated":
        return dvl.TMCShapleyValuation(utility, dvl.RelativeTruncation(rtol=0.01), is_done, seed=seed)
    return dvl.ShapleyValuation(utility, dvl.PermutationSampler(seed=seed), is_done)


def main(path, samples, seed, name):
    case = json.loads(Path(path).read_text())
    if "network" in case:
        game = Relabelling(case)
        utility, data, players, n_rows = game.u, game.data, game.players, len(game.observed)
    else:
        utility, data = refitting(case["data"])
        players, n_rows = np.arange(len(data)), len(data)
    method = valuation(name, utility, int(samples), len(players), int(seed))
    kind, call = (Relabelling, "_score") if "network" in case else (type(utility.model), "fit")
    with patch.object(kind, call, autospec=True, side_effect=getattr(kind, call)) as calls:
        result = method.fit(data).result
    table = np.outer(np.ones(n_rows), [0, 0, np.nan, calls.call_count])
    stderr = np.nan_to_num(result.stderr)  # round-off can make a variance of 0 negative
    table[players[result.indices], :3] = np.column_stack([result.values, stderr, result.counts])
    print("row,estimate,stderr,trials,calls")
    for row, line in enumerate(table):
        print(row, *line, sep=",")


if __name__ == "__main__":
    main(*sys.argv[1:])
