"""Customers are matched by id, and covariates are measured from one reference customer."""

import marketbayes as mb
import numpy as np
import pandas as pd
import pytest
from marketbayes import clv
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


@pytest.mark.parametrize(("cell", "message"), [(9999, "far out of line in customer 7"), ("?", "not a finite number")])
def test_a_stray_covariate(cdnow, traits, cell, message):
    customers = cdnow.join(traits["age"].astype(type(cell)).mask(traits.index == 7, cell))
    with pytest.raises(mb.DataError, match=message):
        clv.BGNBD(purchase_covariates=["age"]).fit(customers, method="mle")
