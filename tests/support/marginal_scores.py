"""The scores of one way of counting, taken by itself."""

from psi_exact.networks.causes.laws import SharedCause
from psi_exact.networks.scores import Joint, joint_scores


def scores_from(marginals, network):
    joint = Joint.of([marginals], SharedCause.none(network.prior))
    return joint_scores(joint, network.observed, network.classes, "")
