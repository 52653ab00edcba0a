"""The fitted constants of the learnt prior. `benchmarks/tuning.py` writes the values, from tables kept for tuning."""

# How smooth the two fits of `smoothing.py` are.
KERNEL_RIDGE = 0.4
LINEAR_RIDGE = 1.2

# For each kind of account, a label's log-odds of being wrong: an intercept, and a weight for each of its signs.
WEIGHTS = {
    "random": (0.2, 0.86, 1.1, -0.02),
    "hidden": (0.41, 0.27, 0.98, 0.38),
    "exposed": (1.02, 0.18, 0.79, -0.22, 1.16),
}
# The share of the other labels that are wrong, where wrong labels hide.
HIDDEN_RATE = 0.16
# How far the truth strays from that: in the overall rate, the slope, a pair of classes and a neighbourhood.
DEVIATIONS = {
    "random": (0.98, 0.36, 1.88, 0.45),
    "hidden": (2.35, 1.79, 2.24, 2.03),
    "exposed": (0.93, 0.44, 1.38, 0.94),
}
# The furthest that all of those together move the log-odds of the overall rate.
RATE_DEVIATIONS = {
    "random": 0.89,
    "exposed": 0.89,
    "hidden": 1.39,
}
# The constants of `accounts.log_ratio`: for the evidence that wrong labels stand out, and that careful rows differ.
STANDING_OUT = {
    "dense": (-0.61, -2.38, 1.0),
    "sparse": (-0.33, -10.0, 0.55),
}
DIFFERING = (-2.77, -0.37, 1.0)
# The log-odds that wrong labels are random and not hidden: an intercept, and a weight for how they stand out.
AT_RANDOM = (-1.9, 0.97)

# Under each kind of account, the chance that an error has a shared cause.
CAUSE = {
    "random": 0.06,
    "hidden": 0.76,
    "exposed": 0.2,
}
# Between these values of `p_fixed`, an error is undecided.
OPEN = (0.15, 0.68)
