"""The classifiers that the benchmarks explain. Boosters have 50 rounds, so that 400 refits of each stay affordable."""

from catboost import CatBoostClassifier
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from lightgbm import LGBMClassifier
from sklearn import ensemble, linear_model, naive_bayes, neighbors, neural_network, svm, tree
from xgboost import XGBClassifier

ROUNDS = 50
SEED = {"random_state": 0}
MODELS = {
    "BernoulliNB": naive_bayes.BernoulliNB(),
    "CategoricalNB": naive_bayes.CategoricalNB(min_categories=2),
    "MultinomialNB": naive_bayes.MultinomialNB(),
    "ComplementNB": naive_bayes.ComplementNB(),
    "GaussianNB": naive_bayes.GaussianNB(),
    "nearest neighbours": neighbors.KNeighborsClassifier(31, weights="distance"),
    "ridge": linear_model.RidgeClassifier(),
    "logistic": linear_model.LogisticRegression(max_iter=1000),
    "logistic, balanced": linear_model.LogisticRegression(max_iter=1000, class_weight="balanced"),
    "LinearSVC": svm.LinearSVC(**SEED),
    "SGD": linear_model.SGDClassifier(**SEED),
    "stump": tree.DecisionTreeClassifier(max_depth=1, **SEED),
    "deep tree": tree.DecisionTreeClassifier(**SEED),
    "random forest": ensemble.RandomForestClassifier(**SEED),
    "extra trees": ensemble.ExtraTreesClassifier(**SEED),
    "AdaBoost": ensemble.AdaBoostClassifier(**SEED),
    "gradient boosting": ensemble.GradientBoostingClassifier(
        n_estimators=ROUNDS, subsample=0.8, max_features="sqrt", **SEED
    ),
    "histogram boosting": ensemble.HistGradientBoostingClassifier(max_iter=ROUNDS, **SEED),
    "XGBoost": XGBClassifier(n_estimators=ROUNDS, n_jobs=1, **SEED),
    "LightGBM": LGBMClassifier(n_estimators=ROUNDS, n_jobs=1, verbose=-1, **SEED),
    "CatBoost": CatBoostClassifier(
        iterations=ROUNDS, learning_rate=0.2, thread_count=1, verbose=0, allow_writing_files=False, **SEED
    ),
    "SVC": svm.SVC(),
    "MLP": neural_network.MLPClassifier(**SEED),
    "LogisticRegressionCV": linear_model.LogisticRegressionCV(Cs=[0.01, 0.1, 1], cv=3, scoring="neg_log_loss"),
    "SMOTE and logistic": make_pipeline(SMOTE(k_neighbors=3, **SEED), linear_model.LogisticRegression(max_iter=1000)),
}
TAKE_COUNTS = ("BernoulliNB", "CategoricalNB", "MultinomialNB", "ComplementNB")
