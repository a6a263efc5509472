"""The models of repeat buying."""

from collections.abc import Sequence
from dataclasses import dataclass

from marketbayes.clv.data.customers import any_customers
from marketbayes.clv.fitting.training import Training, on_purchases
from marketbayes.clv.model.base import Model
from marketbayes.clv.models.beta_geometric import BGNBDFormulas, MBGNBDFormulas
from marketbayes.clv.models.bgbb import BGBBFormulas
from marketbayes.clv.models.pareto import ParetoNBDFormulas
from marketbayes.clv.models.poisson import PoissonFormulas
from marketbayes.clv.models.purchasing import PurchaseFormulas
from marketbayes.errors import DataError
from marketbayes.io.arguments import several, trusted
from marketbayes.io.saved.registry import storable


@dataclass(frozen=True, kw_only=True)
class PurchaseModel(Model, PurchaseFormulas):
    """A model of customers who buy at random until they leave unannounced."""

    def _training(self, data: object) -> Training:
        for role, columns in self._covariates().items():
            if columns and role not in self.scaled:
                raise DataError(f"{self.title} takes no {role} covariates.")
        return on_purchases(any_customers(data), self._covariates(), self._trusts_values(), self.whole_periods)

    def _trusts_values(self) -> bool:
        return False


@dataclass(frozen=True, kw_only=True)
class PoissonModel(PurchaseModel, PoissonFormulas):
    """A purchase model in continuous time, with gamma-distributed purchase rates.

    Parameters
    ----------
    purchase_covariates, dropout_covariates : list of str, optional
        Columns of `customers.table`. A coefficient c multiplies the purchase rate, or the dropout rate
        (for BG/NBD, the odds of dropping out), by `exp(c * z)`, where z is measured from the reference
        customer. Levels are in sorted order.
    priors : dict, optional
        Replacements for the default priors, by parameter name, in the units of the data. With covariates, the
        parameters and their priors are a reference customer's: she has the first level of a text column, the
        lower value of a column that has two, and the mean of any other.
    trust : {"values"}, optional
        Fit a covariate even if a few of its values lie far beyond all the others.
    """

    purchase_covariates: Sequence[str] = ()
    dropout_covariates: Sequence[str] = ()
    trust: str | Sequence[str] = ()

    def _covariates(self) -> dict[str, tuple[str, ...]]:
        return {"purchase": several(self.purchase_covariates), "dropout": several(self.dropout_covariates)}

    def _trusts_values(self) -> bool:
        return "values" in trusted(self.trust, ["values"])


@storable("clv.pareto_nbd", ["priors", "purchase_covariates", "dropout_covariates", "trust"])
@dataclass(frozen=True, kw_only=True)
class ParetoNBD(PoissonModel, ParetoNBDFormulas):
    """Customers buy at rate λ ~ Gamma(r, alpha), and can leave at any moment, at rate μ ~ Gamma(s, beta).

    Parameters
    ----------
    purchase_covariates, dropout_covariates : list of str, optional
        Columns of `customers.table`. A coefficient c multiplies λ, or μ, by `exp(c * z)`.
    priors : dict, optional
        Replacements for the default priors, by parameter name, in the units of the data. With covariates, the
        parameters and their priors are a reference customer's: she has the first level of a text column, the
        lower value of a column that has two, and the mean of any other.
    trust : {"values"}, optional
        Fit a covariate even if a few of its values lie far beyond all the others.
    """


@storable("clv.bg_nbd", ["priors", "purchase_covariates", "dropout_covariates", "trust"])
@dataclass(frozen=True, kw_only=True)
class BGNBD(PoissonModel, BGNBDFormulas):
    """Customers buy at rate λ ~ Gamma(r, alpha), and after each repeat purchase leave with p ~ Beta(a, b).

    Parameters
    ----------
    purchase_covariates, dropout_covariates : list of str, optional
        Columns of `customers.table`. A coefficient c multiplies λ, or the odds a / b of leaving, by
        `exp(c * z)`.
    priors : dict, optional
        Replacements for the default priors, by parameter name, in the units of the data. With covariates, the
        parameters and their priors are a reference customer's: she has the first level of a text column, the
        lower value of a column that has two, and the mean of any other.
    trust : {"values"}, optional
        Fit a covariate even if a few of its values lie far beyond all the others.
    """


@storable("clv.mbg_nbd", ["priors", "purchase_covariates", "dropout_covariates", "trust"])
@dataclass(frozen=True, kw_only=True)
class MBGNBD(BGNBD, MBGNBDFormulas):
    """BG/NBD in which a customer can also leave straight after the first purchase.

    It takes the same arguments as `BGNBD`.
    """


@storable("clv.bg_bb", ["priors"])
@dataclass(frozen=True, kw_only=True)
class BGBB(PurchaseModel, BGBBFormulas):
    """Each period, a customer leaves with θ ~ Beta(gamma, delta), or else buys with p ~ Beta(alpha, beta).

    `x`, `t_x` and `T` count whole periods after that of the first purchase: `by_period` makes them.
    `p_alive` is the probability of being alive in the next period.

    Parameters
    ----------
    priors : dict, optional
        Replacements for the default priors, by parameter name.
    """
