"""How customer fits saved in older formats become today's."""

from marketbayes.io.saved.registry import Fields, from_format_1


def _with_no_trust(model: Fields) -> Fields:
    return model | {"trust": ()}


from_format_1("Customers", "clv.customers", lambda customers: customers | {"holdout_periods": None})
from_format_1("PopulationFit", "clv.population_fit")
from_format_1("CustomerFit", "clv.customer_fit")
from_format_1("ParetoNBD", "clv.pareto_nbd", _with_no_trust)
from_format_1("BGNBD", "clv.bg_nbd", _with_no_trust)
from_format_1("MBGNBD", "clv.mbg_nbd", _with_no_trust)
from_format_1("BGBB", "clv.bg_bb")
from_format_1("SBG", "clv.sbg")
from_format_1("GammaGamma", "clv.gamma_gamma")
