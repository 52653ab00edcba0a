"""The circuit for `fixed`: as the SDD library saves it, and as a Graphviz drawing."""

import numpy as np

from psi_exact.base.budget import Budget
from psi_exact.base.errors import TooLargeError, UnsupportedError
from psi_exact.engines.sdd.counter import SddCounter
from psi_exact.exports.twin_network import TwinNetwork, decimals
from psi_exact.networks.coins import with_coins

MOST_DRAWN = 5_000  # nodes; a larger drawing cannot be read


def sdd_texts(network: TwinNetwork, budget: Budget) -> tuple[str, str]:
    """The .sdd and the .vtree. Comments give the weights under which the count is `p_fixed`."""
    if not network.law.is_independent:
        raise UnsupportedError("The sdd format holds independent labels, and these share a cause. Use cnf or xmlbif.")
    diagram, coins = network.events["fixed"].in_coins(len(network.law.prior))
    if diagram.layers:
        counter = SddCounter(diagram, len(network.law.prior), budget)
        (sdd, vtree), outcome, literals = counter.saved(), counter.layout.outcome, counter.layout.literals.T
    else:
        sdd, vtree = f"sdd 1\nL 0 0 {1 if diagram.root else -1}\n", "vtree 1\nL 0 1\n"
        outcome, literals = 1, np.empty((0, 0))
    notes, weights = [f"variable {outcome} is true when the error is fixed"], {-outcome: "0.0"}
    chances = with_coins(network.law.prior, diagram.rows, coins).T
    for row, of_row, own in zip(diagram.rows.tolist(), literals.tolist(), chances, strict=True):
        weights.update(zip(of_row, decimals(own), strict=True))
        if row < 0:
            notes.append(f"literal {of_row[1]} picks the highest offset that is left of the {network.read[row].title}")
        else:
            classes = zip(of_row, network.classes[:, row], strict=True)
            notes += [f"literal {x} says row {row} is of class {c}" for x, c in classes]
    notes += [f"weight {x} {weights.get(x, '1.0')}" for v in range(1, outcome + 1) for x in (v, -v)]
    return "".join(f"c {note}\n" for note in notes) + sdd, vtree


def dot_text(network: TwinNetwork) -> str:
    """Each decision of the circuit, with a dashed edge for the observed class."""
    diagram = network.events["fixed"]
    lines, names = ['error [shape=box, label="not fixed"]', "fixed [shape=box]"], ["error", "fixed"]
    drawn = 0
    for k in reversed(range(len(diagram.layers))):
        root, below, names = network.read[diagram.rows[k]], names, []
        for node, children in enumerate(diagram.layers[k].T.tolist()):
            if len(set(children)) == 1:
                names.append(below[children[0]])
                continue
            names.append(f"n{k}_{node}")
            lines.append(f'{names[-1]} [label="{root.title}"]')
            for value, child in enumerate(children):
                style = "solid" if value or diagram.rows[k] < 0 else "dashed"
                lines.append(
                    f'{names[-1]} -> {below[child]} [label="{root.kind} {root.numbers[value]}", style={style}]'
                )
            if (drawn := drawn + 1) > MOST_DRAWN:
                raise TooLargeError(f"A drawing of more than {MOST_DRAWN:,} nodes cannot be read. What would fit: sdd.")
    shown = lines if diagram.layers else [lines[diagram.root]]
    return "digraph circuit {\n" + "".join(f"  {line};\n" for line in shown) + "}\n"
