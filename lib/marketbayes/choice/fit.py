"""A fitted choice model: people's part-worths, and what they predict."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.choice import prediction, utilities
from marketbayes.choice.attributes import Attributes
from marketbayes.choice.market import Market
from marketbayes.choice.survey import Survey
from marketbayes.errors import DataError
from marketbayes.inference.covariates import Term, design, find_terms
from marketbayes.inference.draws import dataset, describe
from marketbayes.io.arguments import listed, several, within
from marketbayes.io.labels import is_row_numbers, labels, positions, rows_for
from marketbayes.io.saved.registry import storable
from marketbayes.io.tables import numbers, require
from marketbayes.posterior import Fit


def standardized(people: pd.DataFrame, fitted: pd.DataFrame, terms: list[Term]) -> Array:
    """Return what `latent_mean` multiplies: a one, then covariates on the scale of the `fitted` respondents."""
    z, known = design(people, terms, "respondent"), design(fitted, terms)
    return np.column_stack([np.ones(len(z)), (z - known.mean(axis=0)) / known.std(axis=0)])


def _has_level(column: pd.Series, wanted: Any) -> Array:
    codes, known = labels(column, any_case=True)
    found = positions(known, wanted := several(wanted))
    if (found < 0).any():
        missing = [level for level, at in zip(wanted, found, strict=True) if at < 0]
        raise DataError(f"No respondent has {listed(missing)} in column {column.name!r}. It has {listed(known, 20)}.")
    return np.isin(codes, found)


@storable("choice.fit", ["posterior", "survey", "model"])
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
    """

    survey: Survey
    model: Any = None

    @property
    def attributes(self) -> Attributes:
        """The attributes that the part-worths are for."""
        return self.survey.attributes

    def _population(self) -> list[str]:
        return [name for name in ("mean", "sd", "effect") if name in self.posterior]

    def worths(self, draws: int | None = None) -> Array:
        """Return part-worths by draw, respondent and term. A pooled fit has one respondent for all."""
        return self.draws("part_worth", draws) if "part_worth" in self.posterior else self.draws("mean", draws)[:, None]

    def new_worths(self, people: pd.DataFrame, draws: int, rng: np.random.Generator) -> Array:
        """Draw part-worths, by draw, person and term, for people who were not in the survey."""
        if "latent_mean" not in self.posterior:
            raise DataError(
                f"There are no part-worths for respondent {listed(people.index)}, and no population to draw from."
            )
        means, root = self.latent_means(people, draws), self.draws("latent_root", draws).astype("f4")
        return self.model.coding(self.survey).part_worths(
            means + rng.standard_normal(means.shape) @ root.swapaxes(1, 2)
        )

    def latent_means(self, people: pd.DataFrame, draws: int | None = None) -> Array:
        """Return the coded coefficients expected of people with these covariates, by draw, person and coefficient."""
        terms = find_terms(self.survey.people, "covariate", self.survey.covariates, "respondent")
        return standardized(people, self.survey.people, terms).astype("f4") @ self.draws("latent_mean", draws).astype(
            "f4"
        )

    def part_worths(self) -> pd.DataFrame:
        """Return each respondent's posterior mean part-worths, with a column for every level."""
        ids, terms = self.survey.ids, self.attributes.terms
        return pd.DataFrame(
            np.broadcast_to(self.worths().mean(axis=0, dtype=float), (len(ids), len(terms))), ids, terms
        )

    def _people(self, who: Any) -> Array:
        """Return the positions in `worths` of everyone, of some ids, of a mask by id, or of `{column: value}`."""
        ids = self.survey.ids
        if isinstance(who, Mapping):
            people = require(self.survey.people, list(who), "survey (see `keep`)")
            who = ids[np.all([_has_level(people[name], values) for name, values in who.items()], axis=0)]
        elif isinstance(who, pd.Series) and who.dtype.kind == "b":
            if is_row_numbers(who.index, ids):
                raise DataError(
                    "The segment is indexed by row numbers. Index it by respondent id, as `survey.people` is."
                )
            who = who.index[who]
        elif np.ndim(who) == 1 and len(who) and np.asarray(who).dtype.kind == "b":
            raise DataError("Give a segment of True and False as a Series indexed by respondent id.")
        wanted = ids if who is None else pd.Index(several(who), dtype=object)
        if wanted.empty:
            raise DataError("The segment has no respondents.")
        if ((found := positions(ids, wanted)) < 0).any():
            raise DataError(f"There is no respondent {listed(wanted[found < 0])}.")
        return np.unique(found) if "part_worth" in self.posterior else np.zeros(1, dtype=int)

    def _worths_of(self, segment: Any, draws: int | None) -> Array:
        people, worths = self._people(segment), self.worths(draws)
        return worths if len(people) == worths.shape[1] else worths[:, people]

    def average_part_worths(self, segment: Any = None, level: float = 0.9) -> pd.DataFrame:
        """Return the mean part-worths of all respondents, of a `segment` (see `market`) or of one id, by term."""
        return describe(self._worths_of(segment, None).mean(axis=1, dtype=float), self.attributes.terms, level)

    def zero_centered_diffs(self, segment: Any = None, level: float = 0.9) -> pd.DataFrame:
        """Return mean part-worths by attribute and level, with each person's scaled to a mean range of 100.

        The scaling keeps decisive respondents from drowning out the rest.
        """
        return describe(*utilities.zero_centered_diffs(self._worths_of(segment, 500), self.attributes), level)

    def importances(self, segment: Any = None, level: float = 0.9) -> pd.DataFrame:
        """Return each attribute's mean percentage of a respondent's total range of part-worths.

        An importance holds only for the levels that were tested: a wider range of prices makes price matter more.
        """
        draws = utilities.importances(self._worths_of(segment, 500), self.attributes).mean(axis=1)
        return describe(draws, pd.Index(self.attributes.names, name="attribute"), level)

    def respondent_importances(self) -> pd.DataFrame:
        """Return the posterior mean importances of each respondent, in percent."""
        mean, ids = utilities.importances(self.worths(500), self.attributes).mean(axis=0), self.survey.ids
        return pd.DataFrame(np.broadcast_to(mean, (len(ids), mean.shape[1])), ids, self.attributes.names)

    def probabilities(self, survey: Survey, seed: int = 0) -> pd.Series:
        """Return the probability that each option is chosen, averaged over draws, by the rows of `survey.table`.

        Respondents that the fit has not seen get part-worths drawn from the population, with this `seed`.
        """
        return pd.Series(prediction.predict(self, survey, seed)[0], survey.table.index, name="probability")

    def task_scores(self, survey: Survey, seed: int = 0) -> pd.DataFrame:
        """Return, by respondent and task, whether the likeliest option was a `hit`, and the `log_score`.

        Options that tie share the hit. A dual response adds `p_buy` and the answer, `buy`.
        """
        return prediction.task_scores(self, survey, seed)

    def score(self, survey: Survey, seed: int = 0) -> pd.Series:
        """Return the `hit_rate`, and the `log_score`: the mean log probability of the option chosen."""
        return self.task_scores(survey, seed)[["hit", "log_score"]].mean().rename({"hit": "hit_rate"})

    def confusion(self, survey: Survey, by: str, seed: int = 0) -> pd.DataFrame:
        """Count tasks by the value of column `by` for the option chosen and for the likeliest one."""
        values = require(survey.table, [by], "survey (see `keep`)")[by].to_numpy()
        task = np.repeat(np.arange(len(survey.tasks)), survey.tasks["size"])
        likeliest = self.probabilities(survey, seed).reset_index(drop=True).groupby(task).idxmax()
        return pd.crosstab(
            pd.Series(values[survey.tasks["chosen"]], name="chosen"), pd.Series(values[likeliest], name="predicted")
        )

    def calibration(self, survey: Survey, bins: int = 10, seed: int = 0) -> pd.DataFrame:
        """Group `options` by their `predicted` probability, and return how often they were `observed` to win."""
        rows = pd.DataFrame(
            {
                "predicted": self.probabilities(survey, seed).to_numpy(),
                "observed": survey.table[survey.chosen].to_numpy(),
            }
        )
        groups = rows.groupby(np.minimum(rows["predicted"] * bins // 1, bins - 1).rename("bin").astype(int))
        return groups.mean().assign(options=groups.size())

    def rlh(self) -> pd.Series:
        """Return each respondent's root likelihood: the geometric mean probability of their own choices."""
        return pd.Series(prediction.rlh(self.worths(500), self.survey), self.survey.ids, name="rlh")

    def market(
        self,
        products: pd.DataFrame,
        *,
        rule: str = "logit",
        segment: Any = None,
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
        if population and "latent_mean" in self.posterior:
            like = self.survey.people.iloc[np.resize(self._people(segment), max(2000, len(self.survey.ids)))]
            worths = self.new_worths(like, draws, np.random.default_rng(seed))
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
        spread = {"sd across people": np.median(self.draws("sd"), axis=0)} if "sd" in self.posterior else {}
        return [
            title,
            "The population's mean part-worths" + ("." if self.is_point else ", with 90% intervals."),
        ], table.assign(**spread)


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
