"""Logs with a row for each line of an order, as queries that any Narwhals engine can run."""

import narwhals as nw

from marketbayes.clv.data.orders.arguments import LogColumns
from marketbayes.clv.data.orders.log import OrderLog
from marketbayes.clv.data.orders.periods import Tally
from marketbayes.clv.data.orders.query import count_rows, one_row
from marketbayes.clv.data.orders.tables import Table
from marketbayes.errors import DataError

_SAME_DAY = ["customer", "time"]


def completed(rows: Table, names: list[str]) -> Table:
    """Fill blanks in some columns from the same `order`, if its other lines agree."""
    for name in names:
        own = nw.col(name)
        bounded = rows.with_columns(least=own.min().over("order"), most=own.max().over("order"))
        agreed = nw.when(nw.col("least") == nw.col("most")).then(nw.col("most"))
        rows = bounded.with_columns(nw.coalesce(own, agreed).alias(name)).drop("least", "most")
    return rows


def with_totals_once(rows: Table, tally: Tally, log: OrderLog) -> tuple[Table, Tally]:
    """Drop the lines that only repeat an order's total, or that leave it blank. Refuse any other blank."""
    columns = log.columns
    keys = [*_SAME_DAY, *["order"] * (columns.order is not None)]
    kept = _without_blank_lines(rows, keys, tally.blank, log) if tally.blank else rows
    if columns.order is not None and columns.amount is not None and _repeats_totals(kept, keys, columns):
        kept = kept.unique([*keys, "amount"])
    if kept is not rows:
        used, refunds = count_rows(kept), count_rows(kept.filter(nw.col("amount") < 0))
        tally = tally._replace(used=used, refunds=refunds, blank=0, further_lines=tally.used - used)
    return kept.drop("order", strict=False), tally


def _without_blank_lines(rows: Table, keys: list[str], blanks: int, log: OrderLog) -> Table:
    blank = nw.col("amount").is_null()
    if log.columns.amount is None:  # Every line needs its own quantity and price.
        log.refuse_blank_amounts(rows.filter(blank))
    without_total = rows.with_columns(totals=nw.col("amount").count().over(keys)).filter(nw.col("totals") == 0)
    if count_rows(without_total):
        log.refuse_blank_amounts(without_total)
    # Where most further lines have amounts of their own, a blank is one that is missing.
    further_lines = count_rows(rows) - count_rows(rows.select(keys).unique())
    if blanks < further_lines / 2:
        log.refuse_blank_amounts(rows.filter(blank))
    return rows.filter(~blank)


def _lines_alike(rows: Table, keys: list[str]) -> tuple[float, float]:
    """Count the groups that have several amounts, and those in which all the amounts are the same."""
    amount = nw.col("amount")
    groups = rows.filter(amount > 0).group_by(keys).agg(lines=nw.len(), least=amount.min(), most=amount.max())
    same = (nw.col("least") == nw.col("most")).cast(nw.Int64)
    found = one_row(groups.filter(nw.col("lines") > 1).select(several=nw.len(), alike=same.sum()))
    return found["several"], found["alike"]


def _repeats_totals(rows: Table, keys: list[str], columns: LogColumns) -> bool:
    several, alike = _lines_alike(rows, keys)
    if several >= 10 and 0.5 < alike / several <= 0.9:
        raise DataError(
            f"Column {columns.amount!r} is the same on every line of {alike:,.0f} orders, and differs between the "
            f"lines of {several - alike:,.0f}, so it could be the order's total or the line's. If it is the line's, "
            "leave out `order`. Otherwise give each order one total, or pass `quantity` and `price`."
        )
    if alike >= 10 and count_rows(rows.select("amount").unique()) <= 2:
        raise DataError(
            f"Column {columns.amount!r} is the same however many lines an order has, so it seems to be the line's "
            "amount. If so, leave out `order`. If it is the order's total, keep one line of each order."
        )
    return alike > 0.9 * several


def refuse_repeated_totals(rows: Table, columns: LogColumns) -> None:
    """Refuse a log with no order ids in which a customer's rows of one day nearly always repeat one amount."""
    several, alike = _lines_alike(rows, _SAME_DAY)
    # A shop with a short list of prices repeats its amounts honestly.
    if alike >= max(5, 0.8 * several) and count_rows(rows.select("amount").unique()) > 20:
        raise DataError(
            f"Column {columns.amount!r} repeats one amount on all of a customer's rows of a day, {alike:,.0f} times. "
            "If an order's total stands on each of its lines, name the column of order ids with `order`. If rows were "
            "exported twice, drop the copies. If each row was really paid, pass trust='amounts'."
        )
