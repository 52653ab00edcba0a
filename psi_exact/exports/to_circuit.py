"""The circuit for `fixed`: as the SDD library saves it, and as a Graphviz drawing."""

from dataclasses import replace

import numpy as np

from psi_exact.base.budget import Budget
from psi_exact.base.errors import TooLargeError
from psi_exact.engines.sdd.counter import SddCounter
from psi_exact.engines.sdd.with_causes import AppliedCounter
from psi_exact.exports.twin_network import TwinNetwork, decimals
from psi_exact.networks.causes.laws import SharedCause
from psi_exact.networks.causes.steps import arranged, steps_for
from psi_exact.networks.rules.coins import with_coins

MOST_DRAWN = 5_000  # nodes; a larger drawing cannot be read


def sdd_texts(network: TwinNetwork, budget: Budget) -> tuple[str, str]:
    """The .sdd and the .vtree. Comments give the weights under which the count is `p_fixed`."""
    if not network.law.is_independent:
        return _with_causes(network, budget)
    diagram, coins = network.events["fixed"].in_coins(len(network.law.prior))
    if diagram.layers:
        counter = SddCounter(diagram, len(network.law.prior), budget)
        (sdd, vtree), outcome, literals = counter.weigher.saved(), counter.layout.outcome, counter.layout.literals.T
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
    return _comments(notes, weights, outcome) + sdd, vtree


def _with_causes(network: TwinNetwork, budget: Budget) -> tuple[str, str]:
    """A label or a cause has a weighted variable for each of its branches in each setting of its parents."""
    diagram, n_values = network.events["fixed"], len(network.classes)
    if not diagram.layers:
        return sdd_texts(replace(network, law=SharedCause.none(network.law.prior)), budget)
    nodes = network.law.nodes(diagram.label_rows.tolist())
    diagram = arranged(diagram, nodes, n_values, budget)
    steps = steps_for(diagram.rows.tolist(), nodes, budget)
    counter = AppliedCounter(diagram, steps, budget)
    notes, weights = [f"variable {counter.outcome} is true when the error is fixed"], {-counter.outcome: "0.0"}
    for step, weighted in zip(steps, counter.weighted, strict=True):
        variable = network.causes[step.name] if step.layer is None else network.read[diagram.rows[step.layer]]
        for literals, (setting, chances) in zip(weighted.tolist(), variable.lines(), strict=True):
            weights.update(zip(literals, chances, strict=True))
            given = "".join(
                f", with {one.title} in state {k}" for one, k in zip(variable.parents, setting, strict=True)
            )
            meanings = zip(literals, variable.numbers, strict=True)
            notes += [
                f"literal {x} says {variable.title} has {variable.kind} {number}{given}" for x, number in meanings
            ]
    sdd, vtree = counter.weigher.saved()
    return _comments(notes, weights, counter.outcome) + sdd, vtree


def _comments(notes: list[str], weights: dict[int, str], n_variables: int) -> str:
    lines = [f"weight {x} {weights.get(x, '1.0')}" for v in range(1, n_variables + 1) for x in (v, -v)]
    return "".join(f"c {note}\n" for note in (*notes, *lines))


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
