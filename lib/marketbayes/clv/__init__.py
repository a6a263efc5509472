"""What customers are worth: buy-till-you-die models, spend, subscriptions and firm value."""

from marketbayes.clv import plots
from marketbayes.clv.backtest import Backtest, backtest
from marketbayes.clv.beta_geometric import BGNBD, MBGNBD
from marketbayes.clv.bgbb import BGBB, by_period
from marketbayes.clv.checks import Comparison, SimulationCheck, simulation_check
from marketbayes.clv.cohorts import CohortForecast, forecast_cohorts, new_customers
from marketbayes.clv.customer_fit import CustomerFit, draw_customers, fit_customers_in_stan, q_values
from marketbayes.clv.customers import Customers
from marketbayes.clv.firm import FirmValue, firm_value
from marketbayes.clv.fit import PopulationFit
from marketbayes.clv.gamma_gamma import GammaGamma
from marketbayes.clv.orders import summarize
from marketbayes.clv.pareto import ParetoNBD, individual_log_likelihood
from marketbayes.clv.sbg import SBG, residual_value, retention_curve
from marketbayes.clv.simulate import Cohort, simulate_cohort, simulate_histories
from marketbayes.clv.subscribers import Subscribers
from marketbayes.clv.value import lifetime_value
from marketbayes.clv.views import (
    alive_path,
    count_distribution,
    heterogeneity,
    holdout_by_count,
    mean_spend_density,
    recency_frequency,
    spend_posterior,
    tracking,
)

__all__ = [
    "BGBB",
    "BGNBD",
    "MBGNBD",
    "SBG",
    "Backtest",
    "Cohort",
    "CohortForecast",
    "Comparison",
    "CustomerFit",
    "Customers",
    "FirmValue",
    "GammaGamma",
    "ParetoNBD",
    "PopulationFit",
    "SimulationCheck",
    "Subscribers",
    "alive_path",
    "backtest",
    "by_period",
    "count_distribution",
    "draw_customers",
    "firm_value",
    "fit_customers_in_stan",
    "forecast_cohorts",
    "heterogeneity",
    "holdout_by_count",
    "individual_log_likelihood",
    "lifetime_value",
    "mean_spend_density",
    "new_customers",
    "plots",
    "q_values",
    "recency_frequency",
    "residual_value",
    "retention_curve",
    "simulate_cohort",
    "simulate_histories",
    "simulation_check",
    "spend_posterior",
    "summarize",
    "tracking",
]
