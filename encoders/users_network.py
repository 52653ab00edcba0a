"""A gray box that the user built in pgmpy."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget, advised
from psi_exact.base.errors import InputError, TooLargeError, some
from psi_exact.networks.causes.nodes import Node, Nodes
from psi_exact.networks.causes.noise_model import NoiseModel
from psi_exact.networks.causes.steps import arranged
from psi_exact.networks.network import SIMPLER_CAUSES, Network
from psi_exact.networks.priors import SUM_TOLERANCE, by_value, class_table, read_prior
from psi_exact.networks.rules.residual import Residual

YES = ("true", "1", "yes", "fixed")


@dataclass(frozen=True, eq=False, repr=False)
class _UnevenNetwork(Network):
    """Labels with different numbers of states."""

    def read_prior(self, prior: Any, *, rational: bool = False) -> Array:
        if prior is None or np.ndim(prior) == 2:
            return super().read_prior(prior, rational=rational)
        table = read_prior(prior, self.observed, self.classes, rational=rational)
        table[1:] = table[1:].sum(axis=0) * self.covered[1:] / self.covered[1:].sum(axis=0)
        return table


def from_pgmpy(network: Any, labels: Any, fixed: Any = "fixed", *, budget: float | None = None) -> Network:
    """A network from a pgmpy `DiscreteBayesianNetwork` in which deterministic nodes lead from the labels to `fixed`.

    Labels may have noisy parents, such as an annotator's skill. Any other root is background noise. It gets no scores,
    and is the same in both worlds of an intervention.

    Parameters
    ----------
    labels : the labels, in the order of the scores' rows. As a list, each is observed in its first state;
        a dict gives each one's observed state. Their tables are the default law. If all have the same
        states, those are the classes, sorted; otherwise the classes are state numbers.
    fixed : the node that says whether the error is fixed. Give (node, state) unless its state for "fixed" is
        named True, 1, "yes" or "fixed".
    """
    from pgmpy.models import DiscreteBayesianNetwork  # pgmpy takes a second to import

    from psi_exact.encoders.users_causes import read_causes, read_node
    from psi_exact.networks.from_pgmpy import read_diagram

    if not isinstance(network, DiscreteBayesianNetwork):
        raise InputError(f"network must be a pgmpy DiscreteBayesianNetwork, not a {type(network).__name__}.")
    cpds = {cpd.variable: cpd for cpd in network.cpds}
    names = [labels] if isinstance(labels, str) else list(labels)
    fixed, fixed_state = _event(cpds, fixed)
    if not names or len(set(names)) < len(names) or fixed in names:
        raise InputError("labels must name one or more nodes, each once, and not the node for fixed.")
    states = [_states(cpds, name) for name in names]
    for name, own in zip(names, states, strict=True):
        if len(own) < 2:
            raise InputError(f"Label {name!r} must have two or more states.")
    causes = read_causes(network, cpds, names, fixed)

    classes, numbers = _classes(states)
    shown = [_state_number(cpds, name, labels[name]) if isinstance(labels, Mapping) else 0 for name in names]
    observed = np.argmax(numbers == shown, axis=0)
    covered = by_value(numbers >= 0, observed)
    by_values = np.where(covered, np.take_along_axis(numbers, class_table(observed, len(classes)), axis=0), shown)
    nodes, named = Nodes(causes, {}), {}
    for row, name in enumerate(names):
        node = read_node(network, cpds, name)
        nodes.labels[row] = Node(node.parents, node.table[:, by_values[:, row]] * covered[:, row])
        named[name] = (
            row,
            [states[row][k] if has else None for k, has in zip(by_values[:, row], covered[:, row], strict=True)],
        )
    roots, allowed = {name: (row, by_values[:, row]) for row, name in enumerate(names)}, Budget.of(budget)
    diagram = read_diagram(
        network, roots, _residuals(network, cpds, {*roots, *causes}, fixed), fixed, fixed_state, allowed
    )
    kind = Network if covered.all() else _UnevenNetwork
    if not causes:
        prior = np.column_stack([label.table[0] for label in nodes.labels.values()])
        return kind(diagram, classes, observed, prior, covered, "gray-box")
    try:
        diagram = arranged(diagram, nodes, len(classes), allowed)
        noise = NoiseModel.of(nodes, named, diagram.label_rows.tolist(), allowed)
        return kind(diagram, classes, observed, noise.prior, covered, "gray-box", noise=noise)
    except TooLargeError as error:
        raise advised(error, SIMPLER_CAUSES) from None


def _residuals(network: Any, cpds: Mapping[Any, Any], others: Collection[Any], fixed: Any) -> dict[Any, Residual]:
    """The random roots behind `fixed` that are not among the `others`, with their states numbered."""
    residuals, behind = {}, network.get_ancestors([fixed])
    for name, cpd in cpds.items():
        if name in behind and name not in others and len(cpd.variables) == 1 and np.count_nonzero(cpd.values) > 1:
            if cpd.values.min() < 0 or abs(cpd.values.sum() - 1) > SUM_TOLERANCE:
                raise InputError(f"The table of root {name!r} does not sum to 1.")
            residuals[name] = Residual(np.arange(len(cpd.values)), np.array(cpd.values))
    return residuals


def _classes(states: list[list[Any]]) -> tuple[Array, Array]:
    """The classes, and each label's state number for each (classes x labels; -1 where it has none)."""
    if all(set(own) == set(states[0]) for own in states) and len(set(map(type, states[0]))) == 1:
        classes = sorted(states[0])
        if np.ndim(classes[0]) == 0:
            return np.array(classes), np.array([[own.index(name) for own in states] for name in classes])
    numbers = np.arange(max(map(len, states)))
    return numbers, np.where(numbers[:, None] < [len(own) for own in states], numbers[:, None], -1)


def _states(cpds: Mapping[Any, Any], name: Any) -> list[Any]:
    if name not in cpds:
        raise InputError(f"The network has no node {name!r} with a CPD. It has {some(cpds)}.")
    return list(cpds[name].state_names[name])


def _state_number(cpds: Mapping[Any, Any], name: Any, state: Any) -> int:
    states = _states(cpds, name)
    if state not in states:
        raise InputError(f"Node {name!r} has no state {state!r}. Its states are {some(states)}.")
    return states.index(state)


def _event(cpds: Mapping[Any, Any], fixed: Any) -> tuple[Any, int]:
    if isinstance(fixed, tuple) and len(fixed) == 2 and fixed not in cpds:
        return fixed[0], _state_number(cpds, *fixed)
    states = _states(cpds, fixed)
    yes = [number for number, state in enumerate(states) if str(state).lower() in YES]
    if len(states) != 2 or len(yes) != 1:
        raise InputError(f"Which of {some(states)} means fixed? Pass fixed=({fixed!r}, state).")
    return fixed, yes[0]
