"""What XGBoost, LightGBM and CatBoost know of a fit beyond `get_params()`, and their own forms of a model."""

import copy
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.preprocessing import LabelEncoder

from psi_exact.base.errors import InputError
from psi_exact.base.notes import note
from psi_exact.learners.estimators.nesting import estimators_in, library_of

LIGHTGBM_STOPPING = ("early_stopping_round", "early_stopping_rounds", "early_stopping", "n_iter_no_change")
LIGHTGBM_ROUNDS = ("num_iterations", "num_iteration", "n_iter", "num_trees", "num_round", "num_boost_round", "max_iter")
LIGHTGBM_NAMES = {  # in its files, and in LGBMClassifier
    "boosting": "boosting_type",
    "bin_construct_sample_cnt": "subsample_for_bin",
    "min_gain_to_split": "min_split_gain",
    "min_sum_hessian_in_leaf": "min_child_weight",
    "min_data_in_leaf": "min_child_samples",
    "bagging_fraction": "subsample",
    "bagging_freq": "subsample_freq",
    "feature_fraction": "colsample_bytree",
    "lambda_l1": "reg_alpha",
    "lambda_l2": "reg_lambda",
    "seed": "random_state",
}
LIGHTGBM_UNWANTED = ("num_threads", "verbosity", "metric", "num_class", "categorical_feature", *LIGHTGBM_STOPPING)
CATBOOST_STOPPING = ("early_stopping_rounds", "od_type", "od_wait", "od_pval", "use_best_model")
CATBOOST_ROUNDS = ("iterations", "n_estimators", "num_boost_round", "num_trees")
CATBOOST_BY_ROUNDS = ("learning_rate", "leaf_estimation_iterations", "max_ctr_complexity", "boosting_type")


def with_classifier_interface(model: Any) -> Any:
    """A library's native booster as its scikit-learn classifier, fitted. Anything else as it is."""
    library, kind = library_of(model), type(model).__name__
    if library == "catboost" and kind == "CatBoost":
        from catboost import to_classifier

        _require_classes("Logloss" in str(model.get_all_params()) or "MultiClass" in str(model.get_all_params()))
        return to_classifier(model)
    if kind != "Booster" or not library:
        return model
    return _xgboost_classifier(model) if library == "xgboost" else _lightgbm_classifier(model)


def _require_classes(predicts_classes: bool) -> None:
    if not predicts_classes:
        raise InputError("model must be a classifier, but this booster was trained for regression or ranking.")


def _xgboost_settings(booster: Any) -> dict[str, Any]:
    learner = json.loads(booster.save_config())["learner"]
    trees = learner["gradient_booster"].get("gbtree", learner["gradient_booster"])
    parts = [learner["generic_param"], learner["objective"].get("reg_loss_param", {}), learner["learner_model_param"]]
    parts += [trees.get(name, {}) for name in ("tree_train_param", "gbtree_train_param", "gbtree_model_param")]
    return {name: value for part in parts for name, value in part.items()} | {"objective": learner["objective"]["name"]}


def _xgboost_classifier(booster: Any) -> Any:
    """A booster that was trained in this process still has its parameters: those in which a saved copy differs."""
    from xgboost import Booster, XGBClassifier

    saved, settings = booster.save_raw(), _xgboost_settings(booster)
    _require_classes(settings["objective"].startswith(("binary:", "multi:")))
    defaults, model = _xgboost_settings(Booster(model_file=saved)), XGBClassifier()
    changed = {name: value for name, value in settings.items() if value != defaults.get(name)}
    changed |= {"scale_pos_weight": weight} if (weight := settings.get("scale_pos_weight", "1")) != "1" else {}
    model.set_params(**{name: _number(changed[name]) for name in model.get_params() if name in changed})
    model.load_model(saved)
    return model


def _number(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _lightgbm_classifier(booster: Any) -> Any:
    """LightGBM has no public way to put a booster into an LGBMClassifier."""
    from lightgbm import Booster, LGBMClassifier

    with tempfile.TemporaryDirectory() as folder:  # only a booster from a file has every parameter, by its main name
        booster.save_model(path := Path(folder, "model.txt"))
        booster = Booster(model_file=path)
    _require_classes(str(booster.params.get("objective")).startswith(("binary", "multiclass")))
    kept = {name: value for name, value in booster.params.items() if name not in (*LIGHTGBM_UNWANTED, *LIGHTGBM_ROUNDS)}
    model = LGBMClassifier(**{LIGHTGBM_NAMES.get(name, name): value for name, value in kept.items()})
    booster.params["categorical_column"] = booster.params.get("categorical_feature", [])
    classes, names = np.arange(max(booster.num_model_per_iteration(), 2)), booster.feature_name()
    vars(model).update(
        _Booster=booster,
        _objective=model.objective,
        _le=LabelEncoder().fit(classes),
        _classes=classes,
        _n_classes=len(classes),
        _n_features=len(names),
        _n_features_in=len(names),
        _fitted_with_feature_names=names[0] != "Column_0",
        fitted_=True,
        is_from_booster_=True,
    )
    return model


def may_lack_parameters(model: Any) -> bool:
    """Whether a fit depended on something that the model no longer tells: it was loaded, or has used callbacks."""
    return any(
        hasattr(part, "is_from_booster_")
        or (
            library_of(part) == "xgboost" and _is_fitted(part) and (isinstance(part.base_score, list) or part.callbacks)
        )
        for part in estimators_in(model)
    )


def _is_fitted(booster: Any) -> bool:
    return bool(booster.is_fitted() if library_of(booster) == "catboost" else booster.__sklearn_is_fitted__())


def parameters_as_fitted(booster: Any, keywords: set[str]) -> dict[str, Any]:
    """The parameters with which a new classifier repeats this one's fit, given these `keywords` of `fit`."""
    parameters = copy.deepcopy(booster.get_params())
    has_evaluation = not keywords.isdisjoint({"eval_set", "eval_X"})
    if library_of(booster) == "xgboost":
        return _of_xgboost(booster, parameters, has_evaluation)
    if not _is_fitted(booster):
        return dict(parameters)
    if library_of(booster) == "lightgbm":
        return _of_lightgbm(booster, parameters, has_evaluation, "categorical_feature" in keywords)
    return _of_catboost(booster, parameters, has_evaluation, keywords)


def _without(parameters: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in parameters.items() if name not in names}


def _note_stopping(rounds: int) -> None:
    note(f"The model was stopped early, and no evaluation set is given, so every refit has its {rounds:,} rounds.")


def _of_xgboost(model: Any, parameters: dict[str, Any], has_evaluation: bool) -> dict[str, Any]:
    from xgboost.callback import EarlyStopping

    stoppers = [callback for callback in parameters["callbacks"] or () if isinstance(callback, EarlyStopping)]
    for stopper in stoppers:  # each remembers the scores of the last fit
        vars(stopper).update(stopping_history={}, best_scores={}, current_rounds=0)
    if not _is_fitted(model):
        return parameters
    booster = model.get_booster()
    if isinstance(model.base_score, list) and _xgboost_settings(booster)["boost_from_average"] == "1":
        parameters["base_score"] = None  # loading put the learnt one here
    if has_evaluation and (stoppers or parameters["early_stopping_rounds"]):
        return parameters
    best = booster.attr("best_iteration")
    rounds = booster.num_boosted_rounds() if best is None else int(best) + 1
    if best is not None:
        _note_stopping(rounds)
    others = [callback for callback in parameters["callbacks"] or () if callback not in stoppers]
    return parameters | {"n_estimators": rounds, "early_stopping_rounds": None, "callbacks": others or None}


def _of_lightgbm(model: Any, parameters: dict[str, Any], has_evaluation: bool, has_columns: bool) -> dict[str, Any]:
    booster = model.booster_
    if (columns := booster.params.get("categorical_column")) and not has_columns and not booster.pandas_categorical:
        parameters["categorical_column"] = columns
    is_stopped = booster.best_iteration > 0 and not has_evaluation
    if is_stopped:
        _note_stopping(booster.best_iteration)
    if is_stopped or hasattr(model, "is_from_booster_"):
        rounds = booster.best_iteration if is_stopped else booster.current_iteration()
        return _without(parameters, *LIGHTGBM_STOPPING, *LIGHTGBM_ROUNDS) | {"n_estimators": rounds}
    return parameters


def _of_catboost(model: Any, parameters: dict[str, Any], has_evaluation: bool, keywords: set[str]) -> dict[str, Any]:
    for kind in ("cat", "text", "embedding"):
        if (columns := getattr(model, f"get_{kind}_feature_indices")()) and f"{kind}_features" not in keywords:
            parameters[f"{kind}_features"] = parameters.get(f"{kind}_features") or columns
    used = model.get_all_params()
    if has_evaluation or not (used.get("use_best_model") or model.tree_count_ < used["iterations"]):
        return parameters
    _note_stopping(model.tree_count_)
    # CatBoost chooses some defaults by the number of rounds, so those are held too.
    held = {name: used[name] for name in CATBOOST_BY_ROUNDS if name in used} | {"iterations": model.tree_count_}
    return _without(parameters, *CATBOOST_STOPPING, *CATBOOST_ROUNDS, "eta") | held
