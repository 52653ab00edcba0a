"""Which encoders serve which classifiers."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Protocol

from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from psi_exact.base.budget import Budget
from psi_exact.base.errors import InputError, TooLargeError, UnsupportedError
from psi_exact.encoders.gray import linear
from psi_exact.encoders.gray.ensembles.averaging import Averaging
from psi_exact.encoders.gray.ensembles.boosting import Stages
from psi_exact.encoders.gray.ensembles.leaves import Leaves
from psi_exact.encoders.gray.ensembles.votes import Votes
from psi_exact.encoders.gray.gaussian import GaussianGray
from psi_exact.encoders.gray.margins import Formula, GrayBox
from psi_exact.encoders.gray.naive_bayes import NaiveBayesGray
from psi_exact.encoders.gray.neighbours import NeighboursGray
from psi_exact.encoders.gray.stump import StumpGray
from psi_exact.encoders.gray.users import Pulls, UsersGrayBox
from psi_exact.encoders.mechanics import naive_bayes
from psi_exact.encoders.prior import Prior
from psi_exact.encoders.refit.naive_bayes import NaiveBayesRefit
from psi_exact.encoders.refit.neighbours import NeighboursRefit
from psi_exact.encoders.refit.stump import StumpRefit
from psi_exact.learners.class_weights import ClassWeights
from psi_exact.learners.estimators.models import behaves_as
from psi_exact.learners.queries import Query
from psi_exact.learners.training import Training
from psi_exact.networks.rules.diagram import Diagram
from psi_exact.networks.rules.threshold import Threshold


class RefitEncoder(Protocol):
    def rule(self, query: Query) -> Diagram | Threshold: ...


REFITS: dict[tuple[type, ...], Callable[[Training, Prior, Budget], RefitEncoder]] = {
    naive_bayes.KINDS: NaiveBayesRefit,
    (DecisionTreeClassifier,): StumpRefit,
    (KNeighborsClassifier,): NeighboursRefit,
}
FORMULAS: dict[tuple[type, ...], Callable[[Training, Prior], Formula]] = {
    naive_bayes.KINDS: NaiveBayesGray,
    (GaussianNB,): GaussianGray,
    linear.KINDS: linear.LinearGray,
    (DecisionTreeClassifier,): StumpGray,
    (KNeighborsClassifier,): NeighboursGray,
}
_registered: dict[type, Pulls] = {}


def register_gray_box(kind: type, pulls: Pulls) -> None:
    """Explain classifiers of class `kind` by a gray box of your own.

    `pulls(model, X, y, x)` gets the fitted classifier, its training rows and labels, and a table of one test row. It
    returns how much each training row raises the test row's score for the class that the row is labelled with: an
    array with an entry for each row, or of rows x classes. Any unit will do, since real refits set the scale.
    """
    if not isinstance(kind, type) or not callable(pulls):
        raise InputError("register_gray_box takes a class of estimator, and a function of (model, X, y, x).")
    _registered[kind] = pulls


def refit_encoder(training: Training, prior: Prior, budget: Budget) -> RefitEncoder:
    """The encoder that knows what this classifier does in every world without refitting it."""
    for kinds, make in REFITS.items():
        if behaves_as(training.classifier, *kinds):
            if training.label_readers:
                raise UnsupportedError(f"The labels also move {', '.join(training.label_readers)}.")
            return make(training, prior, budget)
    raise UnsupportedError(f"{type(training.classifier).__name__} is known only by refitting it.")


def users_gray_box(training: Training) -> GrayBox | None:
    kind = next((kind for kind in type(training.classifier).__mro__ if kind in _registered), None)
    return None if kind is None else UsersGrayBox(_registered[kind], training)


def formula(training: Training, prior: Prior) -> Formula | None:
    """The formula for this classifier's effects. None if it has none, or has a parameter that none covers."""
    for kinds, make in FORMULAS.items():
        if behaves_as(training.classifier, *kinds):
            with suppress(UnsupportedError, TooLargeError):
                return make(training, prior)
    return None


def trees_gray_box(training: Training, models: Sequence[Leaves], averaging: Averaging) -> GrayBox:
    weights = training.weights * ClassWeights(training, False).at(averaging.prior)[:, None]
    return (Votes if models[0].rate is None else Stages)(models, weights, averaging)
