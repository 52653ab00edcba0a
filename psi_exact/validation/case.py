"""A problem with its exact answer, as it is kept in a file."""

import math
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget
from psi_exact.base.errors import InputError, Option, TooLargeError, UnsupportedError, some
from psi_exact.engines.choice import score
from psi_exact.engines.diagrams.rational import rational_scores
from psi_exact.engines.sdd.circuit import require_network
from psi_exact.engines.semivalues import semivalues
from psi_exact.networks.network import Network
from psi_exact.networks.priors import by_class, class_of, class_table
from psi_exact.networks.rules.residual import Residual
from psi_exact.networks.rules.threshold import Threshold
from psi_exact.networks.scores import RationalScores, Scores
from psi_exact.validation import case_format
from psi_exact.validation.recipes import Recipe
from psi_exact.validation.stored_scores import differences, read_scores, written_scores

MOST_DIGITS = 400  # in a stored fraction's denominator
RATIONAL_BUDGET = 0.05  # a few seconds, past which floats are stored


class CaseCause(NamedTuple):
    chances: Array
    priors: Array


class Case:
    """A network, a prior and the exact scores. Classes are given by their positions in `classes`.

    Attributes
    ----------
    document : the case's JSON.
    observed : each row's observed class.
    prior : P(true label), rows x classes. The labels are independent only if there is no `cause`.
    cause : None, or the `chances` of a shared cause's states and the `priors` in each, as states x rows x classes.
    groups : None, or each row's group, from 0. `exact` then has `group_ps`.
    doubt : each row's chance of being wrong.
    exact_for : "refit", "gray-box", or "network" if the case stands for no model.
    """

    def __init__(self, document: Mapping[str, Any], name: str = "case") -> None:
        self._problem = problem = case_format.read_problem(document)
        self.document, self.name, self._law = document, str(document.get("name", name)), problem.law
        tags = document.get("tags", [])
        self.tags = [str(tag) for tag in (tags if isinstance(tags, list) else [tags])]
        self.classes, self.observed, self.exact_for = problem.classes, problem.observed, problem.exact_for
        self.groups, law = problem.groups, problem.law
        self.prior = by_class(law.prior.astype(float), self.observed).T
        priors = np.array([by_class(prior.astype(float), self.observed).T for prior in law.priors])
        self.cause = None if law.is_independent else CaseCause(law.chances.astype(float), priors)
        self.doubt: Array = (1 - law.prior[0]).astype(float)
        stored = document.get("exact")
        self._stored = read_scores(stored, problem) if "exact" in document else None

    def __repr__(self) -> str:
        return f"Case({self.name!r}, {len(self.observed):,} rows, exact_for={self.exact_for!r})"

    @cached_property
    def network(self) -> Network:
        return self._problem.network()

    @cached_property
    def residuals(self) -> tuple[Residual, ...]:
        """The roots that are no labels, each with its `offsets` and `chances`. Most cases have none."""
        roots = () if self.document["network"] == case_format.RECIPE else self.network.rule.residuals
        return tuple(Residual(root.offsets, root.floats) for root in roots)

    @cached_property
    def recipe(self) -> Recipe:
        """In a case of real data, the `model`, its rows `X`, the test row `x` and its `expected` class."""
        return Recipe.read(self.document.get("data"), self.classes, self.observed)

    @cached_property
    def semivalues(self) -> pd.DataFrame:
        """The exact `banzhaf` and `shapley` values, by row."""
        return semivalues(self.network)

    @classmethod
    def of(cls, network: Network, prior: Any = None, **about: Any) -> "Case":
        """The case for `network`. `about` may give its name, description, tags, credit and data."""
        require_network(network)
        rival = network.rival if isinstance(network.rival, int | float | None) else str(network.rival)
        made = {"exact_for": network.exact_for, "rival": rival, "resolution": network.resolution}
        law = network.rational_law(prior)
        problem = case_format.written_problem(network, law)
        header = {"format": case_format.FORMAT, "version": case_format.least_version(network, law)}
        return cls(header | about | {key: value for key, value in made.items() if value is not None} | problem)

    @classmethod
    def read(cls, path: str | Path) -> "Case":
        return case_format.read_file(Path(path), cls)

    @cached_property
    def exact(self) -> Scores:
        """The stored scores, or else fresh ones: in fractions where those are short and quick."""
        if self._stored:
            return self._stored
        digits = sum(math.log10(math.lcm(*(p.denominator for p in row.flat))) for row in self._law.priors.T)
        if digits <= MOST_DIGITS and self.groups is None:
            with suppress(TooLargeError):
                return self._rational(RATIONAL_BUDGET)
        return score(self.network)

    def recheck(self) -> list[str]:
        """Compute the scores again, in each arithmetic that applies, and name the stored ones that differ."""
        if not self._stored:
            return []
        fresh = [score(self.network), *([self._rational(None)] if isinstance(self._stored, RationalScores) else [])]
        return sorted({name for scores in fresh for name in differences(self._stored, scores)})

    def _rational(self, budget: float | None) -> Scores:
        return rational_scores(self.network, self.network.diagram(budget), self._law, Budget.of(budget))

    def to_json(self, *, answers: bool = True) -> str:
        document = {key: value for key, value in self.document.items() if key != "exact"}
        document["sha256"] = case_format.checksum(document)
        if answers:
            document["exact"] = self.document.get("exact") or written_scores(self.exact, self.network)
        return case_format.json_text(document) + "\n"

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """`count` worlds from the labels' joint law, as worlds x rows of classes."""
        return class_of(self.network.draw(count, rng), self.observed).astype(
            np.min_scalar_type(-len(self.network.prior))
        )

    def fixed(self, labels: Any, residual: Any = None) -> Array:
        """`fixed` in each world, given as worlds x rows of classes.

        A case with a residual needs its offset in each world as `residual`; with several, worlds x residuals.
        """
        labels = np.asarray(labels)
        n_rows, n_classes = self.prior.shape
        is_table = labels.ndim == 2 and labels.shape[1] == n_rows and labels.dtype.kind in "biu"
        if not is_table or labels.min(initial=0) < 0 or labels.max(initial=0) >= n_classes:
            raise InputError(f"Worlds must be an array of {n_rows} columns, of integers from 0 to {n_classes - 1}.")
        values = np.take_along_axis(class_table(self.observed, n_classes).argsort(axis=0), labels.astype(np.intp), 0)
        return self.network.rule.outcomes(values, self._states(residual, len(labels)))

    def _states(self, offsets: Any, n_worlds: int) -> Array | None:
        if not self.residuals:
            if offsets is not None:
                raise InputError(f"{self.name} has no residual, so leave out ", Option("residual"), ".")
            return None
        shape = n_worlds, len(self.residuals)
        if offsets is None or np.shape(offsets) not in ([shape, shape[:1]] if shape[1] == 1 else [shape]):
            raise InputError(
                f"{self.name} has a residual. Draw an offset for each world from each of case.residuals, "
                "and give those as ",
                Option("residual"),
                ".",
            )
        states = []
        for root, drawn in zip(self.residuals, np.reshape(offsets, shape).T, strict=True):
            if len(unknown := np.setdiff1d(drawn, root.offsets)):
                raise InputError(
                    Option("residual"), f" holds {some(unknown.tolist())}, which the case has no offset for."
                )
            states.append(np.searchsorted(root.offsets, drawn))
        return np.column_stack(states)

    @cached_property
    def weights(self) -> Array:
        """In a threshold case, what each row adds to the tally: rows x classes, with 0 for the observed class."""
        return by_class(self._threshold_rule.weights, self.observed).T

    @property
    def threshold(self) -> int:
        """In a threshold case, the least tally that is fixed."""
        return self._threshold_rule.threshold

    @property
    def _threshold_rule(self) -> Threshold:
        if (rule := self.network.rule.plain_threshold) is None:
            raise UnsupportedError(f"{self.name} is a diagram, and has no weights or threshold. Use case.fixed.")
        return rule
