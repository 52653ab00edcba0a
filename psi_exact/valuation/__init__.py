"""Exact Shapley and Banzhaf values of training rows, where a coalition is a subset that the model is fitted on."""
