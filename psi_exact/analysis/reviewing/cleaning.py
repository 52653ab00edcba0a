"""The checks carried over: labels that nobody verified, and that are probably wrong, get their likeliest class."""

import numpy as np

from psi_exact.analysis.reviewing.whole_table import WholeTable
from psi_exact.base.arrays import Array

LIKELY, SURE = 0.5, 0.8  # the chance of another class


def cleaned_labels(table: WholeTable) -> Array:
    """As positions among the classes. A real refit has the last word, since the prior knows nothing of the model.

    The likely changes are made if they fix some test row and lose nothing in all. Otherwise the sure ones are, unless
    they lose more than chance explains.
    """
    likely, sure = _relabelled(table, LIKELY), _relabelled(table, SURE)
    if (gains := table.gains(likely)).any() and gains.sum() > -np.finfo(float).eps:
        return likely
    gains = table.gains(sure)
    return sure if gains.sum() >= -np.linalg.norm(gains) else table.observed


def _relabelled(table: WholeTable, least: float) -> Array:
    labels = np.where(table.by_class.max(axis=0) > least, table.by_class.argmax(axis=0), table.observed)
    is_idle = ~table.is_trained_on
    while not (is_kept := is_idle | np.isin(table.observed, labels[~is_idle])).all():  # no class may vanish
        labels = np.where(is_kept, labels, table.observed)
    return labels
