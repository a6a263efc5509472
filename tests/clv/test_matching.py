"""Customers are matched by id, and covariates are measured from one reference customer."""

import marketbayes as mb
import numpy as np
import pandas as pd
import pytest
from marketbayes import clv, datasets
from pytest import approx


@pytest.fixture(scope="module")
def traits(cdnow):
    rng = np.random.default_rng(0)
    found = {"region": rng.choice(["east", "west"], len(cdnow)), "channel": rng.choice(["shop", "web"], len(cdnow))}
    return pd.DataFrame(found | {"age": rng.integers(20, 70, len(cdnow))}, cdnow.table.index)


def ids_of(*ids, **options):
    orders = pd.DataFrame({"id": ids, "date": pd.date_range("2024-01-01", periods=len(ids))})
    return clv.summarize(orders, customer="id", date="date", **options)


def test_spellings_of_an_id_are_one_customer():
    found = ids_of("Ann@x.example", "ann@x.example\u00a0", "BOB@x.example", "C7", "c7", "12", "12.0")
    assert found.table["x"].to_dict() == {"12.0": 1, "BOB@x.example": 0, "ann@x.example": 1, "c7": 1}
    assert "Ids merged with another spelling of the same id: 3." in found.notes
    traits = pd.DataFrame({"id": ["ANN@x.example", "bob@x.example", "C7", "12"], "age": [1, 2, 3, 4]})
    assert found.join(traits).table["age"].tolist() == [4, 2, 1, 3]
    assert len(found.select("Ann@x.example")) == 1


def test_ids_in_which_case_matters_stay_apart():
    assert len(ids_of("0035g00000XyZab", "0035g00000xYzab", "0035g00000QrSab")) == 3
    assert len(ids_of("ann", "Ann", trust="ids")) == 2


def test_rounded_ids_are_refused():
    with pytest.raises(mb.DataError, match="rounded"):
        ids_of(1.23457e17, 1.23457e17, 2.5e17)


def test_traits_are_matched_by_id(cdnow, traits):
    right, in_column = cdnow.join(traits).table, traits.sample(frac=1, random_state=0).reset_index()
    extra = pd.concat([in_column, in_column.head(1).assign(customer=10**6)], ignore_index=True)
    for joined in [
        cdnow.join(extra),
        cdnow.join(
            in_column.rename(columns=str.upper).rename(columns=dict(zip(map(str.upper, traits), traits, strict=True)))
        ),
        cdnow.join(in_column.astype({"customer": str})),
        cdnow.join(in_column.set_index("customer", drop=False)),
        cdnow.join(in_column.rename(columns={"customer": "id"}), on="id"),
        cdnow.join(traits.rename_axis(None)),
    ]:
        pd.testing.assert_frame_equal(joined.table, right)


def test_row_numbers_are_never_taken_for_ids(cdnow, cdnow_fits, traits):
    rows = pd.concat([traits, traits.head(1).set_axis([10**6])]).rename_axis("id").reset_index()
    with pytest.raises(mb.DataError, match=r"set_index\('id'\)"):
        cdnow.join(rows.sample(frac=1, random_state=0))
    with pytest.raises(mb.DataError, match="row numbers"):
        cdnow.join(rows.drop(columns="id"))
    with pytest.raises(mb.DataError, match="row numbers"):
        cdnow_fits[0].predict(cdnow, 9, by=rows["region"])


def test_groups_by_several_columns(cdnow, cdnow_fits, traits):
    customers = cdnow.join(traits)
    each = clv.lifetime_value(*cdnow_fits, customers, annual_rate=0.1, draws=20)["value"]
    for by in ["region", "channel"], [traits["region"], "Channel"]:
        groups = clv.lifetime_value(*cdnow_fits, customers, annual_rate=0.1, draws=20, by=by)
        assert groups["value"].to_dict() == approx(each.groupby([traits["region"], traits["channel"]]).sum().to_dict())


def test_a_holdout_in_whole_periods(cdnow):
    months = clv.by_period(cdnow, "month")
    assert months.holdout_length == months.sample(9, seed=0).holdout_length == 9
    table = clv.holdout_by_count(clv.BGBB().fit(months, seed=1), months)
    assert table["customers"] @ table["observed"] == approx(months.table["holdout_x"].sum())


def test_where_a_covariate_s_zero_lies_changes_nothing(cdnow):
    size = np.log(cdnow.table["first_spend"].clip(lower=5)).rename("size")
    model = clv.ParetoNBD(purchase_covariates=["size"], priors={"alpha": mb.priors.lognormal(12, 0.001)})
    near, far = (model.fit(cdnow.join(size + shift), seed=1) for shift in (0, 2000))
    assert far.params["alpha"] == approx(12, rel=0.005)
    assert far.params.to_numpy() == approx(near.params.to_numpy(), rel=0.02)
    assert clv.heterogeneity(far, "lambda").index[-1] == approx(clv.heterogeneity(near, "lambda").index[-1], rel=0.02)
    assert f"a customer with size = {size.mean() + 2000:,.6g}" in repr(far)


@pytest.mark.parametrize(("cell", "message"), [(9999, "far out of line in customer 7"), ("?", "not a finite number")])
def test_a_stray_covariate(cdnow, traits, cell, message):
    customers = cdnow.join(traits["age"].astype(type(cell)).mask(traits.index == 7, cell))
    with pytest.raises(mb.DataError, match=message):
        clv.BGNBD(purchase_covariates=["age"]).fit(customers, method="mle")


@pytest.mark.parametrize("method", ["posterior", "mle"])
def test_one_price(method):
    customers = clv.summarize(
        datasets.cdnow().assign(amount=9.99).drop_duplicates(["customer", "date"]),
        customer="customer",
        date="date",
        amount="amount",
    )
    spend = clv.GammaGamma().fit(customers, method=method, seed=1)
    assert spend.predict(customers, actual=method == "posterior", draws=20).to_numpy() == approx(9.99, rel=1e-3)
    value = clv.lifetime_value(clv.BGNBD().fit(customers, seed=1), spend, customers, annual_rate=0.1, total=True)
    assert value["value"].item() == approx(9.99 * value["discounted_purchases"].item())
    assert "pay 9.99" in repr(spend)


TRIANGLE = pd.DataFrame(
    [[1000, 800, 690, 620], [900, 730, 620, None], [1100, 870, None, None], [1000, None, None, None]],
    ["Jan", "Feb", "Mar", "Apr"],
)


def test_zeros_for_dates_still_to_come():
    found = clv.Subscribers(TRIANGLE.fillna(0), "month")
    pd.testing.assert_frame_equal(found.table, clv.Subscribers(TRIANGLE, "month").table)
    assert "read as blanks: 6" in repr(found)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([1000, 800, 690, 0, 0], "drops to 0 all at once"),
        (TRIANGLE.drop("Mar").fillna(0), "drops to 0 all at once"),
        (TRIANGLE.ffill(axis=1), "repeats its last count"),
    ],
)
def test_other_fillers_are_refused(table, message):
    with pytest.raises(mb.DataError, match=message):
        clv.Subscribers(table, "month")
    assert not clv.Subscribers(table, "month", trust="counts").table.isna().any(axis=None)


def test_small_cohorts_may_really_die_out_or_hold_steady():
    rng = np.random.default_rng(0)
    for _ in range(50):
        stays = rng.geometric(rng.beta(1, 2, (12, rng.choice([4, 30]))).clip(1e-6))
        counts = pd.DataFrame({age: (stays > age).sum(axis=1) for age in range(12)})
        assert clv.Subscribers(counts, "month").table.to_numpy() == approx(counts.to_numpy())
