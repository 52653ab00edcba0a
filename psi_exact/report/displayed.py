"""Ways to look at a result, built on its public attributes alone."""


class Displayed:
    pass
