"""The labels and their causes as the nodes of a Bayesian network: the form in which any law can be written down."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from psi_exact.base.arrays import Array


@dataclass(frozen=True, eq=False)
class Node:
    """`table` is settings x states. A **setting** is one state for each of `parents`, and the last varies fastest."""

    parents: tuple[Hashable, ...]
    table: Array


@dataclass(frozen=True, eq=False)
class Cause(Node):
    """A node that labels may have as a parent. `states` are the names of its states."""

    states: Sequence[Any]


@dataclass(frozen=True, eq=False)
class Nodes:
    """`causes` by name, each after its parents, and `labels` by training row. A label's states are its values."""

    causes: Mapping[Hashable, Cause]
    labels: Mapping[int, Node]

    def sizes(self, node: Node) -> list[int]:
        """How many states each of its parents has."""
        return [len(self.causes[parent].states) for parent in node.parents]
