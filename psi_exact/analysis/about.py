"""Where a result came from: enough to tell whether another run had the same version, model, options and data."""

import hashlib
from dataclasses import fields
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from psi_exact.analysis.explainer import Explainer
from psi_exact.learners.fingerprints import row_fingerprints
from psi_exact.learners.inputs import count_rows

UNRECORDED = ("progress", "refit_progress", "first_answers", "random_state", "verified", "contents")
MOST_CHARACTERS = 10_000  # of the model's description


def about(explainer: Explainer) -> dict[str, Any]:
    """The record, as plain JSON values. An option with an entry for each row is recorded by its digest."""
    data, settings, first = explainer.data, explainer.settings, explainer.folds[0]
    options = {field.name: getattr(settings, field.name) for field in fields(settings) if field.init}
    digests = {"train": digest_of(data.X, data.y)}
    if explainer.is_one_table:
        digests["folds"] = digest_of([str(row) for fold in explainer.folds for row in (*fold.test.index, "")])
    else:
        digests["test"] = digest_of(first.test.X, first.given.classes[first.test.expected])
    return {
        "version": version("psi-exact"),
        "seed": int(settings.random_state),
        "model": described(first.given.template),
        "options": {name: _recorded(name, value) for name, value in options.items() if name not in UNRECORDED},
        "data": digests,
    }


def digest_of(*tables: Any) -> str:
    """A digest of the rows that is the same in every version, and whatever the rows are called."""
    rows = [row for table in tables for row in row_fingerprints(table, np.arange(count_rows(table)))]
    return "sha256:" + hashlib.sha256("".join(rows).encode()).hexdigest()


def described(model: Any) -> str:
    try:
        text = model.__repr__(N_CHAR_MAX=MOST_CHARACTERS)  # scikit-learn would cut it short
    except TypeError:
        text = repr(model)
    if text.startswith("<"):  # CatBoost gives only its address
        text = f"{type(model).__name__}({model.get_params() if hasattr(model, 'get_params') else ''})"
    return " ".join(text.split())


def _recorded(name: str, value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, dict):
        return {str(key): _recorded(str(key), item) for key, item in value.items()}
    if name in ("trusted", "holdout"):
        return digest_of(*value)
    if name in ("eval_set", "callbacks") or not pd.api.types.is_list_like(value):
        return type(value).__name__
    return digest_of(value if hasattr(value, "shape") else list(map(str, value)))
