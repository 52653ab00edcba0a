"""Scores as fractions: the float path's queries and definitions, counted in whole numbers."""

import math
from fractions import Fraction

import numpy as np

from psi_exact.base.arrays import RATIONALS, Array
from psi_exact.base.budget import Budget, Work, advised
from psi_exact.base.errors import Option, TooLargeError
from psi_exact.engines.diagrams.marginals import DiagramCounts
from psi_exact.networks.causes.laws import SharedCause
from psi_exact.networks.network import Network
from psi_exact.networks.rules.diagram import Diagram
from psi_exact.networks.rules.passes import count_paths
from psi_exact.networks.scores import RationalScores, rational_joint_scores

BITS_PER_NODE = 1_000  # numbers of this length double a node's cost, and longer ones cost by the square
NODES_PER_FRACTION = 50  # reducing a row's fractions, against visiting a node


def rational_scores(network: Network, diagram: Diagram, law: SharedCause, budget: Budget) -> RationalScores:
    """`law` holds fractions, and `diagram` is the network's rule."""
    try:
        joint = DiagramCounts(*diagram.in_coins(len(law.prior)), RationalCounter, budget, RATIONALS).joint(law)
    except TooLargeError as error:
        explained = type(error)(*error.args, " Long fractions count as several nodes.")
        raise advised(explained, ("a prior with smaller denominators",), (Option("arithmetic", "float"),)) from None
    return rational_joint_scores(joint, network.observed, network.classes)


class RationalCounter:
    """Each label's prior is put over one denominator, so that no fraction is reduced until the end."""

    def __init__(self, diagram: Diagram, budget: Budget) -> None:
        self._diagram, self._budget = diagram, budget

    def count(self, prior: Array, outcome: int) -> tuple[Fraction, Array]:
        scales = np.array([math.lcm(*(p.denominator for p in label)) for label in prior.T], dtype=object)
        length = 1 + sum(map(math.log2, scales)) / BITS_PER_NODE
        nodes = self._diagram.size + NODES_PER_FRACTION * len(scales)
        self._budget.require(Work.DIAGRAM_NODES, nodes * len(prior) / 2 * length**2)
        total, forced = count_paths(self._diagram.layers, (prior * scales // 1).T, outcome, RATIONALS)
        whole = Fraction(math.prod(scales))
        return total / whole, forced * scales / whole
