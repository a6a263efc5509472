"""An order log in pandas. Ids become codes, and rows are sorted, which makes the query several times as fast."""

from collections.abc import Hashable, Sequence
from typing import NoReturn

import narwhals as nw
import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.clv.data.customers import Customers
from marketbayes.clv.data.orders import lines
from marketbayes.clv.data.orders.activity import Activity
from marketbayes.clv.data.orders.arguments import LogColumns, Reading
from marketbayes.clv.data.orders.log import BLANK_AMOUNT, NO_ID, no_customers, respelled_note, rounded_ids
from marketbayes.clv.data.orders.periods import Periods, Tally
from marketbayes.clv.data.orders.tables import Table
from marketbayes.clv.data.rows import sorted_order
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed
from marketbayes.io.dates import dates
from marketbayes.io.labels import labels, one_spelling, positions
from marketbayes.io.tables import blank, numbers, reading_notes, refusal, refuse, require

_MICROSECONDS = 86_400_000_000


class PandasLog:
    """An `OrderLog` in a pandas DataFrame."""

    def __init__(self, orders: pd.DataFrame, columns: LogColumns, reading: Reading) -> None:
        self.columns, self._reading = columns, reading
        self._orders = require(orders, columns.used, "order log")
        self.notes = reading_notes(orders)
        self._codes, self._ids = self._read_ids()
        self._order_codes = None if columns.order is None else self._read_order_ids(columns.order)
        undated = blank(self._orders[columns.date])
        if self._order_codes is not None:
            undated = self._complete_lines(undated)
        self._undated = int(undated.sum())
        if self._undated:
            self._drop_empty_lines(undated)
        if (self._codes < 0).all():
            raise no_customers(columns.customer)

        times = dates(self._orders[columns.date], reading.date_format, reading.tz)
        self._times = times.dt.as_unit("us").to_numpy().view("int64")
        self._days = self._times // _MICROSECONDS
        self._amounts = self._read_amounts()
        first, self.last_day = int(self._days.min()), int(self._days.max())
        by_day = np.bincount(self._days - first, (self._codes >= 0) & ~(self._amounts < 0))
        self.activity = Activity(np.flatnonzero(by_day) + first, by_day[by_day > 0])

    def _read_ids(self) -> tuple[Array, pd.Index]:
        """Code the customers, with -1 for guests."""
        name = self.columns.customer
        codes, ids = labels(self._orders[name])
        if "ids" not in self._reading.trust:
            if ids.dtype.kind == "f" and np.abs(ids).max() >= 2**53:
                raise rounded_ids(name)
            spellings = len(ids)
            codes, ids = one_spelling(codes, ids)
            self.notes += respelled_note(spellings - len(ids))
        is_guest = ids.str.lower().isin(NO_ID) if ids.inferred_type == "string" else np.zeros(len(ids), dtype=bool)
        if guests := self._reading.guests:
            found = positions(ids, guests)
            if (found < 0).any():
                raise DataError(f"`guests` names {listed(pd.Index(guests)[found < 0])}, which column {name!r} lacks.")
            is_guest[found] = True
        return np.where(np.append(is_guest, True)[codes], -1, codes) if is_guest.any() else codes, ids

    def _read_order_ids(self, name: str) -> Array:
        codes = labels(self._orders[name])[0]
        refuse(codes < 0, self._orders[name], "is blank", "Give every line its order's id, or leave out `order`.")
        return codes

    def _complete_lines(self, undated: Array) -> Array:
        """Give each line its order's customer and date. Return the rows that still have no date."""
        date_codes, written = pd.factorize(self._orders[self.columns.date].mask(undated))
        coded = pd.DataFrame({"customer": self._codes, "date": date_codes})
        rows = nw.from_native(coded.where(coded >= 0).assign(order=self._order_codes))
        filled = lines.completed(rows, ["customer", "date"]).to_native().fillna(-1).astype(int)
        self._codes, date_codes = filled["customer"].to_numpy(), filled["date"].to_numpy()
        self._orders = self._orders.copy(deep=False)
        self._orders[self.columns.date] = pd.Series(written).reindex(date_codes).array
        return date_codes < 0

    def _drop_empty_lines(self, undated: Array) -> None:
        """Drop rows with no customer, date or amount, as the further lines of an order may be."""
        empty = undated & (self._codes < 0)
        for name in self.columns.money:
            empty &= blank(self._orders[name])
        remedy = "Give every row a date, and delete any row of totals. For the lines of orders, pass `order`."
        refuse(undated & ~empty, self._orders[self.columns.date], "is blank", remedy)
        self._orders, self._codes = self._orders[~empty], self._codes[~empty]
        self._order_codes = None if self._order_codes is None else self._order_codes[~empty]

    def _read_amounts(self) -> Array:
        """Return each row's amount, or NaN. Only those in rows that are used need be numbers."""
        amounts = np.full(len(self._orders), float(self.columns.has_money))
        for name in self.columns.money:
            column = self._orders[name]
            plain = column if column.dtype.kind in "biuf" else pd.to_numeric(column.astype(object), errors="coerce")
            with np.errstate(invalid="ignore"):
                amounts *= plain.to_numpy(dtype=float, na_value=np.nan)
        return amounts

    def rows(self, periods: Periods) -> tuple[Table, Tally]:
        """Return the rows to use, sorted by customer and time."""
        named = self._codes >= 0
        wanted = named & (self._days <= periods.final)
        used = slice(None) if wanted.all() else wanted
        for name in self.columns.money:
            numbers(self._orders[name][wanted & ~np.isfinite(self._amounts)], blanks=True)
        codes, amounts = self._codes[used].astype("int32"), self._amounts[used]
        time = self._times[used] if self._reading.exact_times else self._days[used].astype("int32")
        order = sorted_order(codes, time)
        time = time[order] / _MICROSECONDS if self._reading.exact_times else time[order]
        found = {"customer": codes[order], "time": time, "held": time >= periods.close + 1, "amount": amounts[order]}
        if self._order_codes is not None:
            found["order"] = self._order_codes[used][order]
        tally = Tally(
            guests=int((~named).sum()) + self._undated,
            late=int(named.sum()) - len(codes),
            used=len(codes),
            refunds=int((amounts < 0).sum()),
            blank=int(np.isnan(amounts).sum()),
        )
        # Indexed by position in the log, a row with no amount can be named.
        index = np.flatnonzero(wanted)[order] if tally.blank else None
        return nw.from_native(pd.DataFrame(found, index, copy=False)), tally

    def kept(self, table: Table) -> Table:
        """Return the table, which pandas has computed already."""
        return table

    def ids(self, customers: Sequence[Hashable]) -> list[Hashable]:
        """Return the ids that have these codes."""
        return self._ids.take(customers).tolist()

    def where_dated(self, days: Array) -> str:
        """Name the rows of some days."""
        rows = self._orders.index[np.isin(self._days, days) & (self._codes >= 0)]
        return f" (row{'s' * (len(rows) > 1)} {listed(rows)})"

    def where_largest(self, customer: Hashable) -> str:
        """Name the row of a customer's largest amount."""
        row = np.nanargmax(np.where(self._codes == customer, self._amounts, -np.inf))
        return f" (row {listed(self._orders.index[[row]])})"

    def refuse_blank_amounts(self, blank: Table) -> NoReturn:
        """Name the rows that lack an amount."""
        rows = self._orders[self.columns.money].iloc[blank.to_native().index.sort_values()]
        missing = np.isnan([numbers(rows[name], blanks=True) for name in rows])
        worst = int(missing.sum(axis=1).argmax())
        raise refusal(missing[worst], rows.iloc[:, worst], "is blank", BLANK_AMOUNT)

    def customers(
        self, table: Table, purchases: Table, unit: str, periods: Periods, notes: tuple[str, ...]
    ) -> Customers:
        """Return the summary, with the user's ids and the purchases behind it."""
        table = table.to_native()
        codes = table.pop("customer").to_numpy()
        table["first_date"] = _as_times(table.pop("first"))
        log = (purchases.filter(nw.col("kept")) if "kept" in purchases.columns else purchases).to_native()
        log = log if len(codes) == len(self._ids) else log[np.isin(log["customer"], codes)]
        bought = {"customer": self._ids.take(log["customer"]), "date": _as_times(log["time"])}
        if self.columns.has_money:
            bought["amount"] = log["amount"].to_numpy(copy=True)
        return Customers(
            table.set_axis(self._ids.take(codes).rename(self.columns.customer)),
            unit,
            end=periods.end,
            holdout_end=periods.holdout_end,
            purchases=pd.DataFrame(bought, copy=False),
            exact_times=self._reading.exact_times,
            notes=notes,
        )


def _as_times(days: pd.Series) -> Array:
    return np.round(days.to_numpy() * float(_MICROSECONDS)).astype("int64").view("datetime64[us]")
