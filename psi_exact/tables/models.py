"""The named models, each with the preprocessing that suits it."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from sklearn.base import clone
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import CategoricalNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from psi_exact.base.errors import InputError, some
from psi_exact.tables.columns import FEATURES, TEXT
from psi_exact.tables.features import COUNTED, MEASURED, Features
from psi_exact.tables.spellings import name_key
from psi_exact.tables.tables import Table

CLASSIFIERS = {
    "naive-bayes": CategoricalNB(),
    "stump": DecisionTreeClassifier(max_depth=1),
    "knn": KNeighborsClassifier(),
    "logistic": LogisticRegression(max_iter=1000),
    "ridge": RidgeClassifier(),
    "svm": LinearSVC(),
    "tree": DecisionTreeClassifier(min_samples_leaf=5),
    "forest": RandomForestClassifier(),
    "boosting": GradientBoostingClassifier(),
}


@dataclass(frozen=True)
class NamedModel:
    classifier: Any
    kinds: dict[str, str]

    @classmethod
    def of(cls, name: str, parameters: dict[str, Any], kinds: dict[str, str]) -> "NamedModel":
        classifier = MultinomialNB() if name == "naive-bayes" and TEXT in kinds.values() else clone(CLASSIFIERS[name])
        known = list(classifier.get_params())
        for parameter in parameters:
            if parameter not in known:
                near = get_close_matches(parameter, known) or known
                raise InputError(f"{type(classifier).__name__} has no --param {parameter!r}. It has {some(near, 30)}.")
        return cls(classifier.set_params(**parameters), kinds)

    def prepare(self, tables: Sequence[Table]) -> tuple[Any, list[Any]]:
        """The classifier, and each table as its input. The first table is the one to learn from."""
        features, classifier = Features([table.X for table in tables], self.kinds), clone(self.classifier)
        if isinstance(classifier, CategoricalNB):
            matrices, sizes = features.codes()
            if classifier.min_categories is None:
                classifier.set_params(min_categories=sizes)
            return classifier, matrices
        return classifier, features.counts() if isinstance(classifier, MultinomialNB) else features.measures()

    def describe(self) -> list[str]:
        treatment = COUNTED if isinstance(self.classifier, CategoricalNB | MultinomialNB) else MEASURED
        return [f"Model: {one_line(self.classifier)}", *describe_columns(self.kinds, treatment)]


def one_line(model: Any) -> str:
    return " ".join(repr(model).split())


def describe_columns(kinds: dict[str, str], treatment: dict[str, str]) -> list[str]:
    lines = []
    for kind in FEATURES:
        if names := [name for name in sorted(kinds, key=name_key) if kinds[name] == kind]:
            lines.append(
                f"{kind.capitalize()} columns, {treatment[kind]}: {_listed(names, 8 if len(names) <= 8 else 1)}"
            )
    if left_out := [f"{name} ({kind})" for name, kind in kinds.items() if kind not in FEATURES]:
        lines.append(f"Left out: {_listed(left_out, 20)}")
    return lines


def _listed(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
