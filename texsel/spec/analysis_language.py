"""The part of the experiment language that declares analyses."""

from typing import Annotated, Literal

from pydantic import Field

from texsel.spec.fields import Count, Modules, Name, Section, Seed


class Selection(Section):
    """Some of the experiment's arms, and one layer of each."""

    models: Modules | None = None
    """Names under `models`. Default: all."""
    where: dict[Name, Modules] | None = None
    """Swept values to keep, as in `{weights: pretrained}`. Arms without the variable are kept."""
    layer: Name | None = None
    """Default: each arm's highest layer."""


class Ranking(Selection):
    """The ranking distance between every two arms' orders of the families, and its test."""

    use: Literal["ranking"]
    shuffles: Count = 100_000
    """Permutations in the test."""
    seed: Seed = 0
    """Seeds them."""


class Regression(Selection):
    """For each arm, each pair's PMI regressed on the seven groups of its original's statistics."""

    use: Literal["regression"]


class SparsenessFit(Selection):
    """For each model, PMI against each kind of sparseness, across its arms."""

    use: Literal["sparseness_fit"]


class Accuracy(Selection):
    """For each trained model, accuracy against PMI and lifetime sparseness, across its arms."""

    use: Literal["accuracy"]


class Agreement(Selection):
    """For each set of pairs, how well CM and SM images agree in each group of statistics."""

    use: Literal["agreement"]
    seed: Seed = 0
    """Seeds the bootstrap."""


class Contrast(Selection):
    """A paired t-test of PMI, across the values of a variable such as the seed."""

    use: Literal["contrast"]
    first: Selection
    """Its `models`, `where` and `layer`, on top of those of the contrast."""
    second: Selection
    """The same, for what is subtracted."""
    over: Name = "seed"
    """The variable whose values make the pairs."""
    alternative: Literal["greater", "two-sided"] = "two-sided"
    """`greater` tests that the first exceeds the second."""


AnyAnalysis = Annotated[
    Ranking | Regression | SparsenessFit | Accuracy | Agreement | Contrast,
    Field(discriminator="use"),
]
