"""A ProbLog program: an annotated disjunction for each line of a table, and a clause for each edge of a diagram."""

from collections.abc import Iterator

from psi_exact.exports.twin_network import TwinNetwork, Variable


def problog_text(network: TwinNetwork) -> str:
    lines = ["% label(Row, Class): both are counted from 0."]
    if network.compact:
        lines = ["% label(Row, Class): classes are counted from 0."]
        lines += [f"% {variable.name} is {variable.title}." for variable in network.variables]
    for variable in network.variables:
        for setting, chances in variable.lines():
            head = "; ".join(f"{chance}::{atom}" for chance, atom in zip(chances, _atoms(variable), strict=True))
            body = ", ".join(_atoms(parent)[state] for parent, state in zip(variable.parents, setting, strict=True))
            lines.append(f"{head} :- {body}." if body else f"{head}.")
    for name in network.events:
        lines += _event(network, name)
    for name, wanted in network.queries.items():
        if name not in network.events:
            body = ", ".join(event if holds else f"\\+ {event}" for event, holds in wanted.items())
            lines.append(f"{name} :- {body}.")
        lines.append(f"query({name}).")
    return "\n".join([*lines, ""])


def _atoms(variable: Variable) -> list[str]:
    start = (
        f"label({variable.name.removeprefix('label_')}, " if variable.name.startswith("label_") else f"{variable.name}("
    )
    return [f"{start}{number})" for number in variable.numbers]


def _event(network: TwinNetwork, name: str) -> Iterator[str]:
    diagram = network.events[name]
    yield f"{name}_at(0, {diagram.root})."
    for k, (row, layer) in enumerate(zip(diagram.rows.tolist(), diagram.layers, strict=True)):
        for atom, children in zip(_atoms(network.read[row]), layer.tolist(), strict=True):
            for node, child in enumerate(children):
                yield f"{name}_at({k + 1}, {child}) :- {name}_at({k}, {node}), {atom}."
    yield f"{name} :- {name}_at({len(diagram.layers)}, 1)."
