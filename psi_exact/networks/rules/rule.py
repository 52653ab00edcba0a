"""A rule says in which worlds an error is fixed. It has one of three forms, and no other code asks which.

Besides `interface.BaseRule`, each form has these two:

- `diagram(budget)`: the same function as a diagram.
- `plain_threshold`: the one tally and threshold that it is made of, without any residual. A diagram has None.
"""

from typing import TypeAlias

from psi_exact.networks.rules.diagram import Diagram
from psi_exact.networks.rules.residual_threshold import ResidualThreshold
from psi_exact.networks.rules.threshold import Threshold

SumRule: TypeAlias = Threshold | ResidualThreshold  # each has a `staircase`: P(fixed) as a function of the sum
Rule: TypeAlias = Diagram | SumRule
