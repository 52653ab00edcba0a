"""Weighted DIMACS CNF, in the model counting competition's format.

Each node of a diagram has a variable that is true when the world's path passes through it. The roots settle all
of them by unit propagation, so the weighted count is the query's probability.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator

from psi_exact.exports.twin_network import TwinNetwork, Variable
from psi_exact.networks.rules.diagram import Diagram


def cnf_text(network: TwinNetwork, query: str) -> str:
    fresh = itertools.count(1)
    literals: dict[Variable, list[int]] = {}
    weights: dict[int, str] = {}
    notes, clauses = [f"The weighted count is P({query})."], []

    def one_of(count: int) -> list[int]:
        if count == 2:
            changed = next(fresh)
            return [-changed, changed]
        choice = [next(fresh) for _ in range(count)]
        clauses.extend([choice, *([-a, -b] for a, b in itertools.combinations(choice, 2))])
        return choice

    for variable in network.variables:
        own = literals[variable] = one_of(len(variable.numbers))
        for setting, chances in variable.lines():
            # Each line of a table is a root of its own, which the variable copies where its parents pick that line.
            line = one_of(len(own)) if setting else own
            weights.update(zip(line, chances, strict=True))
            if unless := [-literals[parent][state] for parent, state in zip(variable.parents, setting, strict=True)]:
                clauses += [[*unless, -drawn, copied] for drawn, copied in zip(line, own, strict=True)]
        for literal, number in zip(own, variable.numbers, strict=True):
            notes.append(f"literal {literal}: {variable.title} has {variable.kind} {number}")
    read = {row: literals[variable] for row, variable in network.read.items()}
    for name, holds in network.queries[query].items():
        outcomes = [next(fresh), next(fresh)]
        clauses += [*_paths(network.events[name], read, outcomes, fresh), [outcomes[holds]]]
    n_variables = next(fresh) - 1
    return "\n".join(
        [
            "c t wmc",
            f"p cnf {n_variables} {len(clauses)}",
            *(f"c {note}" for note in notes),
            *(f"c p weight {x} {weights.get(x, '1.0')} 0" for v in range(1, n_variables + 1) for x in (v, -v)),
            *(" ".join(map(str, [*clause, 0])) for clause in clauses),
            "",
        ]
    )


def _paths(
    diagram: Diagram, literals: dict[int, list[int]], outcomes: list[int], fresh: Iterator[int]
) -> Iterator[list[int]]:
    nodes = [[next(fresh) for _ in range(layer.shape[1])] for layer in diagram.layers] + [outcomes]
    for node, variable in enumerate(nodes[0]):
        yield [variable if node == diagram.root else -variable]
    for row, layer, here, below in zip(diagram.rows.tolist(), diagram.layers, nodes, nodes[1:], strict=False):
        for literal, children in zip(literals[row], layer.tolist(), strict=True):
            parents = defaultdict(list)
            for parent, child in zip(here, children, strict=True):
                parents[child].append(parent)
                yield [-parent, -literal, below[child]]
            for child, variable in enumerate(below):
                yield [-variable, -literal, *parents[child]]
