"""One stray row, id or cell never moves an answer far, and honest logs still go through."""

import marketbayes as mb
import numpy as np
import pandas as pd
import pytest
from marketbayes import clv, datasets
from pytest import approx

ROLES = {"customer": "customer", "date": "date", "amount": "amount"}


@pytest.fixture
def orders(example):
    return example("orders").set_axis(list(ROLES), axis=1)


def value(orders, **options):
    customers = clv.summarize(orders, **ROLES, **options)
    fits = (model.fit(customers, method="mle") for model in (clv.BGNBD(), clv.GammaGamma()))
    return clv.lifetime_value(*fits, customers, annual_rate=0.1, total=True)["value"].item()


def changed(orders, rows, **cells):
    return orders.assign(**{name: orders[name].mask(orders.index.isin(rows), cell) for name, cell in cells.items()})


@pytest.mark.parametrize("date", ["2025-12-20", "2025-02-01", "2099-12-31", "1970-01-01", "2002-06-01"])
@pytest.mark.parametrize("rows", [[500], range(500, 530)])
def test_a_mistyped_year(orders, date, rows):
    mistyped = changed(orders, rows, date=pd.Timestamp(date))
    with pytest.raises(mb.DataError, match=rf"dated {date} \(rows? 500.*trust='dates'"):
        clv.summarize(mistyped, **ROLES)
    assert len(clv.summarize(mistyped, **ROLES, trust="dates")) == 3000


def test_the_suggested_end_leaves_a_late_order_out(orders):
    mistyped = changed(orders, [500], date=pd.Timestamp("2025-12-20"))
    assert "Rows after 2024-12-31, left out: 1." in clv.summarize(mistyped, **ROLES, end="2024-12-31").notes
    assert value(mistyped, end="2024-12-31") == approx(value(orders), rel=0.005)
    with pytest.raises(mb.DataError, match="stop on 2024-12-31"):
        clv.summarize(mistyped, **ROLES, end="2025-06-30")


@pytest.mark.parametrize("late", ["2025-01-31", "2025-06-30"])
def test_an_end_long_after_the_last_order(orders, late):
    for ends in {"end": late}, {"end": "2024-06-30", "holdout_end": late}:
        with pytest.raises(mb.DataError, match=r"stop on 2024-12-31.*trust='end'"):
            clv.summarize(orders, **ROLES, **ends)
        assert "days of silence" in repr(clv.summarize(orders, **ROLES, **ends, trust="end"))


def test_refunds_that_run_on_after_the_orders(orders):
    refunds = orders.tail(60).assign(date=pd.date_range("2025-01-01", periods=60), amount=-1.0)
    with pytest.raises(mb.DataError, match="Only refunds"):
        clv.summarize(pd.concat([orders, refunds]), **ROLES)


@pytest.mark.parametrize("last", ["2024-12-31", "2024-09-02", "2022-09-03"])
def test_a_shop_that_closes_each_august(orders, last):
    seasonal = orders[(orders["date"].dt.month != 8) & (orders["date"] < last)]
    assert len(clv.summarize(seasonal, **ROLES)) == seasonal["customer"].nunique()


def test_a_log_may_end_in_a_closure_that_it_has_seen_before(orders):
    seasonal = orders[(orders["date"].dt.month != 8) & (orders["date"] < "2024-09-01")]
    assert clv.summarize(seasonal, **ROLES, end="2024-08-31").end == pd.Timestamp("2024-08-31")


def test_a_shop_that_opens_only_in_december(orders):
    assert len(clv.summarize(orders[orders["date"].dt.month == 12], **ROLES)) > 500


def test_small_and_monthly_logs(orders):
    for first in range(0, 3000, 60):
        few = orders[orders["customer"].between(first + 1, first + 25)]
        assert len(clv.summarize(few, **ROLES)) == 25
    monthly = orders.assign(date=orders["date"].dt.to_period("M").dt.start_time)
    assert len(clv.summarize(monthly, **ROLES, end="2024-12-31")) == 3000


@pytest.mark.parametrize("guest", ["walk-in", "Walk In", "Laufkunde", "shop@x.example", "1234567"])
def test_an_id_that_stands_for_a_crowd(orders, guest):
    crowd = np.flatnonzero(np.random.default_rng(0).random(len(orders)) < 0.15)
    mixed = changed(orders.astype({"customer": str}), crowd, customer=guest)
    options = {} if guest.lower().startswith("walk") else {"guests": guest}
    assert f"Rows with no customer id, left out: {len(crowd):,}." in clv.summarize(mixed, **ROLES, **options).notes
    assert value(mixed, **options) == approx(value(orders.drop(crowd)))
    if options:
        with pytest.raises(mb.DataError, match=rf"guests=\['{guest}'\].*trust='customers'"):
            clv.summarize(mixed, **ROLES)
        assert guest in clv.summarize(mixed, **ROLES, trust="customers").table.index


def test_several_tills(orders):
    till = np.random.default_rng(0).integers(80, size=len(orders))
    with pytest.raises(mb.DataError, match=r"guests=\[(90\d\d, ){11}90\d\d\]"):
        clv.summarize(orders.assign(customer=orders["customer"].mask(till < 12, 9000 + till)), **ROLES)
    with pytest.raises(mb.DataError, match="`guests` names 9000"):
        clv.summarize(orders, **ROLES, guests=[9000])


@pytest.mark.parametrize(("every", "amount"), [("7D", 60), ("7D", 20_000), ("B", 900)])
def test_a_wholesale_buyer(orders, every, amount):
    buyer = pd.DataFrame({"customer": 5000, "date": pd.date_range("2022-01-03", "2024-12-31", freq=every)})
    customers = clv.summarize(pd.concat([orders, buyer.assign(amount=amount)]), **ROLES)
    assert customers.table.loc[5000, "x"] == len(buyer) - 1


def test_a_giant_amount(orders):
    mistyped = changed(orders, [9000], amount=4006381333931.0)
    with pytest.raises(mb.DataError, match=r"\(row 9000\).*trust='amounts'"):
        clv.summarize(mistyped, **ROLES)
    assert len(clv.summarize(mistyped, **ROLES, trust="amounts")) == 3000
    refunded = pd.concat([mistyped, mistyped.loc[[9000]].assign(amount=-4006381333931.0)])
    assert value(refunded) == approx(value(orders), rel=0.005)


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("zakka_orders.csv", ["Customer ID", "Date", "Subtotal"]),
        ("apparel_orders.csv", ["Id", "Date", "Price"]),
        ("online_retail_invoices.parquet", ["customer_id", "tnx_timestamp", "total_spend"]),
        (None, list(ROLES)),
    ],
)
def test_real_logs_go_through_wherever_they_stop(data_file, name, columns):
    orders = (mb.read_table(data_file(name)) if name else datasets.cdnow())[columns].set_axis(list(ROLES), axis=1)
    for last in pd.date_range(orders["date"].min(), orders["date"].max(), periods=21)[1:]:
        so_far = orders[orders["date"] <= last]
        assert len(clv.summarize(so_far, **ROLES)) == so_far["customer"].nunique()


def test_one_wild_row_changes_little_or_is_refused(orders):
    rng, right, refused = np.random.default_rng(0), value(orders), 0
    for row in rng.choice(len(orders), 60):
        own = orders.loc[row]
        slips = [
            {"date": own["date"] + pd.DateOffset(years=int(rng.choice([-20, -1, 1, 2, 200])))},
            {"amount": own["amount"] * rng.choice([-1e6, -1, 0, 100, 1000, 1e6])},
            {"customer": rng.choice([0, -1, 99999, 10**12])},
        ]
        try:
            found = value(changed(orders, [row], **slips[rng.integers(3)]))
        except mb.DataError:
            refused += 1
        else:
            assert found == approx(right, rel=0.05)
    assert 5 < refused < 40


def test_the_order_of_rows_the_index_and_the_names_change_nothing(orders):
    rng, right = np.random.default_rng(0), clv.summarize(orders, **ROLES)
    for name in ["x", "T", "value", "date", "first", "amount", "Customer "]:
        other = orders.sample(frac=1, random_state=rng).set_axis([name, "A", "B"], axis=1)
        for table in other, other.set_axis(rng.integers(9, size=len(other))), other.set_index(name):
            found = clv.summarize(table, customer=name, date="a", amount="b")
            pd.testing.assert_frame_equal(found.table.rename_axis("customer"), right.table)


def test_orders_that_trickle_on_after_the_rest(orders):
    renewals = pd.DataFrame({"customer": 5, "date": pd.date_range("2025-01-07", periods=60, freq="6D"), "amount": 50})
    spring = orders[orders["date"] < "2024-04-01"]
    swapped = (spring["date"] >= "2024-01-01") & (spring["date"].dt.day <= 12)
    as_swapped = pd.to_datetime(spring["date"][swapped].dt.strftime("%Y-%d-%m"))
    for log in [
        pd.concat([orders, renewals]),
        changed(orders, [500], date=pd.Timestamp("2025-01-12")),
        spring.assign(date=spring["date"].mask(swapped, as_swapped)),
    ]:
        with pytest.raises(mb.DataError, match="long after all the others"):
            clv.summarize(log, **ROLES)


def test_two_slips_under_one_customer(orders):
    rows = orders.index[orders["customer"] == orders["customer"].mode()[0]][[3, 9]]
    with pytest.raises(mb.DataError, match="trust='amounts'"):
        clv.summarize(changed(orders, rows, amount=99_999), **ROLES)
