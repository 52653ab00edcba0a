"""The truth that gray boxes are held to: a model refitted in fresh worlds. Only the prior comes from psi-exact."""

import warnings
from dataclasses import dataclass

import joblib
import numpy as np
import tables
from models import MODELS, TAKE_COUNTS
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier

import psi_exact

TEST_ROWS = 400


@dataclass
class Setting:
    """A table with 10% wrong labels planted, and worlds x rows of labels drawn from its prior (rows x classes)."""

    train: tables.Table
    test: tables.Table
    y: np.ndarray
    prior: np.ndarray
    worlds: np.ndarray

    def features(self, model_name):
        return [part.counts if model_name in TAKE_COUNTS else part.X for part in (self.train, self.test)]


def setting(table_name, n_rows, n_worlds, prior="auto"):
    rng = np.random.default_rng(0)
    train, test = tables.load(table_name).split(0, n_rows, TEST_ROWS)
    y = tables.with_noise(train, "uniform", rng)
    prior = psi_exact.explain(RidgeClassifier(), train.X, y, train.X[:0], y[:0], prior).prior.to_numpy()
    worlds = (rng.random((n_worlds, len(y), 1)) > prior.cumsum(axis=1)[:, :-1]).sum(axis=2)
    return Setting(train, test, y, prior, worlds)


def refitted(model_name, X, worlds, X_test, y_test):
    """Whether each refit gets each test row right, and its lead for the right class: each worlds x test rows."""
    warnings.simplefilter("ignore")
    right, leads = [], []
    for labels in worlds:
        classes, codes = np.unique(labels, return_inverse=True)  # XGBoost takes no gap in the classes
        model = clone(MODELS[model_name]).fit(X, codes)
        right.append(classes[np.ravel(model.predict(X_test))] == y_test)
        scores, is_own = _class_scores(model, X_test), classes == y_test[:, None]
        leads.append(
            scores.max(axis=1, where=is_own, initial=-1e300) - scores.max(axis=1, where=~is_own, initial=-1e300)
        )
    return np.array(right), np.array(leads)


def _class_scores(model, X):
    if hasattr(model, "predict_joint_log_proba"):
        return model.predict_joint_log_proba(X)
    if not hasattr(model, "decision_function"):
        return model.predict_proba(X).astype(float)
    scores = model.decision_function(X)
    return scores if scores.ndim == 2 else np.column_stack([0 * scores, scores])


def truth(table_name, model_name, n_rows, n_worlds, folder=None):
    """The setting, and what `refitted` gives for it. Both are kept in `folder` for later runs."""
    case = _kept(folder, (table_name, n_rows, n_worlds), lambda: setting(table_name, n_rows, n_worlds))
    X, X_test = case.features(model_name)
    key = (table_name, n_rows, n_worlds, model_name)
    return case, *_kept(folder, key, lambda: refitted(model_name, X, case.worlds, X_test, case.test.y))


def _kept(folder, key, make):
    if folder is None:
        return make()
    path = folder / f"{'-'.join(map(str, key))}.joblib"
    if not path.exists():
        joblib.dump(make(), path)
    return joblib.load(path)
