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
from marketbayes.clv.data.engines import customers as engine_customers
from marketbayes.clv.engine_customers import EngineCustomers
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
    assert isinstance(theirs, EngineCustomers)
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


def test_spend_of_a_large_cohort_with_few_histories(engine, monkeypatch):
    monkeypatch.setattr(engine_customers, "EXACT_SPENDERS", 500)
    rng, months = np.random.default_rng(0), pd.date_range("2024-01-01", periods=3, freq="MS")
    orders = pd.DataFrame({"customer": np.repeat(np.arange(1, 3001), 3), "date": np.tile(months, 3000)})
    orders["amount"] = rng.gamma(5, np.repeat(40 / rng.gamma(4, size=3000), 3))
    orders = orders[(orders["date"] == months[0]) | (rng.random(len(orders)) < 0.6)]
    theirs, ours = (clv.GammaGamma().fit(clv.summarize(log, **ROLES), method="mle") for log in (engine(orders), orders))
    assert theirs.values() == approx(ours.values(), rel=1e-4)


@pytest.mark.parametrize("guest", [0, -1.0, "0", 99999])
def test_a_number_that_stands_for_guests_is_never_one_giant_customer(engine, guest):
    orders = datasets.cdnow().query("customer <= 100").astype({"customer": type(guest)})
    real = orders.assign(customer=orders["customer"].mask(orders["customer"] == type(guest)(1), guest))
    assert len(clv.summarize(engine(real), **ROLES)) == len(clv.summarize(real, **ROLES)) == 100
    guests = pd.DataFrame({"customer": guest, "date": pd.date_range("1997-01-01", periods=400), "amount": 5.0})
    mixed = pd.concat([orders[list(guests)], guests], ignore_index=True)
    for log in mixed, engine(mixed):
        with pytest.raises(mb.DataError, match=r"400 rows.*guests=\['?(0|-1|99999)"):
            clv.summarize(log, **ROLES)
        assert len(clv.summarize(log, **ROLES, guests=guest)) == 100


def test_strays_and_spellings_are_treated_alike(engine):
    orders = datasets.cdnow().query("customer <= 600")
    spelled = np.where(orders.index % 5, "Ann ", "\u200bann\u00a0") + orders["customer"].astype(str) + "@x.example"
    theirs, ours = (clv.summarize(log(orders.assign(customer=spelled)), **ROLES) for log in (engine, pd.DataFrame))
    assert len(ours) == 600
    assert_same(theirs.table, ours.table)
    assert theirs.notes == ours.notes
    traits = pd.DataFrame({"customer": ours.table.index.str.upper(), "age": range(600)})
    assert_same(theirs.join(engine(traits)).table, ours.join(traits).table)
    for name, cell, message in ("date", pd.Timestamp("1999-06-01"), "1999-06-01"), ("amount", 1e7, "10,000,000"):
        with pytest.raises(mb.DataError, match=message):
            clv.summarize(engine(orders.assign(**{name: orders[name].mask(orders.index == 9, cell)})), **ROLES)


@pytest.fixture(scope="module")
def lines():
    """A shop's export with a row for each line of an order, beside the orders themselves."""
    orders, rng = datasets.cdnow().query("customer <= 150 and amount > 0"), np.random.default_rng(0)
    lines = orders.loc[orders.index.repeat(rng.integers(1, 4, len(orders)))].rename_axis("order").reset_index()
    lines["quantity"] = rng.integers(1, 4, len(lines))
    lines["line"] = lines["amount"] * lines["quantity"] / lines.groupby("order")["quantity"].transform("sum")
    return lines.assign(price=lines["line"] / lines["quantity"]), clv.summarize(orders, **ROLES).table


def on_first_line(lines, *names):
    return lines.assign(**{name: lines[name].mask(lines["order"].duplicated()) for name in names})


@pytest.mark.parametrize(
    ("blanked", "roles"),
    [
        (["amount"], {}),
        (["amount"], {"order": "order"}),
        (["amount", "customer", "date"], {}),
        (["customer", "date"], {"amount": "line", "order": "order"}),
        ([], {"order": "order"}),
        ([], {"amount": "line"}),
        ([], {"amount": None, "quantity": "quantity", "price": "price"}),
    ],
)
def test_a_log_of_order_lines(engine, lines, blanked, roles):
    table = on_first_line(lines[0], *blanked).sample(frac=1, random_state=0)
    theirs, ours = (clv.summarize(log, **ROLES | roles) for log in (engine(table), table))
    pd.testing.assert_frame_equal(ours.table, lines[1])
    assert_same(theirs.table, ours.table)
    assert theirs.notes == ours.notes


def test_order_lines_that_cannot_be_read(engine, lines):
    table = lines[0]
    a_further_line = table.index == table["order"].duplicated().idxmax()
    for log, message in [
        (table, "repeats one amount.*`order`"),
        (table.assign(amount=table["line"].mask(a_further_line)), "'amount' is blank"),
        (on_first_line(table.assign(amount=table["line"]), "customer", "date"), "'date' is blank"),
    ]:
        for form in log, engine(log):
            with pytest.raises(mb.DataError, match=message):
                clv.summarize(form, **ROLES)


@pytest.mark.parametrize("name", ["x", "T", "t", "value", "purchases", "first", "key"])
def test_the_ids_may_have_any_name(engine, name):
    orders = datasets.cdnow().query("customer <= 200").rename(columns={"customer": name})
    traits = pd.DataFrame(
        {name: range(1, 201), "spend": np.resize(["a", "b"], 200), "p_alive": np.resize([1, 2, 3], 200)}
    )
    theirs, ours = (
        clv.summarize(log(orders), **ROLES | {"customer": name}).join(log(traits)) for log in (engine, pd.DataFrame)
    )
    buying, paying = clv.BGNBD(purchase_covariates=["p_alive"]).fit(ours, seed=1), clv.GammaGamma().fit(ours, seed=1)
    for score in (
        lambda who, **by: buying.predict(who, 90, draws=9, **by),
        lambda who, **by: clv.lifetime_value(buying, paying, who, annual_rate=0.1, draws=9, **by),
    ):
        found = nw.from_native(score(theirs))
        assert_same(found.rename({found.collect_schema().names()[0]: "customer"}).to_native(), score(ours))
        pd.testing.assert_frame_equal(score(theirs, by=["spend", "p_alive"]), score(ours, by=["spend", "p_alive"]))
    assert theirs.to_pandas().table.index.equals(ours.table.index)


def test_a_duckdb_table_may_be_called_rows():
    connection = duckdb.connect()
    connection.from_df(datasets.cdnow()).create("rows")
    assert len(clv.summarize(connection.table("rows"), **ROLES)) == 2357


def test_times_with_offsets(engine):
    written = ["2024-03-01T10:00:00-05:00", "2024-03-01T23:30:00-05:00", "2024-03-25T22:00:00-04:00"]
    orders, roles = pd.DataFrame({"customer": 7, "date": written}), {"customer": "customer", "date": "date"}
    right = clv.summarize(orders, **roles).table
    assert right["x"].item() == 1
    assert_same(clv.summarize(engine(orders), **roles).table, right)

    parsed = engine(orders.assign(date=pd.to_datetime(written, utc=True)))
    assert_same(clv.summarize(parsed, **roles, tz="America/New_York").table, right)
    if not hasattr(parsed, "sparkSession"):
        with pytest.raises(mb.DataError, match="pass `tz`"):
            clv.summarize(parsed, **roles)
        return
    parsed.sparkSession.conf.set("spark.sql.session.timeZone", "America/New_York")
    try:
        on_the_clock = engine(orders.assign(date=pd.to_datetime([time[:19] for time in written])))
        for table in parsed, on_the_clock:
            assert_same(clv.summarize(table, **roles).table, right)
    finally:
        parsed.sparkSession.conf.set("spark.sql.session.timeZone", "UTC")


def test_what_needs_every_customer_in_python_says_so(cdnow_fits):
    theirs = clv.summarize(pl.from_pandas(datasets.cdnow()), **ROLES, **ENDS)
    for work in (
        lambda: clv.tracking(cdnow_fits[0], theirs),
        lambda: clv.lifetime_value(*cdnow_fits, theirs, annual_rate=0.1, actual=True),
        lambda: cdnow_fits[0].predict(theirs, 10, total=True, actual=True),
    ):
        with pytest.raises(mb.DataError, match="to_pandas"):
            work()
