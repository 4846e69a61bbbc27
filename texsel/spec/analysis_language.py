"""The part of the experiment language that declares analyses."""

from typing import Annotated, ClassVar, Literal, get_args

from pydantic import Field

from texsel.spec.fields import Bound, Count, Modules, Name, Section, Seed, Sentence
from texsel.stimuli.geometry import GROUPS

_UNIT_SPARSENESS = "lifetime", "kurtosis", "non_firing"
_Sparseness = Literal["lifetime", "kurtosis", "non_firing", "population"]
_Coding = Literal[
    "family_decoding",
    "identity_decoding",
    "exemplar_decoding",
    "energy_decoding",
    "shuffled_decoding",
    "clustering",
    "variance_ratio",
    "texture_selectivity",
    "texture_sparseness",
]
Figure = Literal["pmi", "top1", "top5", _Sparseness, _Coding]
MEASURES = (
    {"pmi": "modulation"}
    | dict.fromkeys(get_args(_Sparseness), "sparseness")
    | dict.fromkeys(get_args(_Coding), "coding")
)


class Selection(Section):
    """Some of the experiment's arms, and one layer of each."""

    models: Modules | None = None
    """Names under `models`. Default: all."""
    where: dict[Name, Modules] | None = None
    """Swept values to keep, as in `{weights: pretrained}`. Arms without the variable are kept."""
    layer: Name | None = None
    """Default: each arm's highest layer."""


class Analysis(Selection):
    terms: ClassVar[dict[str, str]]
    """What a claim may read, the default first, with the test behind each."""
    needs: ClassVar[tuple[str, ...]] = ("modulation",)

    def measures(self) -> list[str]:
        """What the experiment must measure."""
        return list(self.needs)

    def is_one_tailed(self, term: str) -> bool:
        """Only such a P says which way an effect goes."""
        return term in ("distance", "v1", "v2")


class Ranking(Analysis):
    """The ranking distance between every two arms' orders of the families, and its test."""

    use: Literal["ranking"]
    shuffles: Count = 100_000
    """Permutations in the test."""
    seed: Seed = 0
    """Seeds them."""
    terms: ClassVar = {
        "distance": "ranking distance, by permutation",
        "spearman": "Spearman's r over families",
    }


class Regression(Analysis):
    """For each arm, each pair's PMI regressed on the seven groups of its original's statistics."""

    use: Literal["regression"]
    terms: ClassVar = {
        "held_out_r2": "R² with each family held out",
        "r2": "R² in sample",
        "energy": "the three energy groups' share of R²",
    } | dict.fromkeys(GROUPS, "share of R²")


class SparsenessFit(Analysis):
    """PMI against each kind of sparseness."""

    use: Literal["sparseness_fit"]
    across: Literal["arms", "layers"] = "arms"
    """One fit for each model across its `arms`, or for each arm across its `layers`."""
    needs: ClassVar = "modulation", "sparseness"
    terms: ClassVar = dict.fromkeys([*_UNIT_SPARSENESS, "population"], "Pearson's r with PMI")


class Tornado(Analysis):
    """For each arm, the modulation indices of the sparser half of the units against the rest."""

    use: Literal["tornado"]
    seed: Seed = 0
    """Seeds the bootstrap."""
    needs: ClassVar = "modulation", "sparseness"
    terms: ClassVar = {
        **{f"{k}_spread": "SD of the index, sparser half minus denser" for k in _UNIT_SPARSENESS},
        **{f"{k}_lean": "mean index of the sparser half" for k in _UNIT_SPARSENESS},
    }


class Accuracy(Analysis):
    """For each trained model, accuracy against PMI and lifetime sparseness, across its arms."""

    use: Literal["accuracy"]
    needs: ClassVar = "modulation", "sparseness"
    terms: ClassVar = dict.fromkeys(
        ["top1_pmi", "top5_pmi", "top1_lifetime", "top5_lifetime"], "Pearson's r"
    )


class Agreement(Analysis):
    """For each set of pairs, how well CM and SM images agree in each group of statistics."""

    use: Literal["agreement"]
    seed: Seed = 0
    """Seeds the bootstrap."""
    terms: ClassVar = dict.fromkeys(GROUPS, "Pearson's r between CM and SM")


class Side(Selection):
    """One side of a contrast."""

    of: Figure | None = None
    """Default: the contrast's."""


class Contrast(Analysis):
    """A paired t-test, across the values of a variable such as the seed, or across families."""

    use: Literal["contrast"]
    first: Side = Side()
    """Its `models`, `where`, `layer` and `of`, on top of those of the contrast."""
    second: Side | None = None
    """The same, for what is subtracted. Default: nothing, for a test against zero."""
    of: Figure = "pmi"
    """The figure to compare: `pmi`, `top1`, `top5`, or one of sparseness or of coding."""
    over: Name = "seed"
    """The variable whose values make the pairs, or `family`."""
    alternative: Literal["greater", "two-sided"] = "two-sided"
    """`greater` tests that the first exceeds the second."""
    terms: ClassVar = {"difference": "t-test"}

    def is_one_tailed(self, term: str) -> bool:
        return self.alternative == "greater"

    def sides(self) -> list[Side]:
        return [self.first, *filter(None, [self.second])]

    def figures(self) -> list[str]:
        return [side.of or self.of for side in self.sides()]

    def measures(self) -> list[str]:
        return [MEASURES[figure] for figure in self.figures() if figure in MEASURES]


class Embedding(Analysis):
    """t-SNE of the responses to textures, for every layer unless one is named."""

    use: Literal["embedding"]
    seed: Seed = 0
    """Seeds its start."""
    needs: ClassVar = ("coding",)
    terms: ClassVar = {"purity": "share of neighbours in the same family"}


class Samples(Analysis):
    """For each ladder VAE, patches sampled given its lowest layer, and given its highest."""

    use: Literal["samples"]
    seed: Seed = 0
    """Seeds the patches and the samples."""
    needs: ClassVar = ("coding",)
    terms: ClassVar = {
        "lowest_likeness": "correlation with the input",
        "highest_likeness": "correlation with the input",
        "family_over_chance": "share put in the input's family, minus chance",
    }


class Macaque(Analysis):
    """The family profile against macaque V1's and V2's, for every layer unless one is named."""

    use: Literal["macaque"]
    search: bool = False
    """Give each model's layer its best arm, with a P that covers all the arms and layers."""
    shuffles: Count = 10_000
    """Permutations in the test."""
    seed: Seed = 0
    """Seeds them."""
    terms: ClassVar = dict.fromkeys(["v2", "v1"], "Spearman's r over families, by permutation")


class Series(Analysis):
    over: Name
    """The variable to follow. Every layer is analysed, unless one is named."""


class Trend(Series):
    """PMI along a number, such as the epoch. Files count as the number that tells them apart."""

    use: Literal["trend"]
    terms: ClassVar = {
        "change": "last minus first, by a t-test over families",
        "half_way": "the value at which half of that change is reached",
    }


class Ablation(Series):
    """The drop in PMI when statistics are left out, beside their shares of the regression."""

    use: Literal["ablation"]
    terms: ClassVar = (
        dict.fromkeys(["energy", "linear", *GROUPS], "drop in PMI, by a t-test over families")
        | {"whole": "mean of the families' PMI"}
        | {f"{group}_share": "share of R²" for group in (*GROUPS, "energy")}
    )


class Neurometric(Series):
    """How often a layer tells a texture from noise, along `naturalness`, and its threshold."""

    use: Literal["neurometric"]
    terms: ClassVar = {
        "threshold": "naturalness at 75% correct",
        "correct": "share correct at the highest naturalness",
    }


AnyAnalysis = Annotated[
    Ranking
    | Regression
    | SparsenessFit
    | Tornado
    | Accuracy
    | Agreement
    | Contrast
    | Embedding
    | Samples
    | Macaque
    | Trend
    | Ablation
    | Neurometric,
    Field(discriminator="use"),
]


class Claim(Section):
    """A statement, and where an estimate must lie if it holds. A one-tailed P needs no bound."""

    says: Sentence
    """The statement."""
    figure: Name | None = None
    """Where a paper makes it."""
    analysis: Modules
    """Names under `analyses`. The claim is judged on each of their subjects."""
    term: Modules | None = None
    """The estimates to judge. Default: the analysis's first."""
    above: Bound | None = None
    """The 95% interval must lie above this."""
    below: Bound | None = None
    """The 95% interval must lie below this."""
