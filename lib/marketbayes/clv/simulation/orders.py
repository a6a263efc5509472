"""Simulated customers, and simulated histories of real ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.data.histories import refuse_unknown_covariates
from marketbayes.clv.data.rows import Rows
from marketbayes.clv.fit import CustomerFit, PopulationFit
from marketbayes.clv.models.formulas import Formulas, Params
from marketbayes.clv.models.gamma_gamma import SpendFormulas
from marketbayes.clv.models.poisson import Life, PoissonFormulas, Traits
from marketbayes.clv.models.population import Population
from marketbayes.clv.results.fits import model_of, population_of
from marketbayes.display.summaries import Shown
from marketbayes.errors import DataError
from marketbayes.io.arguments import one_of, within
from marketbayes.io.dates import DAY, dates, day

MAX_SIMULATED_PURCHASES = 50_000_000


@dataclass(frozen=True, repr=False, eq=False)
class Cohort(Shown):
    """Simulated customers.

    Attributes
    ----------
    orders : pandas.DataFrame
        `customer`, `date` with its time of day and, given a spend model, `amount`.
    truth : pandas.DataFrame
        By customer: `lambda`, `mu` or `p`, and `left`, the time she left (missing if she had not).
    """

    orders: pd.DataFrame
    truth: pd.DataFrame

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        return [f"{len(self.truth):,} simulated customers with {len(self.orders):,} orders"], self.truth.head()


def simulate_cohort(
    population: PopulationFit,
    arrivals: Any,
    *,
    end: Any,
    start: Any = None,
    spend: PopulationFit | None = None,
    seed: int | None = None,
) -> Cohort:
    """Simulate customers and all their orders.

    Parameters
    ----------
    population
        A Pareto/NBD, BG/NBD or MBG/NBD fit. Of a posterior, one draw is used for the whole cohort.
    arrivals
        The number of customers, who arrive at random from `start` to `end`; or their first purchases' times.
    end, start
        The last day simulated, and the first day of arrivals.
    spend
        A Gamma-Gamma fit, to give the orders amounts.
    seed
        The same seed gives the same customers.
    """
    buying = population_of(population, PoissonFormulas)
    refuse_unknown_covariates(buying.covariates)
    model, rng = buying.model, np.random.default_rng(seed)
    close = day(end, "end") + DAY
    first_dates = _arrival_times(arrivals, start, close, rng)
    size, a_day = len(first_dates), buying.length_of("day")

    new = Rows.of(np.zeros(size))
    traits = Traits(*(column[:, 0] for column in model.draw_traits(_one_draw(buying, rng), new, rng, 1)))
    time_observed = ((close - first_dates) / DAY).to_numpy() * a_day
    life = model.draw_life(traits, time_observed, rng)
    repeaters, repeat_times = _purchase_times(life, rng)

    buyers = np.append(np.arange(size), repeaters)
    times = np.append(np.zeros(size), repeat_times)
    orders = pd.DataFrame({"customer": buyers + 1, "date": first_dates.to_numpy()[buyers] + _span(times / a_day)})
    if spend is not None:
        paying = population_of(spend, SpendFormulas)
        params = _one_draw(paying, rng)
        scales = paying.model.draw_scale(params, new, rng)[:, 0]
        orders["amount"] = rng.gamma(paying.model.amount_shape(params).item(), scales[buyers])

    left = (first_dates + _span(life.length / a_day)).where(life.length < time_observed).to_numpy()
    truth = pd.DataFrame(
        {"lambda": traits.rate, model.dropout_name: traits.dropout, "left": left},
        index=pd.RangeIndex(1, size + 1, name="customer"),
    )
    return Cohort(orders.sort_values("date", kind="stable", ignore_index=True), truth)


def simulate_histories(
    fit: CustomerFit, period: str = "calibration", *, draws: int = 200, seed: int | None = None
) -> pd.DataFrame:
    """Simulate the fitted customers' repeat purchases, once for each of some posterior draws.

    Parameters
    ----------
    fit
        Draws for customers who came from `summarize`.
    period : {"calibration", "holdout"}
        Replay each life from its first purchase, or carry it on from `end` if the customer is still alive.
    draws
        How many histories to simulate for each customer, at most the number in the fit.
    seed
        The same seed gives the same histories.

    Returns
    -------
    pandas.DataFrame
        `draw`, `customer` and `date`, one row per purchase. First purchases are not included.
    """
    one_of("period", period, ["calibration", "holdout"])
    within("draws", draws, 1, len(fit.draws("alive")), whole=True)
    customers, rng = fit.customers, np.random.default_rng(seed)
    customers.log()  # Refuses customers who have no dates.
    model = model_of(fit.population, PoissonFormulas)
    stretch = fit.population.length_of(customers.unit)
    traits = Traits(*(fit.draws(name, draws) for name in (*fit.rates, "alive")))
    if period == "holdout":
        end = day(customers.end, "end")
        origins = np.full(len(customers), np.datetime64(end + DAY if customers.exact_times else end))
        life = model.draw_life(traits, customers.holdout_length * stretch, rng)
    else:
        origins = customers.table["first_date"].to_numpy()
        alive_at_first = rng.random(traits.rate.shape) < model.p_starts_alive(traits.dropout)
        life = model.draw_life(traits._replace(alive=alive_at_first), customers.table["T"].to_numpy() * stretch, rng)

    cells, times = _purchase_times(life, rng)
    draw, buyers = np.divmod(cells, len(customers))
    days = times / fit.population.length_of("day")
    date = origins[buyers] + _span(days if customers.exact_times else np.ceil(days))
    return pd.DataFrame({"draw": draw, "customer": customers.table.index[buyers], "date": date})


def _arrival_times(arrivals: Any, start: Any, close: pd.Timestamp, rng: np.random.Generator) -> pd.Series:
    """Read the times of first purchases or, given their number, draw them."""
    if np.ndim(arrivals) == 0:
        within("arrivals", arrivals, 1, MAX_SIMULATED_PURCHASES, whole=True)
        opening = day(start, "start")
        times = opening + (close - opening) * pd.Series(np.sort(rng.random(arrivals)))
    else:
        times = dates(pd.Series(np.asarray(arrivals), name="arrivals"))
    if (times >= close).any():
        raise DataError(f"Customers must arrive by `end`, {close - DAY:%Y-%m-%d}.")
    return times


def _one_draw(population: Population[Formulas], rng: np.random.Generator) -> Params:
    return population.take(np.array([rng.choice(population.draws)])).params


def _purchase_times(life: Life, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return the flat position of every purchase's life, and its time within that life."""
    length, purchases, ends_in_purchase = (values.ravel() for values in life)
    if purchases.sum() > MAX_SIMULATED_PURCHASES:
        raise DataError(
            f"That would simulate over {MAX_SIMULATED_PURCHASES:,} purchases. Use fewer customers or draws."
        )
    cells = np.repeat(np.arange(len(length)), purchases)
    times = length[cells] * rng.random(len(cells))
    return np.append(cells, np.flatnonzero(ends_in_purchase)), np.append(times, length[ends_in_purchase])


def _span(days: Array) -> Array:
    return np.round(days * 86_400e6).astype("timedelta64[us]")
