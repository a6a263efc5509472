"""Media tables as people really export them."""

import marketbayes as mb
import numpy as np
import pandas as pd
import pytest
from marketbayes import mmm
from pytest import approx

CHANNELS = ["TV", "Search", "Social"]
ROLES = {"date": "Week", "sales": "Sales", "channels": CHANNELS, "controls": ["Promotion"]}


def scaled(table, rows, factor, columns=("Sales", *CHANNELS)):
    table = table.astype(dict.fromkeys(columns, float))
    table.loc[table.index[rows], list(columns)] *= factor
    return table


def unknown(media):
    return np.flatnonzero(media.table[media.sales].isna()).tolist()


@pytest.mark.parametrize("row", [0, 155])
@pytest.mark.parametrize("days", [0, 1, 3, 5])
@pytest.mark.parametrize("columns", [["Sales", *CHANNELS], ["Sales"]])
def test_a_part_week_is_left_out_and_counted(example, row, days, columns):
    table = scaled(example("media"), [row], days / 7, columns)
    media = mmm.MediaData(table, **ROLES)
    assert unknown(media) == [row]
    assert f"seem incomplete, whose sales are left out: 1 ({table['Week'][row].date()})" in repr(media)
    assert unknown(mmm.MediaData(table, **ROLES, trust=["ends", "values"])) == []


def test_a_part_week_leaves_roas_alone(example):
    tables = example("media"), scaled(example("media"), [155], 1 / 7)
    whole, cut = (mmm.MMM().fit(mmm.MediaData(table, **ROLES), seed=1) for table in tables)
    assert cut.roas()["mean"].to_numpy() == approx(whole.roas()["mean"].to_numpy(), rel=0.05)
    assert cut.recent_spend.to_numpy() == approx(tables[0][CHANNELS][-53:-1].mean().to_numpy())


def test_weeks_not_yet_reported_and_outages(example):
    table = scaled(scaled(example("media"), [70, 153, 154, 155], 0, ["Sales"]), [152], 2 / 7)
    assert unknown(mmm.MediaData(table, **ROLES)) == [70, 152, 153, 154, 155]


def test_closures_are_left_out_and_marked_weeks_stay(example):
    table = example("media")
    assert unknown(mmm.MediaData(table, **ROLES)) == []
    august = table["Week"].dt.month == 8
    closed = scaled(table, august, 0).assign(Closed=august.astype(int))
    assert unknown(mmm.MediaData(closed, **ROLES)) == np.flatnonzero(august).tolist()
    assert unknown(mmm.MediaData(closed, **ROLES | {"controls": ["Closed"]})) == []
    for factor in 0.1, 8:
        marked = mmm.MediaData(scaled(table, [70], factor, ["Sales"]), **ROLES, holidays={"Fair": [table["Week"][70]]})
        assert unknown(marked) == []


@pytest.mark.parametrize(("column", "factor"), [("Sales", 10), ("Sales", 1000), ("Search", 100)])
def test_a_slip_of_the_decimal_point(example, column, factor):
    table = example("media")
    row = int(np.flatnonzero(table["Search"] > table["Search"].median())[30])
    with pytest.raises(mb.DataError, match=rf"'{column}' is far out of line in week {table['Week'][row].date()}"):
        mmm.MediaData(scaled(table, [row], factor, [column]), **ROLES)
    assert len(mmm.MediaData(scaled(table, [row], factor, [column]), **ROLES, trust="values")) == 156


def test_one_wild_sales_cell_is_left_out_or_refused(example):
    rng, table = np.random.default_rng(0), example("media")
    for row in rng.choice(156, 40):
        try:
            media = mmm.MediaData(
                scaled(table, [row], rng.choice([-1, 0, 0.001, 0.1, 0.3, 3, 10, 100]), ["Sales"]), **ROLES
            )
        except mb.DataError as error:
            assert str(table["Week"][row].date()) in str(error)
        else:
            assert unknown(media) == [row]


def test_the_order_of_rows_the_index_and_the_names_change_nothing(example):
    rng, table = np.random.default_rng(0), example("media")
    shuffled = table.sample(frac=1, random_state=rng).sample(frac=1, axis=1, random_state=rng)
    for other in [
        shuffled.set_axis(rng.integers(9, size=156)),
        shuffled.rename(columns=str.upper),
        shuffled.set_index("Week", drop=False),
        shuffled.set_index(["Week", "Promotion"]),
    ]:
        assert mmm.MediaData(other, **ROLES).table.equals(mmm.MediaData(table, **ROLES).table)


@pytest.mark.parametrize("name", ["brand_apparel", "brand_food", "brand_health", "retail_media"])
def test_real_tables_go_through(data_file, name):
    table = mb.read_table(data_file(f"{name}.csv"))
    varying = table.columns[table.nunique() > 1]
    channels = list(varying[varying.str.match("spend_|mdsp_")])
    controls = list(varying[varying.str.match("control_|hldy_|me_|mrkdn_")])
    sales = "sales" if "sales" in table else "revenue"
    media = mmm.MediaData(table, date=table.columns[0], sales=sales, channels=channels, controls=controls)
    assert len(unknown(media)) <= 1


def test_carryover_lasts_weeks_on_daily_rows():
    rng, days = np.random.default_rng(0), 420
    tv = rng.gamma(4, 250, days) * np.repeat(rng.random(days // 14) < 0.5, 14)
    effect = mmm.hill(mmm.adstock(tv, 56, 0.92), 1000)
    sales = rng.normal(10_000 + 3 * effect * tv.sum() / effect.sum(), 150)
    table = pd.DataFrame({"day": pd.date_range("2023-01-01", periods=days), "tv": tv, "sales": sales})
    fit = mmm.MMM().fit(mmm.MediaData(table, date="day", sales="sales", channels=["tv"]), seed=1)
    assert fit.model.lags == 56
    roas = fit.roas(level=0.99).loc["tv"]
    assert 2 < roas["lower"] < 3 < roas["upper"]


@pytest.mark.parametrize(
    ("shift", "name", "options"),
    [
        (0, "Week", {}),
        (6, "Week ending", {}),
        (6, "WeekEnd", {}),
        (6, "Week", {"week_dates": "end"}),
        (-1, "week_start", {}),
    ],
)
def test_a_holiday_lands_in_the_week_that_holds_it(example, shift, name, options):
    table = example("media")
    thursday = table["Week"][46] + pd.Timedelta(days=3)
    table = table.assign(Week=table["Week"] + pd.Timedelta(days=shift)).rename(columns={"Week": name})
    media = mmm.MediaData(table, **ROLES | {"date": name}, holidays={"Thanksgiving": [thursday]}, **options)
    assert np.flatnonzero(media.regressors(media.table)["Thanksgiving"]).tolist() == [46]


def test_sundays_could_start_or_end_a_week(example):
    table = example("media")
    table["Week"] += pd.Timedelta(days=6)
    assert len(mmm.MediaData(table, **ROLES, holidays={"Easter": ["2023-04-09"]})) == 156
    with pytest.raises(mb.DataError, match=r"Sundays.*week_dates='end'"):
        mmm.MediaData(table, **ROLES, holidays={"Thanksgiving": ["2023-11-23"]})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop(index=2), "no row for the week of 2023-01-16"),
        (lambda t: pd.concat([t, t[2:3]]), "several rows for 2023-01-16"),
        (lambda t: t.assign(tv=t["tv"].mask(t.index == 2)), "'tv' is blank in week 2023-01-16"),
        (lambda t: t.assign(tv=t["tv"].mask(t.index == 2, -1)), "'tv' is negative in week 2023-01-16"),
        (lambda t: t.assign(tv=0), "'tv' is zero in every week"),
    ],
)
def test_bad_tables(weeks, market, change, message):
    with pytest.raises(mb.DataError, match=message):
        market(change(weeks))
