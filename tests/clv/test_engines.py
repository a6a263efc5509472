"""Every engine gives pandas' results."""

import duckdb
import marketbayes as mb
import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from marketbayes import clv, datasets
from marketbayes.clv import engine_customers
from pytest import approx

ROLES = {"customer": "customer", "date": "date", "amount": "amount"}
ENDS = {"end": "1997-09-30", "holdout_end": "1998-03-31", "unit": "week"}


@pytest.fixture(scope="module", params=["polars", "lazy polars", "duckdb", "spark"])
def engine(request):
    if request.param != "spark":
        connection = duckdb.connect()
        yield {
            "polars": pl.from_pandas,
            "lazy polars": lambda table: pl.from_pandas(table).lazy(),
            "duckdb": connection.from_df,
        }[request.param]
        return
    sql = pytest.importorskip("pyspark.sql", reason="needs the `spark` extra and Java")
    settings = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.ui.enabled": "false"}
    settings |= {"spark.sql.shuffle.partitions": "2", "spark.sql.session.timeZone": "UTC"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        session = sql.SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield lambda table: session.createDataFrame(pa.Table.from_pandas(table, preserve_index=False))
    session.stop()


def local(table):
    return nw.from_native(table).lazy().collect(backend="pyarrow").to_pandas().set_index("customer").sort_index()


def assert_same(theirs, ours):
    theirs = local(theirs)
    assert theirs.index.tolist() == ours.index.tolist()
    assert theirs.to_numpy(dtype=float) == approx(ours[theirs.columns].to_numpy(dtype=float), rel=1e-6, nan_ok=True)


def test_from_orders_to_scores(engine):
    orders, rng = datasets.cdnow().query("customer <= 600"), np.random.default_rng(0)
    orders["amount"] *= np.where(rng.random(len(orders)) < 0.1, -1, 1)
    orders["customer"] = (" c" + orders["customer"].astype(str)).mask(rng.random(len(orders)) < 0.02, "GUEST")
    table = engine(orders)
    theirs, ours = (clv.summarize(log, **ROLES, **ENDS) for log in (table, orders))
    assert type(theirs.table) is type(table)
    assert_same(theirs.table, ours.table)
    assert theirs.notes == ours.notes
    pd.testing.assert_frame_equal(theirs.to_pandas().table, ours.table, check_dtype=False, check_index_type=False)

    traits = pd.DataFrame({"region": rng.choice(["east", "west"], len(ours))}, ours.table.index)
    theirs, ours = theirs.join(engine(traits.reset_index())), ours.join(traits)
    fits = []
    for model in clv.BGNBD(purchase_covariates=["region"]), clv.GammaGamma():
        fits.append(model.fit(ours, seed=1))
        assert model.fit(theirs, seed=1).values() == approx(fits[-1].values(), rel=1e-4, abs=1e-6)
    for score in (
        lambda who, **by: fits[0].predict(who, 26, draws=50, **by),
        lambda who, **by: fits[1].predict(who, draws=50, **by),
        lambda who, **by: clv.lifetime_value(*fits, who, annual_rate=0.1, margin=0.4, draws=50, **by),
    ):
        found = score(theirs)
        assert type(found) is type(table)
        assert_same(found, score(ours))
        pd.testing.assert_frame_equal(score(theirs, by="region"), score(ours, by="region"))


def test_dates_of_every_type(engine):
    times = pd.Series(pd.to_datetime(["2024-03-01 23:30Z", "2024-03-02 00:30Z", "2024-03-25 12:00Z"]))
    for when, tz, x in [
        (times, "America/New_York", 1),
        (times, "UTC", 2),
        (times.dt.date, None, 2),
        (times.dt.strftime("%d/%m/%Y"), None, 2),
    ]:
        orders = engine(pd.DataFrame({"Customer ": 7, "DATE": when}))
        assert local(clv.summarize(orders, customer="customer", date="date", tz=tz).table).loc[7].tolist() == [
            x,
            24,
            24,
        ]


def test_bad_logs(engine):
    orders = pd.DataFrame({"customer": [1, 2], "date": ["2024-01-01", "2024-01-02"], "amount": [1, 2.0]})
    for change, message in [
        ({"amount": [1, None]}, "'amount' is blank or not finite in 1 rows, dated '2024-01-02'"),
        ({"amount": ["1", "2"]}, "not numbers"),
        ({"date": ["2024-01-01", "soon"]}, "'date' is not a date"),
        ({"date": ["2024-01-01", None]}, "'date' is blank"),
    ]:
        with pytest.raises(mb.DataError, match=message):
            clv.summarize(engine(orders.assign(**change)), **ROLES)


def test_spend_is_fitted_to_a_stated_sample(monkeypatch):
    monkeypatch.setattr(engine_customers, "SPEND_SAMPLE", 500)
    orders = datasets.cdnow()
    fits = [
        clv.GammaGamma().fit(clv.summarize(log, **ROLES), method="mle")
        for log in (pl.from_pandas(orders), duckdb.from_df(orders))
    ]
    assert "A sample of the 1,139 repeat buyers" in repr(fits[0])
    assert 430 < int(fits[0].notes[0].split()[2]) < 570
    assert fits[0].values() == approx(fits[1].values(), rel=1e-5)


@pytest.mark.parametrize("guest", [0, -1.0, "0", 99999])
def test_a_number_that_stands_for_guests_is_never_one_giant_customer(engine, guest):
    orders = datasets.cdnow().query("customer <= 100").astype({"customer": type(guest)})
    real = orders.assign(customer=orders["customer"].mask(orders["customer"] == type(guest)(1), guest))
    assert len(clv.summarize(engine(real), **ROLES)) == len(clv.summarize(real, **ROLES)) == 100
    guests = pd.DataFrame({"customer": guest, "date": pd.date_range("1997-01-01", periods=400), "amount": 5.0})
    mixed = pd.concat([orders[list(guests)], guests], ignore_index=True)
    for log in mixed, engine(mixed):
        with pytest.raises(mb.DataError, match="0, -1 or 9999 has 399 repeat purchases"):
            clv.summarize(log, **ROLES)
