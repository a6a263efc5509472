"""Customers whose table stays in Polars, DuckDB or Spark. Only their distinct histories come to Python."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn, Self

import narwhals as nw
import pandas as pd

from marketbayes.clv.data.customers import Customers, CustomerSource
from marketbayes.clv.data.engines import native
from marketbayes.clv.data.engines.ids import joined_by_id
from marketbayes.clv.data.histories import COUNT, Histories
from marketbayes.clv.data.orders.query import count_rows
from marketbayes.clv.data.orders.tables import LazyTable
from marketbayes.clv.data.scorer import Scorer
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed, several
from marketbayes.io.dates import DAYS
from marketbayes.io.tables import among, spellings

EXACT_SPENDERS = 200_000
"""Past this many repeat buyers, those whose mean spend agrees to a thousandth are sent as one row."""
MAX_PATTERNS = 30_000_000
_SCORE = "marketbayes_"
"""Keeps scores apart from the user's columns in a join."""
_SLOPE = "marketbayes_slope_"


@dataclass(frozen=True, repr=False, eq=False)
class EngineCustomers(CustomerSource):
    """What `summarize` returns for a Polars, DuckDB or Spark table. `fit`, `predict` and `lifetime_value` take it.

    Attributes
    ----------
    table
        A table of the same engine, in no set order, with the ids in the column named by `customer`. That is
        their name in the log, with "_id" added if the summary has a column of that name too.
    unit, end, holdout_end, notes
        As in `Customers`.
    """

    table: Any
    customer: str
    unit: str
    end: pd.Timestamp
    holdout_end: pd.Timestamp | None
    notes: tuple[str, ...]
    customer_in_log: str

    @property
    def _frame(self) -> LazyTable:
        return native.opened(self.table, "customer table")

    @cached_property
    def _size(self) -> int:
        return count_rows(self._frame)

    def __len__(self) -> int:
        return self._size

    def to_pandas(self) -> Customers:
        """Bring every customer's row to Python, for the functions that need it. Single purchases stay behind."""
        table = native.fetched(self._frame).to_pandas().set_index(self.customer).rename_axis(self.customer_in_log)
        table["first_date"] = self.end - pd.to_timedelta((table["T"] * DAYS[self.unit]).round(), "D")
        return Customers(table, self.unit, end=self.end, holdout_end=self.holdout_end, notes=self.notes)

    def join(self, traits: Any, on: str | None = None) -> Self:
        """Add covariates or segments from a table of the same engine, whose ids are named as in the log, or `on`."""
        own, other = self._frame, native.opened(traits, "table of traits")
        if other.implementation != own.implementation:
            raise DataError(f"The traits must be a {own.implementation} table, as the orders were.")
        names = other.collect_schema().names()
        (id_column,) = spellings(names, [on or self.customer_in_log], "table of traits")
        if clash := [name for name in names if name != id_column and among(own.collect_schema(), name)]:
            raise DataError(f"The customers already have {listed(clash)}. Rename or drop the new columns.")
        joined = joined_by_id(own, other.rename({str(id_column): self.customer}), self.customer)
        if count_rows(joined) != len(self) or count_rows(joined.select(self.customer).unique()) != len(self):
            raise DataError(f"The traits must have exactly one row for each {self.customer_in_log!r}.")
        return replace(self, table=native.like(joined, self.table))

    def histories(self, covariates: Sequence[str] = ()) -> Histories:
        """Return the distinct histories, with their counts."""
        return self._patterns(covariates)[1]

    def spenders(self) -> Histories:
        """Return the repeat buyers' counts of purchases and their mean spend."""
        spellings(self._frame.collect_schema().names(), ["mean_spend"], "customer table (see `amount`)")
        repeaters = self._frame.filter(nw.col("x") > 0).select("x", "mean_spend")
        count = count_rows(repeaters)
        if not count:
            raise DataError("No customer has a repeat purchase, so there is nothing to fit.")
        if count > EXACT_SPENDERS:
            band = (nw.col("mean_spend").clip(lower_bound=1e-300).log() * 1000).round()
            grouped = repeaters.with_columns(band=band).group_by("x", "band")
            repeaters = grouped.agg(nw.col("mean_spend").mean(), nw.len().alias(COUNT)).drop("band")
        # Spend does not depend on when the purchases were made.
        table = native.fetched(repeaters).to_pandas().assign(t_x=1.0, T=1.0)
        return Customers(table, self.unit).histories()

    def scored(self, scorer: Scorer) -> Any:
        """Score the distinct histories in Python, and give each customer hers in the engine. Totals are in pandas."""
        options = scorer.options
        if options.actual and (scorer.uses_spend or options.is_grouped):
            raise DataError("For amounts or totals, `actual` simulates every customer. Use `customers.to_pandas()`.")
        if not isinstance(options.by, str | list | tuple | None):
            raise DataError("`by` must name columns here. Add one with `customers.join`.")
        keys, histories = self._patterns([*scorer.covariates, *several(options.by)])
        if options.is_grouped:
            return scorer.table(histories)
        if not scorer.uses_spend:
            scores = scorer.table(histories)
            expressions = {name: nw.col(_SCORE + name) for name in scores}
            return self._by_customer(keys, scores.add_prefix(_SCORE), expressions)
        # Nearly every customer has a mean spend of her own, so the engine applies it.
        intercepts, slopes = scorer.lines_in_spend(histories)
        spend = nw.col("mean_spend").fill_null(0)
        expressions = {name: nw.col(_SCORE + name) + nw.col(_SLOPE + name) * spend for name in intercepts}
        return self._by_customer(keys, intercepts.add_prefix(_SCORE).join(slopes.add_prefix(_SLOPE)), expressions)

    def in_pandas(self) -> NoReturn:
        """Refuse, since bringing every row to Python is for the user to ask."""
        raise DataError("This needs the customers in Python. Pass `customers.to_pandas()`.")

    def _patterns(self, columns: Sequence[str]) -> tuple[pd.DataFrame, Histories]:
        """Return the distinct rows of the history and some columns: as keys to join on, and with counts and spend."""
        present = self._frame.collect_schema().names()
        wanted = list(dict.fromkeys(["x", "t_x", "T", *columns]))
        keys = [str(name) for name in spellings(present, wanted, "customer table")]
        totals = [nw.len().alias(COUNT)]
        if "mean_spend" in present and "mean_spend" not in keys:
            totals.append(nw.col("mean_spend").mean())
        table = native.fetched(self._frame.group_by(keys).agg(*totals).head(MAX_PATTERNS + 1)).to_pandas()
        if len(table) > MAX_PATTERNS:
            raise DataError(f"{listed(keys)} take over {MAX_PATTERNS:,} combinations of values. Round the covariates.")
        return table[keys], Customers(table, self.unit).histories()

    def _by_customer(self, keys: pd.DataFrame, numbers: pd.DataFrame, scores: dict[str, nw.Expr]) -> Any:
        """Join numbers to the customers that have their `keys`, and return each id with expressions of them."""
        joined = self._frame.join(native.sent(keys.join(numbers), self._frame), on=list(keys))
        ids = nw.col(self.customer).alias(free_name(self.customer, list(scores)))
        return native.like(joined.select(ids, **scores), self.table)

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        title = f"{len(self):,} customers in {self._frame.implementation}, time in {self.unit}s to {self.end.date()}"
        return [title, *self.notes], None


def free_name(name: str, taken: Sequence[str]) -> str:
    """Return a name for the ids that no other column has. DuckDB and Spark ignore letter case."""
    return f"{name}_id" if among(taken, name) else name
