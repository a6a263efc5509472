"""Refusing the one id or amount that would outweigh thousands of real customers."""

import narwhals as nw
import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.data.orders.log import OrderLog
from marketbayes.clv.data.orders.tables import Table
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed

_FEWEST_CUSTOMERS = 20
"""For each suspect. Among fewer, anyone may stand out."""
_MOST_SUSPECTS, _COMPARED = 20, 10
_PLACEHOLDER = r"(?:0+|-1|9{3,})(?:\.0)?"
"""Ids that often stand for guests, but may be real."""


def _leaders(totals: Table, by: str) -> pd.DataFrame:
    """Return the customers with the most of something, most first: any suspects, and those to compare them with."""
    top = totals.top_k(_MOST_SUSPECTS + _COMPARED + 1, by=by).select("customer", "lines", "days", "paid", "largest")
    table = pd.DataFrame(top.lazy().collect().to_dict(as_series=False))
    return table.astype(dict.fromkeys(table.columns[1:], float)).sort_values(by, ascending=False, ignore_index=True)


def _standing_apart(values: Array, factor: float, customers: float) -> int:
    """Count the leading values that are over `factor` times any of the rest."""
    most = int(min(_MOST_SUSPECTS, (customers - 1) // _FEWEST_CUSTOMERS))
    steps = np.flatnonzero(((values[:-1] > factor * values[1:]) & (values[1:] > 0))[:most])
    heights = (steps + 1) * np.log(values[steps] / values[steps + 1])
    return int(steps[heights.argmax()]) + 1 if len(steps) else 0


def _alike_and_apart(values: Array, customers: float) -> int:
    """Count a group of leading values that are much like each other, as a shop's tills are, and above the rest."""
    count = _standing_apart(values, 1.5, customers)
    return count if count >= 8 and values[0] < 1.6 * values[count - 1] else 0


def _step_size(values: Array, count: int) -> float:
    """Measure the step down from the leading `count` values, in units of the steps that follow it.

    In a Pareto tail, k times the log of the ratio of the k-th value to the next is exponential, with the same mean
    for every k. The steps further down estimate that mean, as in Hill's estimator.
    """
    rest = values[count : count + _COMPARED + 1]
    usual_step = np.log(rest / rest[-1]).sum() / _COMPARED
    return float(count * np.log(values[count - 1] / values[count]) / max(usual_step, 1e-9))


def refuse_crowds(totals: Table, counts: dict[str, float], log: OrderLog) -> None:
    """Refuse ids that have far more orders than any other, unless their amounts are those of wholesale buyers."""
    top = _leaders(totals, "lines")
    # A few orders more or less mean little where nobody has many.
    lines = top["lines"].to_numpy() + 3
    count = _standing_apart(lines, 2.5, counts["customers"]) or _alike_and_apart(lines, counts["customers"])
    if not count:
        return
    suspects, busiest_other = top.iloc[:count], top["lines"].iloc[count]
    ids = pd.Series(log.ids(top["customer"].tolist()), dtype=object)
    is_word = ~ids.map(str).str.contains(r"[\d@]")
    odd_id = ids[:count].map(str).str.fullmatch(_PLACEHOLDER) | (is_word[:count] & (is_word[count:].mean() < 0.1))
    usual_amount = (counts["paid"] - suspects["paid"].sum()) / (counts["lines"] - suspects["lines"].sum())
    wholesale = suspects["paid"] / suspects["lines"] > 3 * usual_amount
    # One order of very many lines is no crowd.
    frequent = suspects["days"] >= min(20, len(log.activity.days) / 2)
    weighty = (suspects["lines"].sum() > 0.03 * counts["lines"]) | (suspects["lines"] > 10 * busiest_other)
    beyond_chance = (suspects["lines"] >= 100) & (_step_size(lines, count) > (5 if counts["customers"] > 1000 else 8))
    crowds = frequent & ~wholesale & (odd_id | (weighty & beyond_chance))
    if crowds.any():
        named, rows = listed(ids[:count][crowds], _MOST_SUSPECTS), suspects.loc[crowds, "lines"].sum()
        raise DataError(
            f"In column {log.columns.customer!r}, {rows:,.0f} rows ({rows / counts['lines']:.0%}) have the id {named}, "
            f"and ordinary customers have at most {busiest_other:,.0f}. If that stands for guests, a till or a "
            f"marketplace, pass guests=[{named}] to leave it out. If it is one real buyer, pass trust='customers'."
        )


def refuse_giant_purchases(purchases: Table, totals: Table, counts: dict[str, float], log: OrderLog) -> None:
    """Refuse purchases that dwarf every other customer's, unless they are their own customer's habit."""
    if counts["largest"] <= 0.01 * counts["paid"]:
        return
    top = _leaders(totals, "largest")
    count = _standing_apart(top["largest"].to_numpy(), 6, counts["customers"])
    for customer, largest in zip(top["customer"][:count].tolist(), top["largest"][:count], strict=True):
        own = purchases.filter((nw.col("customer") == customer) & (nw.col("amount") > 0)).select("amount")
        largest_other = top["largest"].iloc[count]
        if _is_slip(own.lazy().collect()["amount"].to_numpy(), largest_other, counts):
            raise DataError(
                f"Column {' times '.join(map(repr, log.columns.money))} gives customer {listed(log.ids([customer]))} "
                f"a purchase of {largest:,.2f}{log.where_largest(customer)}, and no ordinary customer one of over "
                f"{largest_other:,.2f}. Correct it or, if it is right, pass trust='amounts'."
            )


def _is_slip(amounts: Array, largest_other: float, counts: dict[str, float]) -> bool:
    """Say whether the largest of one customer's purchases are more likely slips than orders."""
    is_large = amounts > max(largest_other, amounts.max() / 30)
    large, ordinary = amounts[is_large], amounts[~is_large]
    times_any_other, share = large.max() / largest_other, large.sum() / counts["paid"]
    is_habit = len(large) >= 5 or len(large) > max(len(ordinary), 1)
    if is_habit:
        return bool(times_any_other > 10_000)
    # Real shops do see one order of ten or fifteen times any other, so that alone is not enough.
    return bool(
        (times_any_other > 20 and share > 0.02)
        or (times_any_other > 10 and share > 0.04 and counts["customers"] > 2000)
        or (len(ordinary) and large.max() > 500 * ordinary.mean() and share > 0.01)
    )
