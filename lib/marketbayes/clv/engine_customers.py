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
from marketbayes.clv.fit import PopulationFit
from marketbayes.clv.gamma_gamma import GammaGamma
from marketbayes.clv.rows import Rows
from marketbayes.clv.scoring import Options, Quantities, chunks
from marketbayes.clv.value import lifetime_value, valuation
from marketbayes.dates import DAYS
from marketbayes.display import Shown
from marketbayes.errors import DataError
from marketbayes.tables import listed, several, spellings

SPEND_SAMPLE = 200_000
MAX_PATTERNS = 30_000_000


@dataclass(frozen=True, repr=False, eq=False)
class EngineCustomers(Shown, InEngine):
    """What `summarize` returns for a Polars, DuckDB or Spark table. `fit`, `predict` and `lifetime_value` take it.

    Attributes
    ----------
    table
        A table of the same engine, in no set order, with the ids in the column named by `customer`.
    unit, end, holdout_end, notes
        As in `Customers`.
    """

    table: Any
    customer: str
    unit: str
    end: pd.Timestamp
    holdout_end: pd.Timestamp | None
    notes: tuple[str, ...]

    @property
    def _frame(self) -> Any:
        return native.opened(self.table, "customer table")

    @cached_property
    def _size(self) -> int:
        return _count(self._frame)

    def __len__(self) -> int:
        return self._size

    def to_pandas(self) -> Customers:
        """Bring every customer's row to Python, for the functions that need it. Single purchases stay behind."""
        table = native.fetched(self._frame).to_pandas().set_index(self.customer)
        table["first_date"] = self.end - pd.to_timedelta((table["T"] * DAYS[self.unit]).round(), "D")
        return Customers(table, self.unit, end=self.end, holdout_end=self.holdout_end, notes=self.notes)

    def join(self, traits: Any) -> Self:
        """Add covariates or segments from a table of the same engine that has the id column."""
        own, other = self._frame, native.opened(traits, "table of traits")
        other = other.rename(spellings(other.collect_schema().names(), [self.customer], "table of traits"))
        if clash := set(own.collect_schema()) & set(other.collect_schema()) - {self.customer}:
            raise DataError(f"The customers already have {listed(sorted(clash))}. Rename or drop the new columns.")
        joined = own.join(other, on=self.customer)
        if _count(joined) != len(self) or _count(joined.select(self.customer).unique()) != len(self):
            raise DataError(f"The traits must have exactly one row for each {self.customer!r}.")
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
        """Return all that a model needs: the distinct histories with their counts, or a sample of spenders."""
        if not isinstance(model, GammaGamma):
            covariates = [name for role in model.scaled for name in several(getattr(model, f"{role}_covariates"))]
            return self._patterns(covariates)[1]
        spellings(self._frame.collect_schema().names(), ["mean_spend"], "customer table (see `amount`)")
        repeaters = self._frame.filter(nw.col("x") > 0).select("x", "t_x", "T", "mean_spend")
        if not (count := _count(repeaters)):
            raise DataError("No customer has a repeat purchase, so there is nothing to fit.")
        # A hash of the history picks the same sample in every engine, and never looks at the amounts.
        t_x, age = ((nw.col(name) * DAYS[self.unit]).round().cast(nw.Int64) for name in ("t_x", "T"))
        mixed = (nw.col("x") * 611_953 + t_x * 104_729 + age * 7_919) % 1_000_003
        sample = native.fetched(repeaters.filter(mixed * mixed % 1_000_003 < 1_000_003 * SPEND_SAMPLE / count))
        notes = (f"A sample of the {count:,} repeat buyers.",) * (len(sample) < count)
        return Customers(sample.to_pandas(), self.unit, notes=notes)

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
        return native.like(self._joined(keys, scores).select(self.customer, *scores), self.table)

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
        if not isinstance(options.by, str | None):
            raise DataError("`by` must name a column here. Add one with `customers.join`.")
        return self._patterns([*(term.column for term in fit.terms), *several(options.by)])

    def _joined(self, keys: pd.DataFrame, scores: pd.DataFrame) -> Any:
        return self._frame.join(native.sent(keys.join(scores), self._frame), on=list(keys))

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
        scores = {name: nw.col(name) + nw.col(f"_{name}") * spend for name in ends}
        return native.like(self._joined(keys, pd.DataFrame(lines)).select(self.customer, **scores), self.table)

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        title = f"{len(self):,} customers in {self._frame.implementation}, time in {self.unit}s to {self.end.date()}"
        return [title, *self.notes], None


def _count(frame: Any) -> int:
    return int(frame.select(nw.len()).collect().item())
