"""The data that each family of models is fitted to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from marketbayes.clv.data.customers import CustomerSource
from marketbayes.clv.data.rows import Rows
from marketbayes.clv.data.subscribers import Subscribers, renewal_rows
from marketbayes.errors import DataError
from marketbayes.inference.covariates import Term, find_terms, refuse_stray_values, with_references


@dataclass(frozen=True)
class Training:
    """Rows to fit, their time unit, the terms of their design matrix, and notes on any that were left out."""

    rows: Rows
    unit: str
    terms: tuple[Term, ...] = ()
    notes: tuple[str, ...] = ()


def on_purchases(
    customers: CustomerSource, covariates: Mapping[str, Sequence[str]], trust_values: bool, whole_periods: bool
) -> Training:
    """Return every customer's history, with the covariates of each role."""
    histories = customers.histories([column for columns in covariates.values() for column in columns])
    terms = []
    for role, columns in covariates.items():
        if not trust_values:
            refuse_stray_values(histories.table, columns, "customer", "take its log or give the model trust='values'")
        terms += find_terms(histories.table, role, columns)
    terms = with_references(terms, histories.table, histories.weights)
    rows = histories.purchase_rows(terms, histories.unit, whole_periods)
    if not rows.x.any():
        raise DataError("No customer made a repeat purchase (x is 0 in every row), so there is nothing to fit.")
    return Training(rows, histories.unit, tuple(terms))


def on_spend(customers: CustomerSource) -> Training:
    """Return the repeat buyers who paid something."""
    spenders = customers.spenders()
    rows = spenders.spend_rows()
    paid = rows.spend[:, 0] > 0
    if not paid.any():
        raise DataError("No customer has a repeat purchase with a positive 'mean_spend', so there is nothing to fit.")
    unpaid = int(rows.weight[(rows.x[:, 0] > 0) & ~paid].sum())
    notes = (f"Repeat buyers with a mean spend of zero, left out: {unpaid:,}.",) if unpaid else ()
    return Training(rows[paid], spenders.unit, notes=notes)


def on_renewals(subscribers: Subscribers) -> Training:
    """Return the subscribers, counted by how often they renewed and whether they then canceled."""
    rows = renewal_rows(subscribers)
    canceled = (rows.x < rows.T)[:, 0]
    if not rows.weight[canceled].any():
        raise DataError("Nobody has canceled at a renewal date yet, so there is nothing to fit.")
    return Training(rows, subscribers.unit)
