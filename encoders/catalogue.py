"""Which encoders serve which classifiers."""

from collections.abc import Callable
from typing import Protocol

from psi_exact.encoders import boosting, linear, naive_bayes, trees
from psi_exact.encoders.doubt import Doubt
from psi_exact.encoders.gaussian import GaussianGray
from psi_exact.encoders.margins import GrayBox
from psi_exact.encoders.models import behaves_as
from psi_exact.encoders.naive_bayes_gray import NaiveBayesGray
from psi_exact.encoders.naive_bayes_refit import NaiveBayesRefit
from psi_exact.encoders.neighbours import NeighboursGray, NeighboursRefit
from psi_exact.encoders.query import Query
from psi_exact.encoders.stump import StumpRefit
from psi_exact.encoders.stump_gray import single_tree_gray
from psi_exact.encoders.training import Training
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from psi_exact.budget import Budget
from psi_exact.diagram import Diagram
from psi_exact.errors import UnsupportedError
from psi_exact.threshold import Threshold


class RefitEncoder(Protocol):
    def rule(self, query: Query) -> Diagram | Threshold: ...


REFITS: dict[tuple[type, ...], Callable[[Training, Doubt, Budget], RefitEncoder]] = {
    naive_bayes.KINDS: NaiveBayesRefit,
    (DecisionTreeClassifier,): StumpRefit,
    (KNeighborsClassifier,): NeighboursRefit,
}
GRAY_BOXES: dict[tuple[type, ...], Callable[[Training, Doubt], GrayBox]] = {
    naive_bayes.KINDS: NaiveBayesGray,
    (GaussianNB,): GaussianGray,
    linear.KINDS: linear.LinearGray,
    (DecisionTreeClassifier,): single_tree_gray,
    trees.KINDS: trees.TreesGray,
    boosting.KINDS: boosting.BoostingGray,
    (KNeighborsClassifier,): NeighboursGray,
}


def refit_encoder(training: Training, doubt: Doubt, budget: Budget) -> RefitEncoder:
    """The encoder that knows what this classifier does in every world without refitting it."""
    for kinds, make in REFITS.items():
        if behaves_as(training.classifier, *kinds):
            if training.label_readers:
                raise UnsupportedError(f"The labels also move {', '.join(training.label_readers)}.")
            return make(training, doubt, budget)
    raise UnsupportedError(f"{type(training.classifier).__name__} is known only by refitting it.")


def has_gray_box(training: Training) -> bool:
    return any(behaves_as(training.classifier, *kinds) for kinds in GRAY_BOXES)


def gray_box(training: Training, doubt: Doubt) -> GrayBox:
    for kinds, make in GRAY_BOXES.items():
        if behaves_as(training.classifier, *kinds):
            return make(training, doubt)
    raise UnsupportedError(f"There is no gray box for {type(training.classifier).__name__}.")
