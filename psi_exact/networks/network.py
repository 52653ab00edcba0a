"""What an encoder hands to an engine."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.budget import FEWER_LABELS, Advice, Budget, advised
from psi_exact.base.errors import InputError, Option, TooLargeError, UnsupportedError, some
from psi_exact.networks.causes.groups import GroupedLaw, Groups
from psi_exact.networks.causes.laws import Law, SharedCause
from psi_exact.networks.causes.noise_model import EVIDENCE, NoiseModel
from psi_exact.networks.plans import Plan, plan
from psi_exact.networks.priors import as_fractions, as_written, class_table, read_prior
from psi_exact.networks.rules.diagram import Diagram
from psi_exact.networks.rules.rule import Rule

SIMPLER_CAUSES: Advice = ("parents that have fewer states, or whose labels overlap less",)


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """Training labels, and the event `fixed` as a function of them.

    Attributes
    ----------
    rule : `fixed`, as a diagram or as one tally and a threshold, with or without a residual.
    classes : the class names, in order.
    observed : each training row's observed class, as a position in `classes`.
    prior : the prior that the network was encoded with, values x rows. It is each label's own law, whatever they share.
    covered : the values that `rule` answers for, values x rows. The others were folded away.
    exact_for : "refit", "gray-box", or "network" if it stands for no model.
    rival : in a gray box, the strongest other class at the observed labels.
    resolution : the units per standard deviation in a gray box that was rounded.
    fidelity : the share of real refits' variation that the labels' effects explain, if the network stands for a model.
    cause, groups, noise : what the labels share: one root; groups of rows; or instead, a user's own Bayesian network.
        With none of them the labels are independent.
    """

    rule: Rule
    classes: Array
    observed: Array
    prior: Array
    covered: Array
    exact_for: str = "network"
    rival: Any = None
    resolution: int | None = None
    fidelity: float | None = None
    cause: SharedCause | None = None
    groups: Groups | None = None
    noise: NoiseModel | None = None

    def __repr__(self) -> str:
        return (
            f"Network({len(self.rule.label_rows):,} of {len(self.observed):,} labels matter, "
            f"{len(self.classes)} classes, exact_for={self.exact_for!r})"
        )

    @property
    def labels(self) -> dict[int, str]:
        """The name in `to_pgmpy()` of each training row on which `fixed` may depend, by row position."""
        return {row: f"label_{row}" for row in sorted(self.rule.label_rows.tolist())}

    @property
    def has_parents(self) -> bool:
        """Whether it has groups or a user's causes, which take more than other weights on the same circuit."""
        return bool(self.groups or self.noise)

    def read_prior(self, prior: Any, *, rational: bool = False) -> Array:
        """`prior` as values x rows; None stands for the one that the network was encoded with."""
        if prior is None:
            if not rational:
                return self.prior
            prior = as_written(self.prior, self.observed)
        return self._if_covered(read_prior(prior, self.observed, self.classes, rational=rational))

    def _if_covered(self, table: Array) -> Array:
        folded = ((table > 0) & ~self.covered).any(axis=0)
        if folded.any():
            raise InputError(
                f"This prior doubts the labels at row positions {some(np.flatnonzero(folded).tolist())}, "
                "which were folded into constants for their prior of 0. Encode again with this prior."
            )
        return table

    def with_shared_cause(self, chances: Any, priors: Any) -> "Network":
        """With one more root, whose states have these `chances`. Given the state, the labels are independent.

        `priors` has each state's prior, as states x values x rows. Value 0 is a row's observed class, and the other
        classes follow in their order. The network's `prior` becomes their mean.
        """
        self._require_no_noise()
        cause = SharedCause.read(chances, priors, self.prior.shape)
        return replace(self, prior=self._if_covered(cause.prior), cause=None if cause.is_independent else cause)

    def with_groups(self, of_row: Any, p_bad: Any = None, odds: Any = None) -> "Network":
        """With each row in the group of that number, from 0, so that the scores include `group_ps`.

        With `p_bad`, each group is a root that is bad with that chance. A bad group's labels have `odds` times the
        odds of being wrong that they have in a good one, and the mean of the two is still the network's prior.
        """
        self._require_no_noise()
        return replace(self, groups=Groups.read(of_row, p_bad, odds, len(self.observed)))

    def _require_no_noise(self) -> None:
        if self.noise:
            raise UnsupportedError("These labels have parents of their own. Add further causes to the pgmpy network.")

    def law(self, prior: Any = None, evidence: Any = None) -> Law:
        """The labels' joint law: the network's own, given any `evidence`; or under a caller's `prior`, independence."""
        if evidence is not None:
            if prior is not None or not self.noise:
                raise InputError(
                    EVIDENCE,
                    " is for labels that have parents in encoders.from_pgmpy, under their own tables. "
                    "To say that an independent label is known, give it a prior of 0 or 1.",
                )
            return self.noise.given(evidence)
        if prior is not None:
            return SharedCause.none(self.read_prior(prior))
        cause = self.cause or SharedCause.none(self.prior)
        return self.noise or (
            GroupedLaw(cause, self.groups) if self.groups and self.groups.p_bad is not None else cause
        )

    def rational_law(self, prior: Any = None, evidence: Any = None) -> SharedCause:
        """What `law` gives, in fractions."""
        cause = self.law() if evidence is None else self.law(prior, evidence)
        if prior is not None or cause.is_independent:
            return SharedCause.none(self.read_prior(prior, rational=True))
        if not isinstance(cause, SharedCause):
            raise UnsupportedError(
                "Fractions and case files hold one shared cause at most, and these labels have several. Give a ",
                Option("prior"),
                " for independent labels, or use psi_exact.score in floats and the exports xmlbif, cnf and problog.",
            )
        priors = [self.read_prior(as_written(table, self.observed), rational=True) for table in cause.priors]
        return SharedCause.normalised(as_fractions(np.char.mod("%.15g", cause.chances)), np.array(priors))

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """`count` worlds from the labels' joint law, as worlds x rows of values."""
        return self.law().draw(count, rng).astype(np.intp)

    @contextmanager
    def advising(self) -> Iterator[None]:
        """Adds what would fit to a refusal for size."""
        try:
            yield
        except TooLargeError as error:
            raise advised(error, *self._advice()) from None

    def _advice(self) -> list[Advice]:
        if self.noise:
            return [SIMPLER_CAUSES, ("fewer labels",)]
        if self.rule.plain_threshold is None:
            return [(Option("exact_for", "gray-box"),), FEWER_LABELS] if self.exact_for == "refit" else [FEWER_LABELS]
        coarser = ("a ", Option("resolution"), f" below {self.resolution}")
        lifted = (Option("engine", "lifted"), " if that was not in use")
        return [lifted, ("smaller weights",) if self.resolution is None else coarser, FEWER_LABELS]

    def plan(self, prior: Any = None, engine: str = "auto") -> Plan:
        """The engine, the size and the memory that `psi_exact.score` would take, without scoring."""
        return plan(self.rule, self.law(prior), engine, has_parents=self.has_parents)

    def diagram(self, budget: float | None = None) -> Diagram:
        with self.advising():
            return self.rule.diagram(Budget.of(budget))

    def to_pgmpy(self, prior: Any = None, *, budget: float | None = None) -> Any:
        """The network as a pgmpy `DiscreteBayesianNetwork`.

        It has a node for each of `labels`, whose first state is the observed class, a chain of deterministic
        `state_k` nodes, and the node `fixed` with states False and True. A residual is one more root, `residual`,
        whose states are its offsets. A shared cause is the root `shared_cause`, and the parent of every label. A
        group that may be bad is the root `group_k`, and a user's own causes keep their names.
        """
        from psi_exact.networks.to_pgmpy import bayesian_network  # pgmpy takes a second to import

        law = self.law(prior)
        diagram = self.diagram(budget)
        rows = list(self.labels)
        states = self.classes[class_table(self.observed[rows], len(self.classes))]
        return bayesian_network(diagram, self.labels, states.T.tolist(), law.nodes(rows))
