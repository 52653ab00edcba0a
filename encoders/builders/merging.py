"""A diagram from the tallies that can be reached, layer by layer, for when many worlds share a tally."""

import numpy as np

from psi_exact.base.arrays import Array
from psi_exact.base.budget import Budget, Work, require_memory
from psi_exact.encoders.builders.tally import Tally, UnsettledTieError, distinct_columns
from psi_exact.encoders.prior import Worlds
from psi_exact.networks.rules.diagram import Diagram, reduced

BYTES_PER_EDGE = 50  # measured, while a layer is sorted
WORD_BITS = 63  # of a signed machine integer
MIXER = np.int64(0x5851F42D4C957F2D)  # odd, with well-spread bits


class _Packing:
    """Whole-number tallies as digits of a few 63-bit words. Class 0 is left out: it is the remainder."""

    def __init__(self, tally: Tally) -> None:
        firsts, self._places = distinct_columns(tally.stats)
        self._stats = tally.stats[:, firsts].astype(np.int64)
        self._base, self._total = tally.base[..., None], self._stats.sum(axis=0)[:, None]
        self._low = np.minimum(self._stats, 0).sum(axis=0)
        widths = [int(span).bit_length() for span in abs(self._stats).sum(axis=0)] * (len(tally.base) - 1)
        word, used, slots = 0, 0, []
        for width in widths:
            if used + width > WORD_BITS:
                word, used = word + 1, 0
            slots.append((word, used, (1 << width) - 1))
            used += width
        self.n_words = word + 1
        self._word, self._shift, self._mask = np.array(slots).T.reshape(3, len(tally.base) - 1, -1)

    def _packed(self, label: int, sums: Array) -> Array:
        words = np.zeros(self.n_words, dtype=np.int64)
        if label:
            np.add.at(words, self._word[label - 1], sums << self._shift[label - 1])
        return words

    def start(self) -> Array:
        each_class = np.stack([self._packed(label, -self._low) for label in range(len(self._base))], axis=1)
        return np.asarray(each_class.sum(axis=1, keepdims=True))

    def steps(self, k: int, labels: Array) -> Array:
        return np.stack([self._packed(label, self._stats[k]) for label in labels], axis=1)

    def tallies(self, words: Array) -> Array:
        sums = (words[self._word] >> self._shift[..., None] & self._mask[..., None]) + self._low[:, None]
        return np.asarray(np.concatenate([[self._total - sums.sum(axis=0)], sums])[:, self._places] + self._base)


class _Layer:
    """Unreduced layers are the memory peak. Where each option's children rise, a bit for each child says it all."""

    def __init__(self, children: Array, width_below: int, is_rising: bool) -> None:
        self.width_below, self._stored, self._is_packed = width_below, children, is_rising
        if is_rising:
            reached = np.zeros((len(children), width_below), dtype=bool)
            for option, places in enumerate(children):
                reached[option][places] = True
            self._stored = np.packbits(reached, axis=1)

    def children(self) -> Array:
        if not self._is_packed:
            return self._stored
        return np.array([np.flatnonzero(np.unpackbits(bits).view(bool)) for bits in self._stored], dtype=np.int32)


def merged(tally: Tally, worlds: Worlds, budget: Budget) -> Diagram:
    packing = _Packing(tally)
    words, total = packing.start(), 0
    layers: list[_Layer] = []
    edges_left = sum(map(len, worlds.options))
    for k, options in enumerate(worlds.options):
        # No later layer is narrower, so a hopeless job shows early. One wide layer is the memory peak.
        edges = words.shape[1] * len(options)
        ahead = max(total + words.shape[1] * edges_left, 4 * edges)
        budget.require(Work.TALLIES, ahead * (2 * packing.n_words - 1) / 2)
        require_memory(BYTES_PER_EDGE * edges * packing.n_words)
        total, edges_left = total + edges, edges_left - len(options)
        words, places = _distinct((packing.steps(k, options)[..., None] + words[:, None]).reshape(len(words), -1))
        layers.append(_Layer(places.reshape(len(options), -1), words.shape[1], is_rising=packing.n_words == 1))

    budget.require(Work.TABLE_CELLS, words.shape[1] * tally.base.size)
    fixed, unsure = np.empty(words.shape[1], dtype=bool), np.zeros(words.shape[1], dtype=bool)
    step = tally.worlds_at_once
    for start in range(0, len(fixed), step):
        fixed[start : start + step], close = tally.decide(packing.tallies(words[:, start : start + step]))
        if close is not None:
            unsure[start : start + step] = close
    if unsure.any():
        if not tally.settles_ties:
            raise UnsettledTieError
        tally.require_refits(int(unsure.sum()), budget)
        fixed[unsure] = tally.settled(_examples(np.flatnonzero(unsure), layers, worlds), budget)

    by_value = (layers.pop().children()[options] for options in worlds.option_of_value[::-1])
    return reduced(worlds.rows, by_value, fixed).without_idle_rows()


def _distinct(words: Array) -> tuple[Array, Array]:
    """Distinct columns, and each one's place. They come as a few sorted runs, which a stable sort merges fast."""
    # With several words the key is a hash. A collision can only keep equal tallies apart, which is harmless.
    keys = words[0]
    for word in words[1:]:
        keys = keys * MIXER + word
    order = np.argsort(keys, kind="stable")
    ordered = words.take(order, axis=1)
    is_new = np.concatenate([[True], (ordered[:, 1:] != ordered[:, :-1]).any(axis=0)])
    places = np.empty(len(order), dtype=np.int32)
    places[order] = is_new.cumsum(dtype=np.int32) - 1
    return ordered.compress(is_new, axis=1), places


def _examples(nodes: Array, layers: list[_Layer], worlds: Worlds) -> Array:
    """The labels of one world that leads to each of the last layer's `nodes`."""
    labels = np.empty((len(nodes), len(layers)), dtype=np.intp)
    for k, layer in reversed(list(enumerate(layers))):
        children, edge = layer.children(), np.empty(layer.width_below, dtype=np.int32)
        edge[children.ravel()] = np.arange(children.size, dtype=np.int32)
        options, nodes = np.divmod(edge[nodes], children.shape[1])
        labels[:, k] = worlds.options[k][options]
    return labels
