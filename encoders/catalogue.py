"""Which encoders serve which classifiers."""

from collections.abc import Callable
from typing import Protocol

from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from psi_exact.base.budget import Budget
from psi_exact.base.errors import UnsupportedError
from psi_exact.encoders.gray import boosting, linear, trees
from psi_exact.encoders.gray.gaussian import GaussianGray
from psi_exact.encoders.gray.margins import GrayBox
from psi_exact.encoders.gray.naive_bayes import NaiveBayesGray
from psi_exact.encoders.gray.neighbours import NeighboursGray
from psi_exact.encoders.gray.stump import single_tree_gray
from psi_exact.encoders.mechanics import naive_bayes
from psi_exact.encoders.prior import Prior
from psi_exact.encoders.refit.naive_bayes import NaiveBayesRefit
from psi_exact.encoders.refit.neighbours import NeighboursRefit
from psi_exact.encoders.refit.stump import StumpRefit
from psi_exact.learners.models import behaves_as
from psi_exact.learners.queries import Query
from psi_exact.learners.training import Training
from psi_exact.networks.diagram import Diagram
from psi_exact.networks.threshold import Threshold


class RefitEncoder(Protocol):
    def rule(self, query: Query) -> Diagram | Threshold: ...


REFITS: dict[tuple[type, ...], Callable[[Training, Prior, Budget], RefitEncoder]] = {
    naive_bayes.KINDS: NaiveBayesRefit,
    (DecisionTreeClassifier,): StumpRefit,
    (KNeighborsClassifier,): NeighboursRefit,
}
GRAY_BOXES: dict[tuple[type, ...], Callable[[Training, Prior], GrayBox]] = {
    naive_bayes.KINDS: NaiveBayesGray,
    (GaussianNB,): GaussianGray,
    linear.KINDS: linear.LinearGray,
    (DecisionTreeClassifier,): single_tree_gray,
    trees.KINDS: trees.TreesGray,
    boosting.KINDS: boosting.BoostingGray,
    (KNeighborsClassifier,): NeighboursGray,
}


def refit_encoder(training: Training, prior: Prior, budget: Budget) -> RefitEncoder:
    """The encoder that knows what this classifier does in every world without refitting it."""
    for kinds, make in REFITS.items():
        if behaves_as(training.classifier, *kinds):
            if training.label_readers:
                raise UnsupportedError(f"The labels also move {', '.join(training.label_readers)}.")
            return make(training, prior, budget)
    raise UnsupportedError(f"{type(training.classifier).__name__} is known only by refitting it.")


def has_gray_box(training: Training) -> bool:
    return any(behaves_as(training.classifier, *kinds) for kinds in GRAY_BOXES)


def gray_box(training: Training, prior: Prior) -> GrayBox:
    for kinds, make in GRAY_BOXES.items():
        if behaves_as(training.classifier, *kinds):
            return make(training, prior)
    raise UnsupportedError(f"There is no gray box for {type(training.classifier).__name__}.")
