"""A fitted choice model: people's part-worths, and what they predict."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.choice.data.attributes import Attributes
from marketbayes.choice.data.covariates import Covariates
from marketbayes.choice.data.survey import Survey
from marketbayes.choice.decisions.market import Market
from marketbayes.choice.models.coding import Coding
from marketbayes.choice.results import utilities
from marketbayes.choice.results.part_worths import IndividualPartWorths, PartWorths, SharedPartWorths
from marketbayes.choice.results.population import Population
from marketbayes.choice.results.prediction import predict, root_likelihoods
from marketbayes.choice.results.segments import Segment, members
from marketbayes.errors import DataError
from marketbayes.inference.draws import dataset, describe
from marketbayes.io.arguments import within
from marketbayes.io.labels import rows_for
from marketbayes.io.saved.registry import storable
from marketbayes.io.tables import numbers, require
from marketbayes.posterior import Fit

_SUMMARY_DRAWS = 500
"""How many draws are used where each respondent's must be worked on."""
_NEW_PEOPLE = 2000


class ChoiceModel(Protocol):
    """What a fit remembers having come from."""

    def fit(self, survey: Survey, *, seed: int | None = None) -> "ChoiceFit":
        """Draw from the posterior."""


@storable("choice.fit", ["posterior", "survey", "model", "coding", "covariates"])
@dataclass(frozen=True, repr=False, eq=False)
class ChoiceFit(Fit):
    """Draws of part-worths. A categorical attribute's add up to zero; a linear attribute's is per unit.

    Attributes
    ----------
    posterior : xarray.Dataset
        `part_worth` by respondent and term. The population's `mean` and `sd` by term, at the mean covariates,
        and each covariate's `effect` per unit on that mean. `latent_mean` and `latent_root` describe the
        normal population of coded coefficients. A pooled fit has only `mean`.
    survey : Survey
        What was fitted.
    model : HierarchicalLogit, PooledLogit or None
        `None` if the part-worths were given.
    coding, covariates : optional
        What the coefficients and the covariates of `latent_mean` and `latent_root` stand for, if there are any.
    """

    survey: Survey
    model: ChoiceModel | None = None
    coding: Coding | None = None
    covariates: Covariates | None = None

    @property
    def attributes(self) -> Attributes:
        """The attributes that the part-worths are for."""
        return self.survey.attributes

    @cached_property
    def population(self) -> Population | None:
        """The population that the respondents came from, if the model has one."""
        if self.coding is None or self.covariates is None:
            return None
        return Population(self.posterior, self.coding, self.covariates)

    @cached_property
    def _worths(self) -> PartWorths:
        kind = IndividualPartWorths if "part_worth" in self.posterior else SharedPartWorths
        return kind(self.posterior, self.attributes, self.survey.ids, self.population)

    def _worths_of(self, segment: Segment, draws: int | None) -> Array:
        return self._worths.of_respondents(members(self.survey, segment), draws)

    def _population(self) -> list[str]:
        return [name for name in ("mean", "sd", "effect") if name in self.posterior]

    def worths(self, draws: int | None = None) -> Array:
        """Return part-worths by draw, respondent and term. A pooled fit has one respondent for all."""
        return self._worths.draws(draws)

    def new_worths(self, people: pd.DataFrame, draws: int, rng: np.random.Generator) -> Array:
        """Draw part-worths, by draw, person and term, for people who were not in the survey."""
        return self._worths.of_new_people(people, draws, rng)

    def latent_means(self, people: pd.DataFrame, draws: int | None = None) -> Array:
        """Return the coded coefficients expected of people with these covariates, by draw, person and coefficient."""
        if self.population is None:
            raise DataError("Only a fit of `HierarchicalLogit` has a population of coefficients.")
        return self.population.means(people, draws)

    def part_worths(self) -> pd.DataFrame:
        """Return each respondent's posterior mean part-worths, with a column for every level."""
        return self._worths.by_respondent(self.worths().mean(axis=0, dtype=float), self.attributes.terms)

    def average_part_worths(self, segment: Segment = None, level: float = 0.9) -> pd.DataFrame:
        """Return the mean part-worths of all respondents, of a `segment` (see `market`) or of one id, by term."""
        return describe(self._worths_of(segment, None).mean(axis=1, dtype=float), self.attributes.terms, level)

    def zero_centered_diffs(self, segment: Segment = None, level: float = 0.9) -> pd.DataFrame:
        """Return mean part-worths by attribute and level, with each person's scaled to a mean range of 100.

        The scaling keeps decisive respondents from drowning out the rest.
        """
        draws, levels = utilities.zero_centered_diffs(self._worths_of(segment, _SUMMARY_DRAWS), self.attributes)
        return describe(draws, levels, level)

    def importances(self, segment: Segment = None, level: float = 0.9) -> pd.DataFrame:
        """Return each attribute's mean percentage of a respondent's total range of part-worths.

        An importance holds only for the levels that were tested: a wider range of prices makes price matter more.
        """
        draws = utilities.importances(self._worths_of(segment, _SUMMARY_DRAWS), self.attributes).mean(axis=1)
        return describe(draws, pd.Index(self.attributes.names, name="attribute"), level)

    def respondent_importances(self) -> pd.DataFrame:
        """Return the posterior mean importances of each respondent, in percent."""
        draws = utilities.importances(self.worths(_SUMMARY_DRAWS), self.attributes)
        return self._worths.by_respondent(draws.mean(axis=0), self.attributes.names)

    def probabilities(self, survey: Survey, seed: int = 0) -> pd.Series:
        """Return the probability that each option is chosen, averaged over draws, by the rows of `survey.table`.

        Respondents that the fit has not seen get part-worths drawn from the population, with this `seed`.
        """
        return pd.Series(predict(self._worths, survey, seed).probabilities, survey.table.index, name="probability")

    def task_scores(self, survey: Survey, seed: int = 0) -> pd.DataFrame:
        """Return, by respondent and task, whether the likeliest option was a `hit`, and the `log_score`.

        Options that tie share the hit. A dual response adds `p_buy` and the answer, `buy`.
        """
        return predict(self._worths, survey, seed).task_scores()

    def score(self, survey: Survey, seed: int = 0) -> pd.Series:
        """Return the `hit_rate`, and the `log_score`: the mean log probability of the option chosen."""
        return self.task_scores(survey, seed)[["hit", "log_score"]].mean().rename({"hit": "hit_rate"})

    def confusion(self, survey: Survey, by: str, seed: int = 0) -> pd.DataFrame:
        """Count tasks by the value of column `by` for the option chosen and for the likeliest one."""
        return predict(self._worths, survey, seed).confusion(by)

    def calibration(self, survey: Survey, bins: int = 10, seed: int = 0) -> pd.DataFrame:
        """Group `options` by their `predicted` probability, and return how often they were `observed` to win."""
        return predict(self._worths, survey, seed).calibration(bins)

    def rlh(self) -> pd.Series:
        """Return each respondent's root likelihood: the geometric mean probability of their own choices."""
        return pd.Series(root_likelihoods(self._worths, self.survey, _SUMMARY_DRAWS), self.survey.ids, name="rlh")

    def market(
        self,
        products: pd.DataFrame,
        *,
        rule: str = "logit",
        segment: Segment = None,
        none: bool | None = None,
        population: bool = False,
        draws: int = 500,
        seed: int = 0,
    ) -> Market:
        """Offer some products to the respondents.

        Parameters
        ----------
        products
            A row per product, named by the index, and a column per attribute in the survey's units.
        rule : {"logit", "first"}
            Each person splits by their choice probabilities, or takes the option of highest utility.
        segment
            Only these respondents: their ids, a boolean Series by id, or `{column: value}`.
        none
            Whether they may buy nothing. By default they may if the survey let them.
        population
            Offer them to the population that the respondents came from, as 2,000 new people on each draw. The
            intervals then include the luck of who was sampled, and are wider.
        draws, seed
            How many of the posterior's draws to use, and the seed for any new people.
        """
        within("draws", draws, 1, whole=True)
        if none and not self.attributes.has_none:
            raise DataError("The survey had no None option. Pass `none` or `buy` to `Survey`.")
        with_none = self.attributes.has_none if none is None else none
        if population and self.population is not None:
            # The new people have the covariates of the segment's respondents, taken in turn.
            like = np.resize(members(self.survey, segment), max(_NEW_PEOPLE, len(self.survey.ids)))
            worths = self.population.draw(self.survey.people.iloc[like], draws, np.random.default_rng(seed))
        else:
            worths = self._worths_of(segment, draws)
        return Market(products, self.attributes, worths, rule, with_none)

    def shares(self, products: pd.DataFrame, level: float = 0.9, **options: Any) -> pd.DataFrame:
        """Return each product's expected share of choices, with its interval. The options are those of `market`."""
        return self.market(products, **options).shares(level)

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        kind = type(self.model).__name__ if self.model else "Given part-worths"
        title = f"{kind} for {len(self.survey.ids):,} respondents"
        table = describe(self.draws("mean"), self.attributes.terms)
        if "sd" in self.posterior:
            table["sd across people"] = np.median(self.draws("sd"), axis=0)
        ending = "." if self.is_point else ", with 90% intervals."
        return [title, f"The population's mean part-worths{ending}"], table


def with_part_worths(survey: Survey, part_worths: pd.DataFrame | Mapping[str, float]) -> ChoiceFit:
    """Return a fit with known part-worths, for simulations and worked examples.

    Parameters
    ----------
    survey
        Gives the attributes and the respondents.
    part_worths
        By term, as in `ChoiceFit.part_worths`: a frame indexed by respondent, or one dict for everyone.
    """
    terms = survey.attributes.terms
    table = part_worths if isinstance(part_worths, pd.DataFrame) else pd.DataFrame(dict(part_worths), survey.ids)
    what = "table of part-worths"
    table = require(rows_for(survey.ids, table, what, "respondent"), list(terms), what)
    worths = np.column_stack([numbers(table[term], row="respondent") for term in terms])[None, None]
    variables = {"mean": (worths.mean(axis=2), "term"), "part_worth": (worths, "respondent", "term")}
    return ChoiceFit(dataset(variables, term=terms, respondent=survey.ids), survey)
