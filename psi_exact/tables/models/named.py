"""The named models, each with the preprocessing that suits it."""

import re
from difflib import get_close_matches
from typing import Any

from sklearn.base import clone
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import CategoricalNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from psi_exact.base.errors import InputError, require_choice, some
from psi_exact.tables.columns.kinds import SPARSE, TEXT, VECTOR
from psi_exact.tables.columns.vectors import places
from psi_exact.tables.models.features import Codebook, Counts, Measures, in_order
from psi_exact.tables.spellings import matching_values
from psi_exact.tables.tables import Tables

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


DEFAULT_MODEL = "naive-bayes"


def named_model(name: str, tables: Tables, /, **parameters: Any) -> Any:
    """One of the command's models, as an unfitted Pipeline of its preprocessing and its classifier.

    Parameters
    ----------
    name : such as "naive-bayes", "logistic" or "forest".
    tables : from `read_tables`. They say which columns are text, and how many categories naive Bayes must expect.
    parameters : set in the classifier.
    """
    classifier = named_classifier(name, tables, parameters)
    X, texts = tables.train.X, {column: kind for column, kind in tables.kinds.items() if kind in (TEXT, SPARSE)}
    if name != "naive-bayes":
        vectors = [places(X, column) for column, kind in tables.kinds.items() if kind == VECTOR]
        return Pipeline([("columns", Measures(texts, sorted(vectors))), ("classifier", classifier)])
    with_gaps = [column for column in X if X[column].hasnans]
    sizes = {column: _count_codes(column, tables) for column in in_order(X) if column not in texts}
    if isinstance(classifier, CategoricalNB) and classifier.min_categories is None:
        classifier.set_params(min_categories=list(sizes.values()))
    return Pipeline([("columns", Counts(texts, sizes, with_gaps)), ("classifier", classifier)])


def named_classifier(name: str, tables: Tables, parameters: dict[str, Any]) -> Any:
    require_choice("The model's name", name, CLASSIFIERS)
    if not isinstance(tables, Tables) or tables.for_own_model:
        raise InputError("A named model takes what read_tables returns when it is given no model.")
    has_text = not {TEXT, SPARSE}.isdisjoint(tables.kinds.values())
    classifier = MultinomialNB() if name == "naive-bayes" and has_text else clone(CLASSIFIERS[name])
    known = list(classifier.get_params())
    for parameter in parameters:
        if parameter not in known:
            near = get_close_matches(parameter, known) or known
            raise InputError(f"{type(classifier).__name__} has no parameter {parameter!r}. It has {some(near, 30)}.")
    if isinstance(weights := parameters.get("class_weight"), dict):
        parameters = parameters | {"class_weight": _by_label(weights, sorted(tables.train.y.unique()))}
    return classifier.set_params(**parameters)


def _by_label(weights: dict[Any, Any], classes: list[str]) -> dict[Any, Any]:
    """A file's labels are text, also where the user writes {0: 1, 1: 5}."""
    labels = matching_values(map(str, weights), classes)
    if unknown := [key for key, label in labels.items() if label is None]:
        raise InputError(f"class_weight names {some(unknown)}, but the classes are {some(classes, 20)}.")
    by_text = dict.fromkeys(classes, 1) | {labels[str(key)]: weight for key, weight in weights.items()}
    # scikit-learn 1.9 looks the label "0" up as 0, and later versions as "0".
    return by_text | {int(label): by_text[label] for label in classes if re.fullmatch(r"[+-]?\d+", label)}


def _count_codes(column: str, tables: Tables) -> int:
    cells = tables.train.X[column]
    codebook = Codebook.of(cells)
    if tables.test is None and codebook.edges is not None:
        return min(len(codebook.seen), 2)  # each fold cuts bins of its own, but may see only one, or only gaps
    parts = filter(None, (tables.train, tables.test, tables.trusted, tables.holdout))
    return 1 + max(int(codebook.codes(table.X[column]).max()) for table in parts)
