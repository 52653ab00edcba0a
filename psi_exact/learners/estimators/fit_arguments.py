"""The keyword arguments of `fit`, and which of them is the classifier's `sample_weight`."""

from dataclasses import dataclass, replace
from inspect import Parameter, signature
from typing import Any

from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from psi_exact.base.arrays import Array
from psi_exact.base.errors import InputError, UnsupportedError
from psi_exact.learners import inputs
from psi_exact.learners.estimators.adapters import Adapter
from psi_exact.learners.estimators.models import THRESHOLDS, is_search


@dataclass(frozen=True, eq=False)
class FitArguments:
    """The weights are kept apart from the `others`, since the encoders must know them."""

    sample_weight: Array | None
    others: dict[str, Any]

    @classmethod
    def read(cls, model: Any, X: Any, sample_weight: Any, fit_params: Any) -> "FitArguments":
        others = inputs.read_fit_params(fit_params, X)
        if others and (keyword := _weight_keyword(model)) and (among_others := others.pop(keyword, None)) is not None:
            if sample_weight is not None:
                raise InputError(f"The weights are given twice: as sample_weight, and as fit_params[{keyword!r}].")
            sample_weight = among_others
        return cls(inputs.read_sample_weight(sample_weight, X), inputs.private_copy(others))

    def keywords(self, model: Any) -> dict[str, Any]:
        """For one fit of `model`. They are copies, since a callback may keep count."""
        keywords: dict[str, Any] = inputs.private_copy(self.others)
        if self.sample_weight is None:
            return keywords
        if (keyword := _weight_keyword(model)) is None:
            raise UnsupportedError(f"{type(_innermost(model)).__name__} takes no sample_weight in this model.")
        return keywords | {keyword: self.sample_weight.copy()}

    def of_rows(self, n_rows: int, rows: Array) -> "FitArguments":
        others = {name: inputs.take_entries(value, n_rows, rows) for name, value in self.others.items()}
        return FitArguments(inputs.take_entries(self.sample_weight, n_rows, rows), others)

    def after_search(self) -> "FitArguments":
        """Without the groups, which served the search's splitter."""
        return replace(
            self, others={key: value for key, value in self.others.items() if key.split("__")[-1] != "groups"}
        )

    @property
    def may_reach_steps(self) -> bool:
        return bool(self.others) or (self.sample_weight is not None and _is_routed())


def _is_routed() -> bool:
    return bool(get_config()["enable_metadata_routing"])


def _inner(model: Any) -> Any:
    if isinstance(model, Pipeline):
        return model[-1]
    return model.estimator if is_search(model) or isinstance(model, (*THRESHOLDS, Adapter)) else None


def _innermost(model: Any) -> Any:
    return model if _inner(model) is None else _innermost(_inner(model))


def _weight_keyword(model: Any) -> str | None:
    """The keyword of `model.fit` that reaches the classifier as its `sample_weight`, if any does."""
    if _inner(model) is None:
        takes_any = any(found.kind is Parameter.VAR_KEYWORD for found in signature(model.fit).parameters.values())
        return "sample_weight" if takes_any or has_fit_parameter(model, "sample_weight") else None
    if _is_routed():
        routing = get_routing_for_object(_innermost(model))
        request = routing.fit.requests.get("sample_weight", False) if isinstance(routing, MetadataRequest) else True
        if isinstance(request, str):
            return request
        return None if request is False else "sample_weight"  # scikit-learn says what to do if it is still unset
    keyword = None if isinstance(model, THRESHOLDS) else _weight_keyword(_inner(model))
    return f"{model.steps[-1][0]}__{keyword}" if keyword and isinstance(model, Pipeline) else keyword
