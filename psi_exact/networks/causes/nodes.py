"""The labels and their causes as the nodes of a Bayesian network: the form in which any law can be written down."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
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
    labels: dict[int, Node]

    def sizes(self, node: Node) -> list[int]:
        """How many states each of its parents has."""
        return [len(self.causes[parent].states) for parent in node.parents]

    def lineage(self, names: Sequence[Hashable], but: Collection[Hashable] = ()) -> list[Hashable]:
        """List the causes and their ancestors, each after its parents. The search stops at those in `but`."""
        found, waiting = set(), list(names)
        while waiting:
            if (name := waiting.pop()) not in found and name not in but:
                found.add(name)
                waiting += self.causes[name].parents
        return sorted(found, key=self._places.__getitem__)

    @cached_property
    def _places(self) -> dict[Hashable, int]:
        return {name: k for k, name in enumerate(self.causes)}
