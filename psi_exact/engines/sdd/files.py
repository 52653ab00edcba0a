"""A diagram in the SDD library's file formats, which load several times faster than an `apply` per node.

The vtree is right-linear over blocks. Each layer has a block for its label: one variable for two values, else
one per value. Above it, each twin branch in use has a selector variable. The last variable is the outcome, so
that one circuit counts both `fixed` and its complement.
"""

from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.networks.rules.diagram import Diagram

FALSE, TRUE = 0, 1  # the first two lines of a file
LINES_AT_ONCE = 50_000  # a few megabytes of text
_DIGITS = np.array([b"%04d" % number for number in range(10_000)]).view(np.uint32)
_BLANK, _DECISION, _NEWLINE = np.array([b"    ", b"D   ", b"   \n"]).view(np.uint32)


@dataclass(frozen=True)
class Layout:
    """`literals[branch, layer]` is true when that branch is taken; it is 0 for a twin branch not in use."""

    n_values: int
    literals: Array
    blocks: list[range]

    @classmethod
    def of(cls, diagram: Diagram, n_values: int) -> "Layout":
        literals = np.zeros((len(diagram.layers[0]), len(diagram.layers)), dtype=int)
        blocks, free = [], 1
        for k, layer in enumerate(diagram.layers):
            can_fix = diagram.can_reach[k + 1][1]
            for branch in n_values + np.flatnonzero(can_fix[layer[n_values:]].any(axis=1)):
                literals[branch, k] = free
                blocks.append(range(free, free + 1))
                free += 1
            blocks.append(range(free, free + (1 if n_values == 2 else n_values)))
            literals[:n_values, k] = [-free, free] if n_values == 2 else blocks[-1]
            free = blocks[-1].stop
        return cls(n_values, literals, [*blocks, range(free, free + 1)])

    @classmethod
    def plain(cls, n_layers: int, n_values: int) -> "Layout":
        """With no twin branch."""
        return cls.of(Diagram(np.arange(n_layers), (np.zeros((n_values, 1), dtype=int),) * n_layers), n_values)

    @property
    def outcome(self) -> int:
        return self.blocks[-1][0]

    @property
    def is_twin(self) -> bool:
        return len(self.literals) > self.n_values


def leaf(variable: Any) -> Any:
    """Vtree nodes are numbered left to right, so the inner node that follows a leaf is the next number."""
    return 2 * (variable - 1)


def vtree_text(layout: Layout, ending: tuple[list[str], int] | None = None) -> str:
    """An `ending` has the lines and the top of a vtree that takes the outcome's place."""
    last, rest = ending or ([f"L {leaf(layout.outcome)} {layout.outcome}"], leaf(layout.outcome))
    lines = [f"L {leaf(variable)} {variable}" for variable in range(1, layout.outcome)] + last
    for block in reversed(layout.blocks[:-1]):
        top = leaf(block[-1])
        for variable in reversed(block[:-1]):
            lines.append(f"I {leaf(variable) + 1} {leaf(variable)} {top}")
            top = leaf(variable) + 1
        lines.append(f"I {leaf(block[-1]) + 1} {top} {rest}")
        rest = leaf(block[-1]) + 1
    return "\n".join([f"vtree {len(lines)}", *lines, ""])


def write_sdd(file: BinaryIO, diagram: Diagram, layout: Layout) -> None:
    writer = Writer(file)
    n_values = layout.n_values
    unfixed = FALSE if layout.is_twin else writer.literal(-layout.outcome)
    nodes = np.array([unfixed, writer.literal(layout.outcome)])
    for k in reversed(range(len(diagram.layers))):
        literals, children = layout.literals[:, k].tolist(), nodes[diagram.layers[k]]
        label = writer.label(literals[:n_values])
        nodes = writer.decide(label, children[:n_values])
        for branch in reversed(range(n_values, len(literals))):
            if literals[branch]:
                # A selector weighs 0, so nodes that it cannot lead to 1 from may ignore it.
                asking = np.flatnonzero(children[branch] != FALSE)
                whatever_the_label = writer.decide(label, np.tile(children[branch, asking], (n_values, 1)))
                selector = writer.label([-literals[branch], literals[branch]])
                nodes[asking] = writer.decide(selector, np.stack([nodes[asking], whatever_the_label]))
    writer.finish(label, int(nodes[0]))


@dataclass(frozen=True)
class _Choice:
    """The vtree node that decides on a block, and a prime for each value, then one for no valid value."""

    vtree: int
    primes: list[int]


class Writer:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._count = 2
        self._header()
        file.write(b"F 0\nT 1\n")

    def _header(self) -> None:
        self._file.write(b"sdd %12d\n" % self._count)

    def _line(self, kind: str, *fields: int) -> int:
        self._file.write(f"{kind} {self._count} {' '.join(map(str, fields))}\n".encode())
        self._count += 1
        return self._count - 1

    def literal(self, literal: int) -> int:
        return self._line("L", leaf(abs(literal)), literal)

    def literals(self, literals: Array) -> Array:
        nodes = self._count + np.arange(len(literals))
        fields = np.column_stack([nodes, leaf(abs(literals)), literals])
        self._file.write(b"L %d %d %d\n" * len(literals) % tuple(fields.ravel().tolist()))
        self._count += len(literals)
        return nodes

    def label(self, literals: list[int]) -> _Choice:
        last = literals[-1]
        off, on = self.literal(-last), self.literal(last)
        if len(literals) == 2:
            return _Choice(leaf(last) + 1, [off, on])
        # Over the variables so far: none is on, some are, only this one is, and not exactly one is.
        none, some, only, invalid = off, on, [on], off
        for variable in reversed(literals[:-1]):
            off, on = self.literal(-variable), self.literal(variable)
            cases = [(none, FALSE), (some, TRUE), (invalid, some), (FALSE, none), *((o, FALSE) for o in only)]
            none, some, invalid, *only = (
                self._line("D", leaf(variable) + 1, 2, off, if_off, on, if_on) for if_off, if_on in cases
            )
        return _Choice(leaf(last) + 1, [*only, invalid])

    def decide(self, choice: _Choice, children: Array) -> Array:
        """Write a node for each column of `children` that needs one, and return the node of every column."""
        if len(choice.primes) > len(children):
            children = np.vstack([children, np.full(children.shape[1], FALSE)])
        nodes: Array = children[0].copy()
        needed = np.flatnonzero((children != nodes).any(axis=0))
        nodes[needed] = self.decisions(choice.vtree, np.array(choice.primes)[:, None], children[:, needed])
        return nodes

    def decisions(self, vtrees: Array | int, primes: Array, subs: Array) -> Array:
        """Write a node for each column of `subs`. `vtrees` and `primes` have one for each, or one for all."""
        nodes = self._count + np.arange(subs.shape[1])
        self._count += len(nodes)
        vtrees, primes = np.broadcast_to(vtrees, nodes.shape), np.broadcast_to(primes, subs.shape)
        for start in range(0, len(nodes), LINES_AT_ONCE):
            chunk = slice(start, start + LINES_AT_ONCE)
            fields = np.empty((len(nodes[chunk]), 3 + 2 * len(subs)), dtype=np.uint32)
            fields[:, 0], fields[:, 1], fields[:, 2] = nodes[chunk], vtrees[chunk], len(subs)
            fields[:, 3::2], fields[:, 4::2] = primes[:, chunk].T, subs[:, chunk].T
            self._file.write(_decision_lines(fields))
        return nodes

    def finish(self, first_label: _Choice, root: int) -> None:
        if root != self._count - 1:
            # The reader takes the last line for the root. This one simplifies to it.
            elements = [field for prime in first_label.primes for field in (prime, root)]
            self._line("D", first_label.vtree, len(first_label.primes), *elements)
        self._file.seek(0)
        self._header()


def _decision_lines(fields: Array) -> bytes:
    """Lines of zero-padded numbers, four characters at a time: formatting them in Python would take longest."""
    groups = (len(str(fields.max())) + 3) // 4
    text = np.full((len(fields), fields.shape[1] * (groups + 1) + 1), _BLANK)
    text[:, 0], text[:, -1] = _DECISION, _NEWLINE
    for group in range(groups, 0, -1):
        fields, digits = np.divmod(fields, 10_000)
        text[:, group :: groups + 1] = _DIGITS[digits]
    return text.tobytes()
