"""One order of the training labels for all test rows together. It needs no error to be scored.

A label is worth the fall in the test rows' loss that its correction would bring. The loss is the user's model's. How a
label spreads to the test rows is taken from two smooth fits, which serve any model about as well as its own influence.
"""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import Ridge

from psi_exact.analysis.fold import Fold
from psi_exact.analysis.reviewing.spot_checks import with_spot_checks
from psi_exact.analysis.reviewing.whole_table import WholeTable
from psi_exact.base.arrays import TINY, Array
from psi_exact.base.parallel import on_one_thread
from psi_exact.learners.predicting import class_scores
from psi_exact.networks.scores import best_first
from psi_exact.noise import tuned
from psi_exact.noise.smoothing import LARGE, TOLERANCE, by_kernel

TIE_BREAK = 1e-9  # of a class's chance, by which its gain settles a tie


def ranking_of(table: WholeTable, blame: Array) -> pd.DataFrame:
    """`blame` is each row's, summed over the errors. It orders only rows that cannot be read as numbers."""
    rows, first = np.arange(len(table.index)), table.folds[0]
    changes = table.by_class * (np.arange(len(table.classes))[:, None] != table.observed)
    with on_one_thread():
        on_errors, on_others = table.total(_gains)
    p_wrong, gains = changes.sum(axis=0), on_errors + on_others
    fixes, breaks = (changes * on_errors).sum(axis=0), -(changes * on_others).sum(axis=0)
    # The test rows are only a sample. So a wrong label is also worth what one typically moves them, either way.
    worth = (changes * abs(gains)).sum() / max(p_wrong.sum(), TINY)
    priority = fixes - breaks + worth * p_wrong if worth else blame + p_wrong

    likeliest = changes + TIE_BREAK * np.tanh(gains)
    likeliest[table.observed, rows] = -1
    columns = {"label": table.classes[table.observed], "suggested": table.classes[likeliest.argmax(axis=0)]}
    columns |= {"prior": p_wrong, "blame": blame, "fixes": fixes, "breaks": breaks, "priority": priority}
    order = best_first(np.where(p_wrong > 0, priority / (abs(priority).max() or 1), -2), len(rows))
    order = order[table.is_open[order]]
    # Where the rate of wrong labels is given, no spot check is needed.
    seed = first.given.seed if first.estimate and first.settings.noise_rate is None else None
    return with_spot_checks(pd.DataFrame(columns, table.index).iloc[order], order, len(rows), seed)


def _gains(fold: Fold, weights: Array) -> Array:
    """The fall in the loss of the errors, and of the other test rows, if a row took each class: 2 x classes x rows."""
    observed, n_classes = fold.training.observed, len(fold.given.classes)
    if not len(weights) or (X := fold.numbers) is None:
        return np.zeros((2, n_classes, len(observed)))
    tests = fold.tests
    wanted, is_error = np.eye(n_classes)[tests.expected] - _chances(fold), tests.predicted != tests.expected
    targets = np.hstack([wanted * (weights * marks)[:, None] for marks in (is_error, ~is_error)])
    # A smooth fit is symmetric: a test row moves a training row's fit as much as that row's label moves its own.
    targets = np.pad(targets, ((len(observed), 0), (0, 0)))
    # A large dense table stays in single precision, since this copy of it sets the peak of memory.
    precision = float if sparse.issparse(X) or len(X) <= LARGE else np.float32
    by_line = Ridge(tuned.LINEAR_RIDGE, tol=TOLERANCE, copy_X=False).fit(X.astype(precision), targets.copy()).predict(X)
    pulls = (by_line + by_kernel(X, targets, np.ones(len(targets), dtype=bool), tuned.KERNEL_RIDGE)) / 2
    pulls = pulls[: len(observed)].T.reshape(2, n_classes, -1)
    return np.asarray(pulls - pulls[:, observed, np.arange(len(observed))][:, None])


def _chances(fold: Fold) -> Array:
    """Test rows x classes. Scores that are no probabilities are put on the scale of their own spread."""
    classifier = fold.tests.training.classifier
    scores = class_scores(classifier, fold.tests.features)
    if hasattr(classifier, "predict_proba"):
        return np.nan_to_num(scores)
    return np.asarray(softmax(scores / (scores.std() or 1), axis=1))
