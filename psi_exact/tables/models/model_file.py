"""Loading a model that the user has saved."""

import re
import zipfile
from importlib import import_module
from pathlib import Path
from typing import Any

import joblib

from psi_exact.base.errors import InputError, Option, some
from psi_exact.learners.estimators.boosters import with_classifier_interface
from psi_exact.learners.estimators.models import require_classifier
from psi_exact.learners.estimators.nesting import library_of
from psi_exact.tables.formats.grid import parsed_as
from psi_exact.tables.limits import require_within

HEAD_BYTES = 200
BOOSTER_FILES = {  # how each begins. XGBoost's is JSON or its binary twin.
    "xgboost": rb"\s*\{.{0,20}learner",
    "lightgbm": rb"tree\r?\nversion=",
    "catboost": rb'CBM1|\s*\{\s*"(ctr_data|features_info|model_info)"',
}


def load_model(path: Path, trust_type: list[str], let_pickle_run_code: bool, parameters: dict[str, Any]) -> Any:
    """`parameters` are those of training that a booster's own file does not keep."""
    require_within(path, "bytes unpacked", path.stat().st_size)
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if library := next((name for name, start in BOOSTER_FILES.items() if re.match(start, head, re.DOTALL)), None):
        return _with_parameters(with_classifier_interface(_load_booster(path, library)), parameters)
    if parameters:
        raise InputError(f"{path} holds its own parameters, so it does not go with --param.")
    if zipfile.is_zipfile(path):
        model = _load_skops(path, trust_type)
    elif let_pickle_run_code:
        with parsed_as(path, "a pickle"):
            model = joblib.load(path)
    else:
        raise InputError(
            f"{path} is not a skops file, nor a model file of XGBoost, LightGBM or CatBoost. Loading a pickle runs any "
            "code in it: if you made this one yourself, pass ",
            Option("let_pickle_run_code", True),
            ". Or save the model with skops.io.dump.",
        )
    model = with_classifier_interface(model)
    require_classifier(model)
    return model


def _load_booster(path: Path, library: str) -> Any:
    try:
        module = import_module(library)
    except ImportError:
        raise InputError(f"{path} is a model of {library}, which is not installed: pip install {library}") from None
    content = path.read_bytes()
    with parsed_as(path, f"a model of {library}"):
        if library == "xgboost":
            return module.Booster(model_file=bytearray(content))
        if library == "lightgbm":
            if b"end of parameters" not in content:  # LightGBM ends the process on a tree that is cut short
                raise ValueError("it is cut short.")
            return module.Booster(model_file=path)
        return module.CatBoost().load_model(str(path), "cbm" if content.startswith(b"CBM1") else "json")


def _with_parameters(model: Any, parameters: dict[str, Any]) -> Any:
    if library_of(model) == "catboost" and parameters:
        raise InputError("A CatBoost file holds its own parameters, so it does not go with --param.")
    if unknown := [name for name in parameters if name not in model.get_params()]:
        raise InputError(f"{type(model).__name__} has no parameter {some(unknown)}.")
    return model.set_params(**parameters) if parameters else model


def _load_skops(path: Path, trust_type: list[str]) -> Any:
    from skops import io

    with parsed_as(path, "a skops file"):
        with zipfile.ZipFile(path) as archive:
            require_within(path, "bytes unpacked", sum(part.file_size for part in archive.infolist()))
        if unknown := [name for name in io.get_untrusted_types(file=path) if name not in trust_type]:
            raise InputError(
                f"{path} holds types that skops does not vouch for. If you trust them, pass ",
                Option("trust_type", unknown),
            )
        return io.load(path, trusted=trust_type)
