"""BoostIn and LeafInfluence from the `tree_influence` package, in their forms for a change of label.

The package has wheels up to Python 3.10, so `influences` runs this file in an environment of its own. That needs
tree_influence (without its dependencies), numpy<2, scikit-learn<1.4, pandas, lightgbm, xgboost and catboost.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np

LIBRARIES = ("XGBClassifier", "LGBMClassifier")


def influences(python, model, X, y, X_test, y_test, full=False):
    """For each method, what giving each row each class does for each test row: test rows x classes x rows.

    LeafInfluence follows a change through the changed row's own later scores, and with `full` through all rows'.
    """
    if python is None or type(model).__name__ not in LIBRARIES:
        return {}
    parameters = {name: value for name, value in model.get_params().items() if value is not None and value == value}
    X, X_test = (part.toarray() if hasattr(part, "toarray") else part for part in (X, X_test))
    with tempfile.TemporaryDirectory() as folder:
        given, found = Path(folder, "given.npz"), Path(folder, "found.npz")
        np.savez(given, X=X, y=y, X_test=X_test, y_test=y_test)
        job = json.dumps([type(model).__name__, parameters, full])
        subprocess.run([python, "-Wignore", __file__, job, given, found], check=True, stdout=subprocess.DEVNULL)
        return dict(np.load(found))


def main(job, given, found):
    sys.modules["tree_influence.explainers.trex"] = MagicMock()  # another method, which would need PyTorch
    from lightgbm import LGBMClassifier
    from tree_influence.explainers import BoostInLE, LeafInfluenceLE, LeafInfluenceSPLE
    from xgboost import XGBClassifier

    (kind, parameters, full), data = json.loads(job), np.load(given)
    X, y, X_test, y_test = (data[name] for name in ("X", "y", "X_test", "y_test"))
    X, X_test, classes = X.astype(np.float32), X_test.astype(np.float32), np.unique(y)
    # The package takes it that XGBoost starts from even odds.
    model = LGBMClassifier(**parameters) if kind == "LGBMClassifier" else XGBClassifier(**parameters, base_score=0.5)
    model.fit(X, y)
    methods = {"BoostIn": BoostInLE(), "LeafInfluence": LeafInfluenceLE() if full else LeafInfluenceSPLE()}
    effects = {}
    for name, method in methods.items():
        targets = np.repeat(classes, len(y_test))
        method.fit(model, X, y, target_labels=targets)
        harm = method.get_local_influence(
            np.tile(X_test, (len(classes), 1)), np.tile(y_test, len(classes)), target_labels=targets
        )
        effects[name] = -harm.T.reshape(len(classes), len(y_test), -1).transpose(1, 0, 2) * (y != classes[:, None])
    np.savez(found, **effects)


if __name__ == "__main__":
    main(*sys.argv[1:])
