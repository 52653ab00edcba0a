"""Exact `ps` of a threshold by other solvers, each on its best encoding.

That is a running sum capped at the threshold, and every label's posterior from one pass. As `fixed` is monotone, `ps`
follows from the posterior.
"""

import numpy as np


def _ps(posterior, prior):
    posterior = np.asarray(posterior)
    return 1 - (1 - posterior) / (1 - prior) * prior / posterior


def _steps(weights, threshold):
    """For each label, the capped sum that each sum so far leads to: label x sum so far."""
    top = 0
    for weight in weights.tolist():
        yield np.minimum(np.arange(top + 1) + np.array([[0], [weight]]), threshold)
        top = min(top + weight, threshold)


def by_pyagrum(weights, threshold, prior):
    import pyagrum

    network = pyagrum.BayesNet()
    for k, step in enumerate(_steps(weights, threshold)):
        network.add(f"y{k}", 2)
        network.add(f"s{k}", int(step.max()) + 1)
        network.cpt(f"y{k}").fillWith([1 - prior, prior])
        for parent in [f"s{k - 1}", f"y{k}"][k == 0 :]:
            network.addArc(parent, f"s{k}")
        network.cpt(f"s{k}")[:] = np.eye(step.max() + 1)[step if k else step[:, 0]]
    inference = pyagrum.LazyPropagation(network)
    inference.setEvidence({f"s{len(weights) - 1}": threshold})
    inference.setTargets({f"y{k}" for k in range(len(weights))})
    inference.makeInference()
    return _ps([inference.posterior(f"y{k}")[1] for k in range(len(weights))], prior)


def by_pgmpy(weights, threshold, prior):
    from pgmpy.factors.discrete import DiscreteFactor
    from pgmpy.inference import BeliefPropagation
    from pgmpy.models import JunctionTree

    tree, cliques, steps = JunctionTree(), [], list(_steps(weights, threshold))
    for k, step in enumerate(steps):
        table = np.eye(step.max() + 1)[step] * np.array([1 - prior, prior])[:, None, None]
        if k == len(steps) - 1:
            table[..., :threshold] = 0
        cliques.append((f"y{k}", f"s{k - 1}", f"s{k}"))
        tree.add_node(cliques[-1])
        if k:
            tree.add_edge(*cliques[-2:])
        tree.add_factors(DiscreteFactor(cliques[-1], table.shape, table))
    inference = BeliefPropagation(tree)
    inference.calibrate()
    beliefs = inference.get_clique_beliefs()
    return _ps(
        [beliefs[c].marginalize(c[1:], inplace=False).normalize(inplace=False).values[1] for c in cliques], prior
    )


def by_problog(weights, threshold, prior):
    from problog import get_evaluatable
    from problog.program import PrologString

    lines = ["s(0, N) :- N =< 0.", f"evidence(s({len(weights)}, {threshold}))."]
    for k, weight in enumerate(weights.tolist(), start=1):
        lines += [f"{prior}::y{k}. query(y{k}).", f"s({k}, N) :- s({k - 1}, N)."]
        lines += [f"s({k}, N) :- y{k}, M is max(N - {weight}, 0), s({k - 1}, M)."]
    found = get_evaluatable("sdd").create_from(PrologString("\n".join(lines))).evaluate()
    found = {str(name): chance for name, chance in found.items()}
    return _ps([found[f"y{k + 1}"] for k in range(len(weights))], prior)
