"""Sampling real refits where no network fits."""

import math

import numpy as np
from clouds import clouds
from oracles import refitting
from sklearn.svm import SVC

import psi_exact


def test_any_classifier_can_be_sampled_by_refits_when_asked():
    X, y = clouds(16)
    arguments = (SVC(), X, y, np.zeros((1, 6)), 1 - SVC().fit(X, y).predict(np.zeros((1, 6))), 0.2)
    errors = psi_exact.explain(*arguments, exact_for="refit", engine="sampling", samples=150).errors
    flips, fixed = np.random.default_rng(0).random((300, 16)) < 0.2, refitting(SVC(), X, arguments[3], arguments[4][0])
    assert (errors["engine"][0], errors["exact_for"][0]) == ("sampling", "refit")
    assert math.isclose(errors["p_fixed"][0], np.mean([fixed(y ^ flip) for flip in flips]), abs_tol=0.15)
