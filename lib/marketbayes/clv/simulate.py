"""Simulated customers, and simulated histories of real ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.customer_fit import CustomerFit
from marketbayes.clv.fit import PopulationFit
from marketbayes.clv.gamma_gamma import spend_model
from marketbayes.clv.purchasing import PoissonModel, Traits, customer_table, purchase_model
from marketbayes.clv.rows import Rows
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
    model, rng = purchase_model(population, PoissonModel), np.random.default_rng(seed)
    customer_table(None, population.terms)
    close = day(end, "end") + DAY
    if np.ndim(arrivals) == 0:
        within("arrivals", arrivals, 1, MAX_SIMULATED_PURCHASES, whole=True)
        opening = day(start, "start")
        first = opening + (close - opening) * pd.Series(np.sort(rng.random(arrivals)))
    else:
        first = dates(pd.Series(np.asarray(arrivals), name="arrivals"))
    if (first >= close).any():
        raise DataError(f"Customers must arrive by `end`, {close - DAY:%Y-%m-%d}.")

    def one_draw(fit: PopulationFit) -> list[Array]:
        return list(rng.choice(fit.values(), axis=1)[:, None, None])

    rows, a_day = Rows.of(np.zeros(len(first))), population.length_of("day")
    traits = Traits(*(column[:, 0] for column in model.draw_traits(one_draw(population), rows, rng, 1)))
    length = ((close - first) / DAY).to_numpy() * a_day
    who, when, life = _purchase_times(model, traits, length, rng)
    who, when = np.append(np.arange(len(first)), who), np.append(np.zeros(len(first)), when)
    orders = pd.DataFrame({"customer": who + 1, "date": first.to_numpy()[who] + _span(when / a_day)})
    if spend is not None:
        params = one_draw(spend)
        orders["amount"] = rng.gamma(params[0].item(), spend_model(spend).draw_scale(params, rows, rng)[who, 0])
    left = (first + _span(life / a_day)).where(life < length).to_numpy()
    truth = pd.DataFrame(
        {"lambda": traits.rate, model.dropout_name: traits.dropout, "left": left},
        index=pd.RangeIndex(1, len(first) + 1, name="customer"),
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
    customers, population, rng = fit.customers, fit.population, np.random.default_rng(seed)
    customers.log()
    model, stretch = purchase_model(population), population.length_of(customers.unit)
    traits = Traits(*(fit.draws(name, draws) for name in (*fit.rates, "alive")))
    if period == "holdout":
        length: Any = customers.holdout_length * stretch
        origin = np.full(len(customers), np.datetime64(day(customers.end, "end") + int(customers.exact_times) * DAY))
    else:
        length, origin = customers.table["T"].to_numpy() * stretch, customers.table["first_date"].to_numpy()
        traits = traits._replace(alive=rng.random(traits.rate.shape) < model.p_starts_alive(traits.dropout))
    cell, when, _ = _purchase_times(model, traits, length, rng)
    draw, who = np.divmod(cell, len(customers))
    days = when / population.length_of("day")
    date = origin[who] + _span(days if customers.exact_times else np.ceil(days))
    return pd.DataFrame({"draw": draw, "customer": customers.table.index[who], "date": date})


def _purchase_times(model: PoissonModel, traits: Traits, length: Any, rng: np.random.Generator) -> tuple[Array, ...]:
    """Return the flat position and the time of every purchase, and each life's length."""
    life, count, last = (values.ravel() for values in model.draw_life(traits, length, rng))
    if count.sum() > MAX_SIMULATED_PURCHASES:
        raise DataError(
            f"That would simulate over {MAX_SIMULATED_PURCHASES:,} purchases. Use fewer customers or draws."
        )
    cell = np.repeat(np.arange(len(life)), count)
    return np.append(cell, np.flatnonzero(last)), np.append(life[cell] * rng.random(len(cell)), life[last]), life


def _span(days: Array) -> Array:
    return np.round(days * 86_400e6).astype("timedelta64[us]")
