"""Customers whose table stays in Polars, DuckDB or Spark, and how models are fitted to them and score them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import narwhals as nw
import numpy as np
import pandas as pd

from marketbayes.clv import native
from marketbayes.clv.customers import COUNT, Customers, InEngine
from marketbayes.clv.engine_ids import joined_by_id
from marketbayes.clv.fit import PopulationFit
from marketbayes.clv.gamma_gamma import GammaGamma
from marketbayes.clv.query import count_rows
from marketbayes.clv.rows import Rows
from marketbayes.clv.scoring import Options, Quantities, chunks
from marketbayes.clv.value import lifetime_value, valuation
from marketbayes.display.summaries import Shown
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed, several
from marketbayes.io.dates import DAYS
from marketbayes.io.tables import among, spellings

EXACT_SPENDERS = 200_000
"""Past this many repeat buyers, those whose mean spend agrees to a thousandth are sent as one row."""
MAX_PATTERNS = 30_000_000
_SCORE = "marketbayes_"
"""Keeps scores apart from the user's columns in a join."""


@dataclass(frozen=True, repr=False, eq=False)
class EngineCustomers(Shown, InEngine):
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
    def _frame(self) -> Any:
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
        joined = joined_by_id(own, other.rename({id_column: self.customer}), self.customer)
        if count_rows(joined) != len(self) or count_rows(joined.select(self.customer).unique()) != len(self):
            raise DataError(f"The traits must have exactly one row for each {self.customer_in_log!r}.")
        return replace(self, table=native.like(joined, self.table))

    def _patterns(self, columns: Sequence[str]) -> tuple[pd.DataFrame, Customers]:
        """Return the distinct rows of some columns, and the same as weighted customers with their mean spend."""
        present = self._frame.collect_schema().names()
        keys = [*map(str, spellings(present, list(dict.fromkeys(["x", "t_x", "T", *columns])), "customer table"))]
        spend = [nw.col("mean_spend").mean()] * ("mean_spend" in present and "mean_spend" not in keys)
        grouped = self._frame.group_by(keys).agg(nw.len().alias(COUNT), *spend).head(MAX_PATTERNS + 1)
        table = native.fetched(grouped).to_pandas()
        if len(table) > MAX_PATTERNS:
            raise DataError(f"{listed(keys)} take over {MAX_PATTERNS:,} combinations of values. Round the covariates.")
        return table[keys], Customers(table, self.unit)

    def to_fit(self, model: Any) -> Customers:
        """Return all that a model needs: the distinct histories with their counts, or the same of spenders."""
        if not isinstance(model, GammaGamma):
            covariates = [name for role in model.scaled for name in several(getattr(model, f"{role}_covariates"))]
            return self._patterns(covariates)[1]
        spellings(self._frame.collect_schema().names(), ["mean_spend"], "customer table (see `amount`)")
        repeaters = self._frame.filter(nw.col("x") > 0).select("x", "mean_spend")
        if not (count := count_rows(repeaters)):
            raise DataError("No customer has a repeat purchase, so there is nothing to fit.")
        if count > EXACT_SPENDERS:
            band = (nw.col("mean_spend").clip(lower_bound=1e-300).log() * 1000).round()
            grouped = repeaters.with_columns(band=band).group_by("x", "band")
            repeaters = grouped.agg(nw.col("mean_spend").mean(), nw.len().alias(COUNT)).drop("band")
        # Spend does not depend on when the purchases were made.
        return Customers(native.fetched(repeaters).to_pandas().assign(t_x=1.0, T=1.0), self.unit)

    def predict(self, fit: PopulationFit, horizon: float | None, options: Options) -> Any:
        """Do the work of `PopulationFit.predict`."""
        model = fit.model
        keys, patterns = self._scored(fit, options, isinstance(model, GammaGamma))
        if options.total or options.by is not None:
            return model.predict(fit, patterns, horizon, options)
        if isinstance(model, GammaGamma):
            params = list(fit.values(options.draws)[:, None])
            rows = model.rows(patterns)
            return self._linear(lambda part: {"spend": model.mean_spend(params, part)}, keys, rows, options.draws)
        scores = fit.model.predict(fit, patterns, horizon, options)
        return self._scores(keys, scores, {name: nw.col(_SCORE + name) for name in scores})

    def value(self, purchases: PopulationFit, spend: PopulationFit, options: Options, **terms: Any) -> Any:
        """Do the work of `lifetime_value`."""
        keys, patterns = self._scored(purchases, options, True)
        if options.total or options.by is not None:
            return lifetime_value(purchases, spend, patterns, **terms, **vars(options))
        compute, rows, draws = valuation(purchases, spend, patterns, options=options, **terms)
        return self._linear(compute, keys, rows, draws)

    def _scored(self, fit: PopulationFit, options: Options, money: bool) -> tuple[pd.DataFrame, Customers]:
        if options.actual and (money or options.total or options.by is not None):
            raise DataError("For amounts or totals, `actual` simulates every customer. Use `customers.to_pandas()`.")
        if not isinstance(options.by, str | list | tuple | None):
            raise DataError("`by` must name columns here. Add one with `customers.join`.")
        return self._patterns([*(term.column for term in fit.terms), *several(options.by)])

    def _scores(self, keys: pd.DataFrame, numbers: pd.DataFrame, scores: dict[str, Any]) -> Any:
        """Join numbers to the customers that have their `keys`, and return each id with expressions of them."""
        joined = self._frame.join(native.sent(keys.join(numbers.add_prefix(_SCORE)), self._frame), on=list(keys))
        ids = nw.col(self.customer).alias(free_name(self.customer, list(scores)))
        return native.like(joined.select(ids, **scores), self.table)

    def _linear(self, compute: Quantities, keys: pd.DataFrame, rows: Rows, draws: int) -> Any:
        """Score expectations that are linear in mean spend: two numbers per history, and the engine does the rest."""
        unique, rank = replace(rows, spend=0 * rows.spend).collapse()
        parts = []
        for chunk in chunks(len(unique), 2 * draws):
            twice = unique[np.repeat(np.arange(chunk.start, chunk.stop), 2)]
            found = compute(replace(twice, spend=np.resize([0.0, 1.0], twice.spend.shape)))
            parts.append({name: values.mean(axis=1).reshape(-1, 2) for name, values in found.items()})
        ends = {name: np.concatenate([part[name] for part in parts])[rank] for name in parts[0]}
        lines = {name: at[:, 0] for name, at in ends.items()} | {f"_{k}": at[:, 1] - at[:, 0] for k, at in ends.items()}
        spend = nw.col("mean_spend").fill_null(0)
        scores = {name: nw.col(_SCORE + name) + nw.col(f"{_SCORE}_{name}") * spend for name in ends}
        return self._scores(keys, pd.DataFrame(lines), scores)

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        title = f"{len(self):,} customers in {self._frame.implementation}, time in {self.unit}s to {self.end.date()}"
        return [title, *self.notes], None


def free_name(name: str, taken: Sequence[str]) -> str:
    """Return a name for the ids that no other column has. DuckDB and Spark ignore letter case."""
    return f"{name}_id" if among(taken, name) else name
