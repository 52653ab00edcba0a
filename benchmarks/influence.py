"""Influence of a changed label on a test row's margin, as the literature has it. It uses nothing of psi-exact.

Logistic regression has Koh and Liang's influence function, naive Bayes the exact effect of one change, and trees the
share of their leaves that two rows have in common.
"""

import numpy as np
from scipy import linalg, sparse
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, MultinomialNB

FREE_INTERCEPT = 30.0  # a constant feature this large is hardly penalised


def influence(model, X, y, X_test, y_test):
    """For a fitted model, the gain from giving each row each class: test rows x classes x rows."""
    gains = _by_class(model, X, y, X_test, y_test)
    return gains - gains[:, y, np.arange(len(y))][:, None]


def influence_of_removal(model, X, y, X_test, y_test):
    """The gain from leaving out each row: test rows x rows. A row pulls by its residual, or in naive Bayes in full."""
    gains = _by_class(model, X, y, X_test, y_test)
    expected = 0 if isinstance(model, BernoulliNB | MultinomialNB) else model.predict_proba(X)
    return np.einsum("tcr,rc->tr", gains, expected - np.eye(gains.shape[1])[y])


def _by_class(model, X, y, X_test, y_test):
    chances = model.predict_proba(X_test)
    classes = np.eye(chances.shape[1])
    contrasts = classes[y_test] - classes[np.where(classes[y_test], -1, chances).argmax(axis=1)]
    by_kind = {LogisticRegression: _logistic, BernoulliNB: _naive_bayes, MultinomialNB: _counts}
    return by_kind.get(type(model), _leaves)(model, X, y, X_test, contrasts)


def _dense(X):
    return X.toarray() if sparse.issparse(X) else np.asarray(X)


def _logistic(model, X, y, X_test, contrasts):
    chances, n_classes = model.predict_proba(X), contrasts.shape[1]
    X, X_test = (np.pad(_dense(part), ((0, 0), (0, 1)), constant_values=FREE_INTERCEPT) for part in (X, X_test))
    if X.shape[1] > len(X):  # only the span of the training rows matters
        basis = linalg.qr(X.T, mode="economic")[0]
        X, X_test = X @ basis, X_test @ basis
    bends = chances[:, :, None] * (np.eye(n_classes) - chances[:, None])
    hessian = np.block([[X.T @ (X * bends[:, a, b, None]) for b in range(n_classes)] for a in range(n_classes)])
    hessian[np.diag_indices_from(hessian)] += 2 if n_classes == 2 else 1  # the default penalty, as a softmax
    pushes = (contrasts[:, :, None] * X_test[:, None]).reshape(len(X_test), -1)
    return linalg.solve(hessian, pushes.T, assume_a="pos").T.reshape(len(X_test), n_classes, -1) @ X.T


def _naive_bayes(model, X, y, X_test, contrasts):
    X, X_test, sizes = _dense(X) > 0, _dense(X_test) > 0, model.class_count_[:, None]
    ones, gains = model.feature_count_, np.zeros((len(X_test), len(sizes), len(y)))
    for step, is_moved in [(1, np.arange(len(sizes))[:, None] != y), (-1, np.arange(len(sizes))[:, None] == y)]:
        change = np.log1p(step / (sizes + 1e-9)) - X.shape[1] * np.log1p(step / (sizes + 2 * model.alpha))
        for own, theirs, counts in [(X_test, X, ones), (~X_test, ~X, sizes - ones)]:
            ratios = np.log(np.maximum(counts + model.alpha + step, model.alpha) / (counts + model.alpha))
            change = change + (own[:, None] * ratios) @ theirs.T
        gains += step * change * is_moved
    return gains * contrasts[:, :, None]


def _counts(model, X, y, X_test, contrasts):
    """To first order, a row's words raise those of the class that it joins, at the cost of all the others."""
    X, X_test, counts = _dense(X), _dense(X_test), model.feature_count_ + model.alpha
    pulls = [X_test @ (X / own).T - np.outer(X_test.sum(axis=1), X.sum(axis=1)) / own.sum() for own in counts]
    return np.stack(pulls, axis=1) * contrasts[:, :, None]


def _leaves(model, X, y, X_test, contrasts):
    find = model.apply if hasattr(model, "apply") else lambda rows: model.predict(rows, pred_leaf=True)
    shares = np.zeros((X_test.shape[0], len(y)))
    for train, test in zip(*(find(part).reshape(part.shape[0], -1).T for part in (X, X_test)), strict=True):
        together = test[:, None] == train
        shares += together / np.maximum(together.sum(axis=1, keepdims=True), 1)
    return contrasts[:, :, None] * shares[:, None]
