"""The named models, each with the preprocessing that suits it."""

from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import CategoricalNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

BINS = 5
CLASSIFIERS = {
    "stump": DecisionTreeClassifier(max_depth=1),
    "knn": KNeighborsClassifier(),
    "logistic": LogisticRegression(max_iter=1000),
    "ridge": RidgeClassifier(),
    "svm": LinearSVC(),
    "tree": DecisionTreeClassifier(min_samples_leaf=5),
    "forest": RandomForestClassifier(),
    "boosting": GradientBoostingClassifier(),
}


def pipeline(name: str, X: Any) -> Any:
    numbers = X.select_dtypes("number").columns.tolist()
    words = X.columns.drop(numbers).tolist()
    fill = SimpleImputer(strategy="median", keep_empty_features=True)
    if name != "naive-bayes":
        one_hot = OneHotEncoder(drop="if_binary", handle_unknown="ignore", sparse_output=False)
        steps = [("numbers", make_pipeline(fill, StandardScaler()), numbers), ("words", one_hot, words)]
        return make_pipeline(ColumnTransformer(steps), CLASSIFIERS[name])
    bins = make_pipeline(fill, KBinsDiscretizer(BINS, encode="ordinal", strategy="uniform"))
    # A category that no training row has takes the code after the last.
    sizes = [BINS] * len(numbers) + [X[word].nunique() + 1 for word in words]
    codes = [
        (f"word {k}", OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=size - 1), [word])
        for k, (word, size) in enumerate(zip(words, sizes[len(numbers) :], strict=True))
    ]
    return make_pipeline(
        ColumnTransformer([("numbers", bins, numbers), *codes]), CategoricalNB(min_categories=np.array(sizes))
    )
