"""What customers are worth: buy-till-you-die models, spend, subscriptions and firm value."""

from marketbayes.clv import plots
from marketbayes.clv.checks.backtest import Backtest, backtest
from marketbayes.clv.checks.counts import count_distribution, holdout_by_count, tracking
from marketbayes.clv.checks.histories import Comparison, SimulationCheck, simulation_check
from marketbayes.clv.checks.recovery import q_values
from marketbayes.clv.data.by_period import by_period
from marketbayes.clv.data.customers import Customers
from marketbayes.clv.data.subscribers import Subscribers
from marketbayes.clv.data.summary import summarize
from marketbayes.clv.decisions.firm import FirmValue, firm_value
from marketbayes.clv.decisions.value import lifetime_value, residual_value
from marketbayes.clv.fit import CustomerFit, PopulationFit
from marketbayes.clv.model.purchases import BGBB, BGNBD, MBGNBD, ParetoNBD
from marketbayes.clv.model.renewals import SBG
from marketbayes.clv.model.spend import GammaGamma
from marketbayes.clv.models.pareto import individual_log_likelihood
from marketbayes.clv.results.cohorts import CohortForecast, forecast_cohorts, new_customers
from marketbayes.clv.results.renewals import retention_curve
from marketbayes.clv.results.views import (
    alive_path,
    heterogeneity,
    mean_spend_density,
    recency_frequency,
    spend_posterior,
)
from marketbayes.clv.simulation.orders import Cohort, simulate_cohort, simulate_histories
from marketbayes.clv.simulation.traits import draw_customers, fit_customers_in_stan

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
