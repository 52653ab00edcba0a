"""Find the training labels behind a wrong prediction, by exact probability of sufficiency."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from psi_exact.base.answers import DROP
from psi_exact.base.errors import InputError, Interrupted, PsiError, TooLargeError, UnsupportedError

if TYPE_CHECKING:
    from psi_exact import encoders
    from psi_exact.analysis.comparison import Comparison
    from psi_exact.analysis.removal import Removal
    from psi_exact.api.compare import compare
    from psi_exact.api.explain import cross_explain, cross_plan, explain, plan
    from psi_exact.api.result import Result, load_result
    from psi_exact.engines.choice import score
    from psi_exact.engines.sampling.estimates import SampledScores
    from psi_exact.engines.sdd.circuit import Circuit, compile
    from psi_exact.engines.semivalues import semivalues
    from psi_exact.exports.export import export
    from psi_exact.networks.network import Network
    from psi_exact.networks.scores import RationalScores, Scores
    from psi_exact.tables.corrected.writing import write_corrected
    from psi_exact.tables.files import read_tables
    from psi_exact.tables.models.named import named_model
    from psi_exact.tables.verified import read_verified
    from psi_exact.validation.benchmarking.bench import bench
    from psi_exact.validation.benchmarking.bench_table import bench_table
    from psi_exact.validation.benchmarking.plots import bench_figure
    from psi_exact.validation.case import Case
    from psi_exact.validation.judgement import Judgement
    from psi_exact.validation.suite import case_names, load_case
    from psi_exact.validation.validating import assert_valid, validate
    from psi_exact.validation.value_case import ValueCase
    from psi_exact.valuation.values import data_values

__all__ = [
    "DROP",
    "Case",
    "Circuit",
    "Comparison",
    "InputError",
    "Interrupted",
    "Judgement",
    "Network",
    "PsiError",
    "RationalScores",
    "Removal",
    "Result",
    "SampledScores",
    "Scores",
    "TooLargeError",
    "UnsupportedError",
    "ValueCase",
    "assert_valid",
    "bench",
    "bench_figure",
    "bench_table",
    "case_names",
    "compare",
    "compile",
    "cross_explain",
    "cross_plan",
    "data_values",
    "encoders",
    "explain",
    "export",
    "load_case",
    "load_result",
    "named_model",
    "plan",
    "read_tables",
    "read_verified",
    "score",
    "semivalues",
    "validate",
    "write_corrected",
]

# Loaded on first use, so that `psi-exact --help` does not wait for scikit-learn.
_HOMES = {
    "Case": "validation.case",
    "Circuit": "engines.sdd.circuit",
    "Comparison": "analysis.comparison",
    "Network": "networks.network",
    "RationalScores": "networks.scores",
    "Removal": "analysis.removal",
    "Result": "api.result",
    "ValueCase": "validation.value_case",
    "SampledScores": "engines.sampling.estimates",
    "Scores": "networks.scores",
    "Judgement": "validation.judgement",
    "assert_valid": "validation.validating",
    "bench": "validation.benchmarking.bench",
    "bench_figure": "validation.benchmarking.plots",
    "bench_table": "validation.benchmarking.bench_table",
    "case_names": "validation.suite",
    "compare": "api.compare",
    "compile": "engines.sdd.circuit",
    "cross_explain": "api.explain",
    "cross_plan": "api.explain",
    "data_values": "valuation.values",
    "explain": "api.explain",
    "export": "exports.export",
    "load_case": "validation.suite",
    "load_result": "api.result",
    "named_model": "tables.models.named",
    "plan": "api.explain",
    "read_tables": "tables.files",
    "read_verified": "tables.verified",
    "score": "engines.choice",
    "semivalues": "engines.semivalues",
    "validate": "validation.validating",
    "write_corrected": "tables.corrected.writing",
}


def __getattr__(name: str) -> Any:
    if name == "encoders":
        return import_module("psi_exact.encoders")
    if name in _HOMES:
        return getattr(import_module(f"psi_exact.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'psi_exact' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
