"""The models of spend per purchase."""

from dataclasses import dataclass

from marketbayes.clv.data.customers import any_customers
from marketbayes.clv.fitting.training import Training, on_spend
from marketbayes.clv.model.base import Model
from marketbayes.clv.models.gamma_gamma import GammaGammaFormulas
from marketbayes.io.saved.registry import storable


class SpendModel(Model):
    """A model of the amounts of repeat purchases."""

    def _training(self, data: object) -> Training:
        return on_spend(any_customers(data))


@storable("clv.gamma_gamma", ["priors"])
@dataclass(frozen=True, kw_only=True)
class GammaGamma(SpendModel, GammaGammaFormulas):
    """A purchase's amount is Gamma(p, ν), and each customer has her own ν ~ Gamma(q, gamma).

    Parameters
    ----------
    priors : dict, optional
        Replacements for the default priors, by parameter name, in the units of the data. The default
        keeps q above 1, where the population has a mean spend.
    """
