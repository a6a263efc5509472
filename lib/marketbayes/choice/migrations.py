"""How choice fits saved in older formats become today's."""

from marketbayes.choice.data.covariates import Covariates
from marketbayes.choice.data.terms import Categorical, Linear, NoneOption, UtilityTerm
from marketbayes.choice.model import HierarchicalLogit
from marketbayes.io.saved.registry import Fields, from_format_1


def _attributes(old: Fields) -> Fields:
    """Format 1 kept a dict for each property, where there is now an object for each term."""
    terms: list[UtilityTerm] = [Categorical(name, levels) for name, levels in old["levels"].items()]
    terms += [Linear(name, values, old["center"][name], old["spread"][name]) for name, values in old["tested"].items()]
    if old["has_none"]:
        terms.append(NoneOption())
    return {"utility_terms": tuple(terms)}


def _fit(old: Fields) -> Fields:
    """Format 1 worked out the coding and the covariates on each use.

    Today's rules are still those of format 1. If one changes, the old rule moves here: the saved fixtures test for it.
    """
    survey, model = old["survey"], old["model"]
    if not isinstance(model, HierarchicalLogit):
        return old | {"coding": None, "covariates": None}
    return old | {"coding": model.coding(survey), "covariates": Covariates.of(survey.people, survey.covariates)}


from_format_1("Survey", "choice.survey", lambda survey: survey | {"trust": ()})
from_format_1("Attributes", "choice.attributes", _attributes)
from_format_1("HalfT", "choice.half_t")
from_format_1("InverseWishart", "choice.inverse_wishart")
from_format_1("PooledLogit", "choice.pooled_logit")
from_format_1("HierarchicalLogit", "choice.hierarchical_logit")
from_format_1("ChoiceFit", "choice.fit", _fit)
