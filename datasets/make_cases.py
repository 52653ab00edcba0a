"""Write the benchmark cases that are missing from cases/.

    python datasets/make_cases.py

A case that exists is left alone: a solver's next release may round a gray box differently, and published values
must not move. After adding or replacing one, raise SUITE_VERSION.
"""

import itertools
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import sklearn
from sklearn.base import clone
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import psi_exact
from psi_exact import Case, ValueCase, encoders
from psi_exact.validation.case_format import CAUSE_VERSION, FORMAT, RECIPE, RECIPE_VERSION, VALUES_FORMAT, VERSION

HERE = Path(__file__).parent
UCI = "from the UCI Machine Learning Repository, with label errors planted by psi-exact"
CREDITS = {
    "votes": f"Congressional Quarterly Almanac, 1984, donated by Jeff Schlimmer; {UCI}",
    "cars": f"Car Evaluation, by Marko Bohanec and Vladislav Rajkovic, 1988; {UCI}",
    "spam": f"Spambase, by Mark Hopkins, Erik Reeber, George Forman and Jaap Suermondt, 1999; {UCI}",
    "adult": f"Adult, by Barry Becker and Ronny Kohavi, 1996; {UCI}",
}
STUMP = DecisionTreeClassifier(max_depth=1, random_state=0)
# name: model, table, training rows, prior
REFITS = {
    "refit-bernoulli": (BernoulliNB(), "votes", 10, "1/5"),
    "refit-bernoulli-16": (BernoulliNB(), "votes", 16, "1/10"),
    "refit-multinomial": (MultinomialNB(), "votes", 10, "1/4"),
    "refit-complement": (ComplementNB(), "votes", 10, "1/10"),
    "refit-categorical": (CategoricalNB(min_categories=4), "cars", 8, "1/5"),
    "refit-stump": (STUMP, "votes", 10, "1/5"),
    "refit-stump-cars": (STUMP, "cars", 8, "3/10"),
    "refit-knn": (KNeighborsClassifier(5), "votes", 10, "1/5"),
    "refit-knn-distance": (KNeighborsClassifier(5, weights="distance"), "cars", 8, "1/5"),
    "refit-ridge": (RidgeClassifier(), "votes", 8, "1/5"),
    "refit-gaussian": (GaussianNB(), "spam", 8, "1/5"),
}
# name: model, table, training rows, prior, resolution
GRAY_BOXES = {
    "gray-logistic-10": (LogisticRegression(), "votes", 10, "1/10", 100),
    "gray-ridge-30": (RidgeClassifier(), "votes", 30, "1/10", 100),
    "gray-bayes-100": (BernoulliNB(), "votes", 100, "1/10", 100),
    "gray-svm-160": (LinearSVC(), "votes", 160, "1/10", None),
    "gray-cars-300": (LogisticRegression(), "cars", 300, "1/10", None),
    "gray-tree-500": (DecisionTreeClassifier(min_samples_leaf=20, random_state=0), "spam", 500, "1/10", None),
    "gray-forest-500": (RandomForestClassifier(30, min_samples_leaf=5, random_state=0), "spam", 500, "1/10", None),
    "gray-boosting-1000": (GradientBoostingClassifier(n_estimators=30, random_state=0), "spam", 1000, "1/10", None),
    "gray-logistic-3000": (LogisticRegression(max_iter=1000), "spam", 3000, "1/10", None),
    "gray-logistic-10000": (LogisticRegression(max_iter=1000), "adult", 10_000, "1/10", None),
}
# Votes that tell the parties apart poorly, so that some labels can turn a prediction. name: model, rows, columns
WEAK_VOTES = [0, 10, 15]
RECIPES = {
    "refit-bayes-100": (BernoulliNB(), 100, 3),
    "refit-bayes-232": (BernoulliNB(), 232, 2),
    "refit-stump-100": (STUMP, 100, 3),
    "refit-stump-232": (STUMP, 232, 2),
    "refit-bayes-annotators-100": (BernoulliNB(), 100, 2),
}
# Each is refitted in all 65,536 worlds of 16 labels, which takes minutes. The solver is run until no version differs.
SHORTLISTED = {
    "refit-logistic-1000": LogisticRegression(solver="newton-cholesky", tol=1e-10),
    "refit-boosting-1000": GradientBoostingClassifier(n_estimators=5, max_depth=2, learning_rate=0.5, random_state=0),
}
SPAM_COLUMNS = [4, 6, 15, 24, 51, 52]  # our, remove, free, hp, ! and $
NEIGHBOURS = 51
# name: model, table, training rows, columns
VALUES = {
    "values-logistic-12": (LogisticRegression(solver="newton-cholesky", tol=1e-10), "spam", 12, SPAM_COLUMNS),
    "values-tree-12": (DecisionTreeClassifier(random_state=0), "spam", 12, SPAM_COLUMNS),
    "values-bayes-40": (BernoulliNB(), "votes", 40, range(16)),
    "values-bayes-200": (BernoulliNB(), "votes", 200, WEAK_VOTES),
    "values-stump-100": (STUMP, "votes", 100, WEAK_VOTES),
    "values-nearest-100": (KNeighborsClassifier(1), "spam", 100, SPAM_COLUMNS),
    "values-knn-1000": (KNeighborsClassifier(5), "spam", 1000, SPAM_COLUMNS),
}


def written(description, tags, prior, network, **more):
    return {"description": description, "tags": tags.split(), **more, "prior": prior, "network": network}


def tally(weights, threshold):
    return {"kind": "threshold", "threshold": threshold, "weights": np.asarray(weights).tolist()}


def count_of_changes(n_rows, is_fixed):
    """A diagram whose node is the number of changed labels so far."""
    layers = [[[node, node + 1] for node in range(k + 1)] for k in range(n_rows)]
    layers[-1] = [[int(is_fixed(count)) for count in node] for node in layers[-1]]
    return {"kind": "diagram", "rows": list(range(n_rows)), "layers": layers}


def invented():
    rng = np.random.default_rng(0)
    draw = rng.integers

    def many_classes(n_rows, n_classes, threshold):
        observed, shares = draw(n_classes, size=n_rows), draw(0, 3, size=(n_rows, n_classes))
        weights = draw(-3, 7, size=shares.shape)
        weights[np.arange(n_rows), observed] = shares[np.arange(n_rows), observed] = 0
        shares[np.arange(n_rows), observed] = 50 - shares.sum(axis=1)
        prior = [[str(Fraction(share, 50)) for share in row] for row in shares.tolist()]
        description = f"{n_classes} classes, with a weight and a prior for each class of each row."
        more = {"classes": list(range(n_classes)), "observed": observed.tolist()}
        return written(description, "many-classes unequal-priors", prior, tally(weights, threshold), **more)

    def rare(power, n_rows, prior):
        weights = draw(1, 10, n_rows)
        logs = [
            psi_exact.score(encoders.threshold(weights, t), float(Fraction(prior))).log_p_fixed
            for t in range(weights.sum())
        ]
        threshold = int(np.argmax(np.array(logs) < -power * np.log(10)))
        return written(f"The first threshold with p_fixed below 1e-{power}.", "rare", prior, tally(weights, threshold))

    tenths = [f"{k}/10" for k in draw(1, 10, 20)]
    return {
        "worked": written(
            "Any two of three changes fix the error.",
            "diagnostic unequal-priors",
            ["9/10", "4/5", "3/10"],
            tally([1] * 3, 2)
        ),
        "diagnostic-240": written(
            "Many rows that seldom share an accepted world, so that wrong intervals show.",
            "diagnostic ties", "1/20", tally(draw(3, 9, 240), 85),
        ),
        "majority-31": written("All rows are tied, and p_fixed is one half.", "ties", "1/2", tally([1] * 31, 16)),
        "tied-sums": written("Many worlds land on the threshold itself.", "ties", "1/4", tally([2, 4, 6] * 4, 12)),
        "signed-20": written("Weights of either sign.", "unequal-priors", tenths, tally(draw(-9, 10, 20), 6)),
        "certain-labels": written(
            "Priors of 0 and 1, and a row with no effect.", "unequal-priors",
            ["0", "1", "1/2", "1/3", "1/1000", "999/1000"], tally([5, 2, 0, 3, 4, 1], 6),
        ),
        "one-heavy-row": written("One unlikely row outweighs all others.", "unequal-priors ties",
            ["1/1000"] + ["1/10"] * 29, tally([40] + [1] * 29, 10)),
        "never-fixed": written("No world is fixed, so every score is 0.", "ties", "1/5", tally([1, 2, 3], 7)),
        "parity-8": written("Fixed by an odd number of changes.", "non-monotone ties", "1/5",
            count_of_changes(8, lambda count: count % 2), observed=[0] * 8),
        "window-20": written("Fixed by 9 to 11 changes, and not by more.", "non-monotone unequal-priors", tenths,
            count_of_changes(20, lambda count: 9 <= count <= 11), observed=[0] * 20),
        "rare-window-40": written("Fixed by 20 or 21 changes of 40.", "non-monotone rare ties", "1/50",
            count_of_changes(40, lambda count: count in (20, 21)), observed=[0] * 40),
        "three-classes": many_classes(5, 3, 4),
        "ten-classes": many_classes(40, 10, 25),
        "rare-1e-3": rare(3, 30, "1/10"),
        "rare-1e-10": rare(10, 40, "1/10"),
        "rare-1e-30": rare(30, 50, "1/20"),
        "rare-1e-100": rare(100, 70, "1/100"),
    }  # fmt: skip


def table(name, n_rows, one_hot):
    train, test = (pd.read_csv(next((HERE / name).glob(f"{part}.csv*"))) for part in ("train", "test"))
    if name == "cars" and n_rows == 8:  # its first rows hold two classes only
        train = train.groupby("label").head(2)
    both = pd.concat([train[:n_rows], test])
    y, X = both.pop("label").to_numpy(str), both
    if one_hot:
        X = pd.get_dummies(X, drop_first=True).to_numpy(float)
    else:
        X = X.apply(
            lambda column: column if column.dtype.kind in "if" else pd.factorize(column, sort=True)[0]
        ).to_numpy()
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def named(model):
    parameters = {k: v for k, v in model.get_params().items() if v != type(model)().get_params()[k]}
    return {"model": type(model).__name__, "parameters": parameters}


def described(model, source, row, expected):
    return {"table": source, "test_row": row, "expected": str(expected)} | named(model)


def listed(numbers):
    return np.where(numbers % 1 == 0, numbers.astype(int).astype(object), numbers).tolist()


def errors(model, X, y, X_test, y_test):
    return np.flatnonzero((clone(model).fit(X, y).predict(X_test) != y_test) & np.isin(y_test, y)).tolist()


def real(name, model, source, n_rows, prior, resolution=None):
    """The first misclassified test row that some label decides, with a `p_fixed` from 0.01 to 0.6."""
    exact_for = "refit" if name in REFITS else "gray-box"
    is_scaled = exact_for == "gray-box" and source != "votes"
    given, y, given_test, y_test = table(source, n_rows, one_hot=is_scaled)
    X, X_test = map(StandardScaler().fit(given).transform if is_scaled else np.asarray, (given, given_test))
    for row in errors(model, X, y, X_test, y_test):
        network = encoders.encode(
            model, X, y, X_test[row], y_test[row], float(Fraction(prior)), resolution, exact_for=exact_for
        )
        scores = psi_exact.score(network)
        if 0.01 < scores.p_fixed < 0.6 and scores.ps.max() > 0:
            break
    else:
        raise SystemExit(f"No test row suits {name}.")
    data = described(model, source, row, y_test[row]) | {"X": listed(given), "x": listed(given_test[row])}
    data |= {"standardized": True} if is_scaled else {}
    tags = [exact_for] + ["many-classes"] * (len(set(y)) > 2)
    description = f"{model!r} on {n_rows:,} training rows of {source}."
    return Case.of(network, prior, name=name, description=description, tags=tags, credit=CREDITS[source], data=data)


def annotators(n_rows, n_annotators):
    """They label the rows in turn. Each errs in 1/10 of them, or with chance 1/5 is careless and errs in 2/5."""
    states = list(itertools.product((0, 1), repeat=n_annotators))
    cause = {
        "chances": [str(math.prod(Fraction(1 if bad else 4, 5) for bad in state)) for state in states],
        "priors": [["2/5" if state[row % n_annotators] else "1/10" for row in range(n_rows)] for state in states],
    }
    return {"cause": cause, "groups": [row % n_annotators for row in range(n_rows)]}


def with_causes():
    def case(description, tags, law, network):
        return {
            "version": CAUSE_VERSION,
            "description": description,
            "tags": tags.split(),
            **law,
            "network": network,
        }

    weights = np.random.default_rng(1).integers(-2, 9, 300)
    bad_day = {"cause": {"chances": ["9/10", "1/10"], "priors": ["1/10", "4/5"]}}
    rare_day = {"cause": {"chances": ["999/1000", "1/1000"], "priors": ["1/50", "3/10"]}}
    return {
        "cause-worked": case("Any two of three changes fix the error, and labels go wrong together.",
            "shared-cause ties", bad_day, tally([1] * 3, 2)),
        "cause-rare-300": case("Only a rare state of the cause makes enough labels wrong.", "shared-cause rare",
            rare_day, tally(weights, 280)),
        "annotators-60": case("Four annotators, each of whom may be careless.", "shared-cause groups",
            annotators(60, 4), tally(weights[:60], 45)),
    }  # fmt: skip


def about_refits(name, model, source, X, row, x, expected, in_doubt, *tags):
    data = described(model, source, row, expected) | {
        "scikit-learn": sklearn.__version__,
        "X": X.tolist(),
        "x": x.tolist(),
    }
    description = f"{model!r} on {len(X):,} rows and {X.shape[1]} columns of {source}, with {in_doubt} labels in doubt."
    tags = ["refit", "large-refit", *tags]
    return {
        "name": name,
        "description": " ".join(description.split()),
        "tags": tags,
        "credit": CREDITS[source],
        "data": data,
    }


def by_recipe(name, model, n_rows, n_columns):
    """The whole table has 232 rows, so a model of them all is asked about one of its own rows."""
    X, y, X_test, y_test = table("votes", 160, one_hot=False)
    X_test = X_test[:, WEAK_VOTES[:n_columns]]
    X, y = np.vstack([X[:, WEAK_VOTES[:n_columns]], X_test])[:n_rows], np.append(y, y_test)[:n_rows]
    classes, observed = np.unique(y, return_inverse=True)
    law, tags = (annotators(n_rows, 3), ["shared-cause", "groups"]) if "annotators" in name else ({"prior": "1/5"}, [])
    problem = {
        "exact_for": "refit",
        "classes": classes.tolist(),
        "observed": observed.tolist(),
        **law,
        "network": RECIPE,
    }
    for row in errors(model, X, y, X_test, y_test):
        about = about_refits(name, model, "votes", X, row, X_test[row], y_test[row], "all", *tags)
        case = Case({"format": FORMAT, "version": RECIPE_VERSION, **about, **problem})
        if 0.01 < case.exact.p_fixed < 0.6:
            return case
    raise SystemExit(f"No test row suits {name}.")


def shortlisted(name, model):
    """The 16 labels with the most blame by the gray box, for the first error that they fix now and then."""
    X, y, X_test, y_test = table("spam", 1000, one_hot=False)
    X, X_test = (np.log1p(rows[:, SPAM_COLUMNS]).round(3) for rows in (X, X_test))
    rng, classes = np.random.default_rng(0), np.unique(y)
    for row in errors(model, X, y, X_test, y_test):
        question = X_test[row], y_test[row]
        blame = psi_exact.score(encoders.encode(model, X, y, *question, 0.01, exact_for="gray-box")).log_blame
        doubt = np.isin(np.arange(len(y)), np.argsort(-blame, kind="stable")[:16]) / 4
        worlds = classes[(y == classes[1]) ^ (rng.random((30, len(y))) < doubt).astype(int)]
        if 0.1 < np.mean([clone(model).fit(X, world).predict(X_test[[row]]) == y_test[row] for world in worlds]) < 0.6:
            network = encoders.encode(model, X, y, *question, doubt, exact_for="refit", budget=20)
            return Case.of(network, **about_refits(name, model, "spam", X, row, *question, 16))
    raise SystemExit(f"No test row suits {name}.")


def neighbours(name):
    """For a test row whose last neighbour is not tied, so that every algorithm finds the same ones."""
    model = KNeighborsClassifier(NEIGHBOURS)
    X, y, X_test, y_test = table("adult", 10_000, one_hot=False)
    # Age, years of education, hours, and the census weight, on scales that are alike.
    X, X_test = ((rows[:, [0, 4, 12, 2]] * [1, 4, 1, 1e-4]).round().astype(int) for rows in (X, X_test[:500]))
    for row in errors(model, X, y, X_test, y_test[:500]):
        last, following = np.sort(((X - X_test[row]) ** 2).sum(axis=1))[NEIGHBOURS - 1 : NEIGHBOURS + 1]
        network = encoders.encode(model, X, y, X_test[row], y_test[row], 0.1, exact_for="refit")
        if last < following and 0.01 < psi_exact.score(network).p_fixed < 0.6:
            return Case.of(
                network, **about_refits(name, model, "adult", X, row, X_test[row], y_test[row], "all", "ties")
            )
    raise SystemExit(f"No test row suits {name}.")


def of_values(name, model, source, n_rows, columns):
    """Rows of spam get a little noise, so that no two are equally far from a test row."""
    X, y, X_test, y_test = table(source, 160 if source == "votes" else n_rows, one_hot=False)
    X, y = np.vstack([X, X_test[:200]])[:, columns], np.unique(np.append(y, y_test[:200]), return_inverse=True)[1]
    if source == "spam":
        X = (np.log1p(X) + np.random.default_rng(0).normal(0, 0.01, X.shape)).round(8)
    test = slice(200 if source == "votes" else n_rows, None)
    rows = {"X": X[:n_rows], "y": y[:n_rows], "X_test": X[test], "y_test": y[test]}
    sizes = f"{n_rows:,} rows and {X.shape[1]} columns of {source}, with {len(y[test])} test rows"
    about = {"name": name, "description": f"{model!r} on {sizes}.", "tags": ["values"], "credit": CREDITS[source]}
    data = named(model) | {key: part.tolist() for key, part in rows.items()}
    return ValueCase({"format": VALUES_FORMAT, "version": 1, **about, "data": data})


def from_document(name, document):
    return Case({"format": FORMAT, "version": VERSION, "name": name, **document})


def main():
    makers = {name: (from_document, document) for name, document in (invented() | with_causes()).items()}
    makers |= {name: (real, *how) for name, how in (REFITS | GRAY_BOXES).items()}
    makers |= {name: (by_recipe, *how) for name, how in RECIPES.items()}
    makers |= {"refit-knn-10000": (neighbours,)} | {name: (shortlisted, model) for name, model in SHORTLISTED.items()}
    makers |= {name: (of_values, *how) for name, how in VALUES.items()}
    for name, (make, *how) in makers.items():
        path = HERE / "cases" / ("values" if name in VALUES else "") / f"{name}.json"
        if not path.exists():
            path.write_bytes(make(name, *how).to_json().encode())
            print(f"Wrote {path.name}", flush=True)


if __name__ == "__main__":
    main()
