"""pyDVL's samplers of semivalues, as a program for `psi-exact bench`. It runs in an environment of its own.

python -m venv dvl && dvl/bin/pip install pydvl==0.10.0
psi-exact bench --score shapley --method 'dvl/bin/python benchmarks/pydvl_sampler.py {case} {samples} {seed} {score}'

Shapley values come from its permutation sampler, and Banzhaf values from its maximum sample reuse. It takes cases of
two classes that store their network, with no residual or cause. A sample is one coalition whose worth is looked up.
"""

import json
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
from pydvl.valuation import MinUpdates, MSRBanzhafValuation, PermutationSampler, ShapleyValuation
from pydvl.valuation.games import Game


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


def main(path, samples, seed, score):
    game = Relabelling(json.loads(Path(path).read_text()))
    if score == "shapley":
        is_done = MinUpdates(max(int(samples) // game.n_players, 2))
        method = ShapleyValuation(game.u, PermutationSampler(seed=int(seed)), is_done, progress=False)
    else:
        method = MSRBanzhafValuation(game.u, MinUpdates(int(samples) // 2), seed=int(seed), progress=False)
    result = method.fit(game.data).result
    table = np.outer(np.ones(len(game.observed)), [0, 0, np.nan])
    table[game.players[result.indices]] = np.column_stack([result.values, result.stderr, result.counts])
    print("row,estimate,stderr,trials")
    for row, line in enumerate(table):
        print(row, *line, sep=",")


if __name__ == "__main__":
    main(*sys.argv[1:])
