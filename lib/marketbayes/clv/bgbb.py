"""BG/BB (Fader, Hardie and Shang 2010), for chances to buy that come at fixed intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.customers import Customers, checked
from marketbayes.clv.fit import PopulationFit
from marketbayes.clv.log import CHECKS
from marketbayes.clv.model import Params, with_differences
from marketbayes.clv.orders import summarize
from marketbayes.clv.purchasing import PurchaseModel, customer_table
from marketbayes.clv.quadrature import periods_stayed
from marketbayes.clv.rows import Rows
from marketbayes.errors import DataError
from marketbayes.inference.covariates import Term
from marketbayes.inference.special import betaln, gammaln
from marketbayes.io.arguments import one_of
from marketbayes.io.dates import DAY, day
from marketbayes.io.saved.registry import storable
from marketbayes.io.tables import refuse

MAX_PERIODS = 400


@storable("clv.bg_bb", ["priors"])
@dataclass(frozen=True, kw_only=True)
class BGBB(PurchaseModel):
    """Each period, a customer leaves with θ ~ Beta(gamma, delta), or else buys with p ~ Beta(alpha, beta).

    `x`, `t_x` and `T` count whole periods after that of the first purchase: `by_period` makes them.
    `p_alive` is the probability of being alive in the next period.

    Parameters
    ----------
    priors : dict, optional
        Replacements for the default priors, by parameter name.
    """

    title = "BG/BB"
    names = ("alpha", "beta", "gamma", "delta")

    def rows(self, fit: PopulationFit, customers: Any) -> Rows:
        """Return the customers, whose periods must be the fit's."""
        if customers is not None and _whole(customers).unit != fit.unit:
            raise DataError(
                f"The fit counts {fit.unit}s and the customers count {customers.unit}s. "
                "Whole periods cannot be converted: summarize both in the same unit."
            )
        return super().rows(fit, customers)

    def _training_rows(self, customers: Any, terms: Sequence[Term]) -> tuple[Rows, list[str]]:
        return super()._training_rows(_whole(customers), terms)

    def _histories(self, params: Params, rows: Rows) -> tuple[Array, Array]:
        """Return the log-likelihood of each row by being alive at T, and in all."""
        alpha, beta, gamma, delta = params
        counts, which = np.unique(rows.x[:, 0], return_inverse=True)
        last, age = rows.t_x[:, 0].astype(int), rows.T[:, 0].astype(int)
        lived = np.arange(age.max() + 1)[:, None]
        misses = (gammaln(beta + lived) - gammaln(beta))[np.maximum(lived.T - counts[:, None], 0).astype(int)]
        hits = gammaln(alpha + counts[:, None]) - gammaln(alpha)
        stays = (
            betaln(gamma, delta + lived) - betaln(gamma, delta) - gammaln(alpha + beta + lived) + gammaln(alpha + beta)
        )
        # By count, periods lived and draw: alive that long, and then the sum of leaving from then on.
        alive = hits[:, None] + misses + stays
        leaves = np.logaddexp.accumulate((alive + np.log(gamma / (gamma + delta + lived)))[:, ::-1], axis=1)[:, ::-1]
        here, since, after = alive[which, age], leaves[which, last], leaves[which, age]
        with np.errstate(divide="ignore"):  # Someone who bought in the last period had no time to leave.
            return here, np.logaddexp(here, since + np.log(-np.expm1(after - since)))

    def log_likelihood(self, params: Params, rows: Rows, gradient: bool = False) -> tuple[Array, list[Array]]:
        """Return each row's log-likelihood and, if asked, its derivative in each parameter."""
        return with_differences(lambda values: self._histories(values, rows)[1], params, gradient)

    def p_alive(self, params: Params, rows: Rows) -> Array:
        """Return the probability of being alive in the next period."""
        (_, _, gamma, delta), (here, total) = params, self._histories(params, rows)
        return np.exp(here - total) * (delta + rows.T) / (gamma + delta + rows.T)

    def p_buy(self, params: Params, rows: Rows, horizon: float) -> Array:
        """Return the probability that a customer who is alive next period buys within the horizon."""
        alpha, beta, gamma, delta = params
        if horizon > 10 * MAX_PERIODS:
            raise DataError(f"`horizon` may be at most {10 * MAX_PERIODS:,} periods. `lifetime_value` has no limit.")
        waiting, total = 1.0, np.zeros((len(rows), alpha.size))
        for k in range(_periods(horizon)):
            buys = (alpha + rows.x) / (alpha + beta + rows.T + k)
            total += waiting * buys
            waiting *= (1 - buys) * (delta + rows.T + k + 1) / (gamma + delta + rows.T + k + 1)
        return total

    def purchases(self, params: Params, rows: Rows, horizon: float, discount: float) -> Array:
        """Return the expected purchases of a customer who is alive next period, discounted."""
        alpha, beta, gamma, delta = params
        ages, which = np.unique(rows.T[:, 0], return_inverse=True)
        count = horizon if np.isinf(horizon) else _periods(horizon)
        stayed = np.array([periods_stayed(gamma[0], delta[0] + age + 1, count, discount) for age in ages])
        return (alpha + rows.x) / (alpha + beta + rows.T) * np.exp(-discount) * stayed[which]

    def count_probability(self, params: Params, age: Array, count: int) -> Array:
        """Return the probability that a customer buys in `count` of her first `age` periods."""
        alpha, beta, gamma, delta = params
        total = np.zeros((len(age), alpha.size))
        for n in range(count, int(age.max()) + 1):
            ways = gammaln(n + 1) - gammaln(count + 1) - gammaln(n - count + 1)
            buys = ways + betaln(alpha + count, beta + n - count) - betaln(alpha, beta)
            chance = np.exp(buys + betaln(gamma, delta + n) - betaln(gamma, delta))
            total += chance * ((n == age) + (n < age) * gamma / (gamma + delta + n))
        return total

    def draw_future(
        self,
        params: Params,
        rows: Rows,
        horizon: float,
        rng: np.random.Generator,
        discount: float = 0.0,
        shape: Array | None = None,
    ) -> Array:
        """Simulate the number of purchases or, given a gamma `shape`, their discounted standard amounts."""
        alpha, beta, gamma, delta = params
        chance = self.p_alive(params, rows)
        buys = rng.beta(alpha + rows.x, beta + rows.T - rows.x).ravel()
        leaves = rng.beta(gamma, delta + rows.T + 1).ravel()
        total, here = np.zeros(chance.size), np.flatnonzero(rng.random(chance.shape) < chance)
        for k in range(1, _periods(min(horizon, 30 / discount) if discount else horizon) + 1):
            bought = here[rng.random(len(here)) < buys[here]]
            amount = 1 if shape is None else rng.standard_gamma(shape[0, bought % shape.size])
            total[bought] += amount * np.exp(-discount * k)
            here = here[rng.random(len(here)) >= leaves[here]]
        return total.reshape(chance.shape)


def _periods(horizon: float) -> int:
    return int(horizon + 1e-9)


def _whole(customers: Customers) -> Customers:
    table, remedy = customer_table(customers), "BG/BB counts whole periods: see `clv.by_period`."
    for name in ("t_x", "T"):
        refuse(table[name] % 1 != 0, table[name], "is not whole", remedy, "customer")
    refuse(table["x"] > table["t_x"], table["x"], "is above t_x", remedy, "customer")
    refuse(table["T"] > MAX_PERIODS, table["T"], f"is above {MAX_PERIODS}", "Use longer periods.", "customer")
    return customers


def by_period(customers: Customers, unit: str = "year") -> Customers:
    """Recount purchases for `BGBB`, with all those of one calendar year, month or week as one.

    A period that `end`, or `holdout_end`, leaves unfinished is left out of it.

    Parameters
    ----------
    customers
        From `summarize`.
    unit : {"year", "month", "week"}
        The period.
    """
    one_of("unit", unit, ["year", "month", "week"])
    log, frequency, origin = checked(customers).log(), unit[0].upper(), pd.Timestamp("1970-01-01")

    def last_whole(end: Any) -> Any:
        return end and origin + (pd.Period(day(end, "end") + DAY, frequency).ordinal - 1) * DAY

    # Number the periods and let each pass for a day, which `summarize` already merges.
    numbered = log.assign(date=origin + pd.to_timedelta(log["date"].dt.to_period(frequency).array.asi8, "D"))
    end, held = last_whole(customers.end), last_whole(customers.holdout_end)
    if held is not None and held <= end:
        raise DataError(
            f"The holdout finishes no whole {unit}. Use a later `holdout_end` or none, or a shorter `unit`."
        )
    amount = "amount" if "amount" in log else None
    found = summarize(
        numbered, customer="customer", date="date", amount=amount, end=end, holdout_end=held, trust=CHECKS
    )
    table = found.table.drop(columns="first_date").rename_axis(customers.table.index.name)
    late = len(customers) - len(table)
    notes = (
        *customers.notes,
        f"Whole {unit}s only." + f" Customers first seen after the last one, left out: {late:,}." * (late > 0),
    )
    kept = customers.table.drop(columns=table.columns, errors="ignore")
    return Customers(table.join(kept), unit, holdout_periods=held and (held - end).days, notes=notes)
