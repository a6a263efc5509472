"""From orders to purchases to customers, as queries that any Narwhals engine can run.

Orders have the columns `customer`, `time` (in days), `held` (whether in the holdout) and `amount`.
"""

from functools import partial

import narwhals as nw

from marketbayes.clv.data.orders.grouping import in_time, least_by_customer, reduced
from marketbayes.clv.data.orders.tables import Table

_MOMENT = ("customer", "time", "held")
_DUST = 1e-11
"""Below this share of a customer's turnover, what a refund leaves of a purchase is rounding error."""


def merge(orders: Table) -> Table:
    """Merge each customer's orders of the same `time` into one purchase, for a log with no refunds."""
    return reduced(orders, _MOMENT, count="lines", sum=["amount"])


def net(orders: Table) -> Table:
    """Merge orders, netting refunds against the latest earlier purchases of the same period.

    Picture the purchases as a stack that refunds take from the top. What is left of a purchase is
    how far the stack stays, ever after, above its height before that purchase.

    Returns every merged row, with `kept` (it is a purchase), `bought` (it held an order that was
    not a refund) and `excess` (the part of its refunds that found nothing to cancel).
    """
    amount, height, before = nw.col("amount"), nw.col("height"), nw.col("before")

    along, dust = partial(in_time, orders), _DUST * nw.col("turnover")
    marked = orders.with_columns(
        free=(amount == 0).cast(nw.Int8), bought=(amount >= 0).cast(nw.Int8), size=amount.abs()
    )
    return (
        reduced(marked, _MOMENT, count="lines", sum=["amount", "size"], max=["free", "bought"])
        .with_columns(balance=along(amount.cum_sum()), turnover=along(nw.col("size").cum_sum()))
        .with_columns(lowest=along(nw.col("balance").cum_min()))
        .with_columns(height=nw.col("balance") - nw.col("lowest").clip(upper_bound=0))
        .with_columns(before=along(height.shift(1)), after=along(height.cum_min(reverse=True)))
        .with_columns(before.fill_null(0))
        .with_columns(left=nw.col("after") - before, excess=height - before - amount)
        .select(
            "customer",
            "held",
            "time",
            "bought",
            "lines",
            kept=(nw.col("left") > dust) | (nw.col("free") == 1),
            amount=nw.when(nw.col("left") > dust).then(nw.col("left")).otherwise(0.0),
            excess=nw.when(nw.col("excess") > dust).then(nw.col("excess")).otherwise(0.0),
        )
    )


def per_customer(merged: Table, holdout: bool) -> Table:
    """Total what `merge` or `net` returns. `first` is null if no purchase is left, and `last` if all are held."""
    netted, time, amount = "kept" in merged.collect_schema(), nw.col("time"), nw.col("amount")
    held, seen = nw.col("held"), ~nw.col("held")
    if netted:
        held, seen = held & nw.col("kept"), seen & nw.col("kept")
    repeat = seen & (time > nw.col("first"))
    sums = {"x": repeat.cast(nw.Int32), "spend": amount * repeat.cast(nw.Int8)}
    sums["first_spend"] = amount * (seen & (time == nw.col("first"))).cast(nw.Int8)
    if holdout:
        sums |= {"holdout_x": held.cast(nw.Int32), "holdout_spend": amount * held.cast(nw.Int8)}
    if netted:
        sums |= {"bought": nw.col("bought").cast(nw.Int32), "excess": nw.col("excess")}
        sums["excessive"] = (nw.col("excess") > 0).cast(nw.Int32)
    dated = least_by_customer(
        merged.with_columns(first=nw.when(nw.col("kept")).then(time) if netted else time), "first"
    )
    sums |= {"lines": nw.col("lines"), "paid": amount}
    last = nw.when(seen).then(time) if netted or holdout else time
    rows = dated.select("customer", "first", last=last, largest=amount, **sums)
    return reduced(rows, ["customer"], count="days", max=["first", "last", "largest"], sum=list(sums))


def summary(totals: Table, close: int, unit: float, money: bool, holdout: bool) -> Table:
    """Return the customers' table, for a calibration period that ends at the time `close`."""

    def mean(total: str, count: str) -> nw.Expr:
        return nw.col(total) / nw.when(nw.col(count) > 0).then(nw.col(count))

    first = nw.col("first")
    columns = {"x": nw.col("x").cast(nw.Int64), "t_x": (nw.col("last") - first) / unit, "T": (close - first) / unit}
    if money:
        columns["mean_spend"] = mean("spend", "x")
    if holdout:
        columns["holdout_x"] = nw.col("holdout_x").cast(nw.Int64)
    if holdout and money:
        columns["holdout_mean_spend"] = mean("holdout_spend", "holdout_x")
    if money:
        columns["first_spend"] = nw.col("first_spend")
    return totals.filter(~nw.col("last").is_null()).select("customer", "first", **columns)


def counts(totals: Table) -> dict[str, float]:
    """Add up what the notes report, and what single customers are compared with."""
    flags = {"emptied": nw.col("first").is_null(), "unknown": nw.col("last").is_null()}
    marked = totals.with_columns(**{name: flag.cast(nw.Int64) for name, flag in flags.items()})
    summed = ("x", "lines", "paid", "holdout_x", "bought", "excess", "excessive")
    present = [name for name in summed if name in totals.collect_schema()]
    found = one_row(
        marked.select(nw.col(*present, *flags).cast(nw.Float64).sum(), nw.col("largest").max(), customers=nw.len())
    )
    purchases = found["customers"] - found["unknown"] + found["x"] + found.get("holdout_x", 0)
    return {"purchases": purchases, "bought": purchases, "excess": 0, "excessive": 0} | found


def one_row(totals: Table) -> dict[str, float]:
    """Bring a table of one row of numbers to Python."""
    return {name: float(value or 0) for name, value in totals.lazy().collect().rows(named=True)[0].items()}


def count_rows(frame: Table) -> int:
    """Count a table's rows."""
    return int(one_row(frame.select(rows=nw.len()))["rows"])
