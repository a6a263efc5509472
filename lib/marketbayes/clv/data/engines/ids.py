"""Customer ids in an engine, read by the rules that `marketbayes.labels` has for pandas."""

from collections.abc import Hashable, Sequence

import narwhals as nw
import pandas as pd

from marketbayes.clv.data.engines import native
from marketbayes.clv.data.orders.log import NO_ID
from marketbayes.clv.data.orders.query import count_rows, one_row
from marketbayes.clv.data.orders.tables import LazyTable
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed
from marketbayes.io.labels import BLANKS, CASED_CODE, CASED_SHARE, NEEDLESS_DECIMAL


def named_ids(frame: LazyTable, name: str, guests: Sequence[Hashable]) -> nw.Expr:
    """Return an expression for a column's ids, which is null for guests."""
    kind, ids = frame.collect_schema()[name], nw.col(name)
    if kind == nw.Binary:
        compared, named, wanted = ids, ~ids.is_null(), list(guests)
    elif kind.is_numeric():
        numbers = [pd.to_numeric(guest, errors="coerce") for guest in guests]
        compared = ids
        wanted = [float(number) if kind.is_float() or pd.isna(number) else int(number) for number in numbers]
        named = ~ids.is_nan() if kind.is_float() else ~ids.is_null()
    else:
        ids = ids.cast(nw.String).str.strip_chars(BLANKS)
        compared, wanted = ids.str.to_lowercase(), [str(guest).strip().lower() for guest in guests]
        named = ~compared.is_in(NO_ID)
    for guest, value in zip(guests, wanted, strict=True):
        if pd.isna(value) or not count_rows(frame.filter(compared == value).head(1)):
            raise DataError(f"`guests` names {listed([guest])}, which column {name!r} lacks.")
        named &= compared != value
    return nw.when(named).then(ids)


def _spelling_key(ids: nw.Expr, any_case: bool) -> nw.Expr:
    plain = nw.when(ids.str.contains(NEEDLESS_DECIMAL)).then(ids.str.replace_all(".0", "", literal=True)).otherwise(ids)
    plain = plain.str.replace_all(f"[{BLANKS}]+", " ")
    return plain.str.to_lowercase() if any_case else plain


def _case_is_free(distinct_ids: LazyTable) -> bool:
    is_code = nw.all_horizontal(map(nw.col("customer").str.contains, CASED_CODE), ignore_nulls=False).cast(nw.Float64)
    return one_row(distinct_ids.select(share=is_code.mean()))["share"] <= CASED_SHARE


def with_one_spelling(rows: LazyTable) -> tuple[LazyTable, int]:
    """Give each text `customer` its commonest spelling, or the last, and count the spellings that went."""
    if rows.collect_schema()["customer"] != nw.String:
        return rows, 0
    customer = nw.col("customer")
    ids = native.kept(rows.select("customer").drop_nulls().group_by("customer").agg(uses=nw.len()))
    keyed = ids.with_columns(spelling=_spelling_key(customer, _case_is_free(ids)))
    keyed = keyed.with_columns(most=nw.col("uses").max().over("spelling"))
    keyed = keyed.with_columns(commonest=nw.when(nw.col("uses") == nw.col("most")).then(customer))
    others = keyed.with_columns(last=nw.col("commonest").max().over("spelling")).filter(customer != nw.col("last"))
    others = native.kept(others.select("customer", "last"))
    if not (count := count_rows(others)):
        return rows, 0
    joined = rows.join(others, on="customer", how="left")
    return joined.with_columns(customer=nw.coalesce("last", "customer")).drop("last"), count


def joined_by_id(customers: LazyTable, traits: LazyTable, name: str) -> LazyTable:
    """Join two tables on the ids in a column, whatever their type, or their letter case where that is free."""
    kinds = customers.collect_schema()[name], traits.collect_schema()[name]
    if all(kind.is_numeric() for kind in kinds) or all(kind == nw.Binary for kind in kinds):
        return customers.join(traits.with_columns(nw.col(name).cast(kinds[0])), on=name)
    text = nw.col(name).cast(nw.String).str.strip_chars(BLANKS)
    own = customers.select(customer=text)
    any_case = _case_is_free(own) and count_rows(own.select(_spelling_key(nw.col("customer"), True)).unique()) == (
        count_rows(own)
    )
    left, right = (table.with_columns(marketbayes_id=_spelling_key(text, any_case)) for table in (customers, traits))
    return left.join(right.drop(name), on="marketbayes_id").drop("marketbayes_id")
