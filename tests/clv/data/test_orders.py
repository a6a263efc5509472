import marketbayes as mb
import numpy as np
import pandas as pd
import pytest
from marketbayes import clv
from pytest import approx


def summarize(*rows, ids="a", **options):
    orders = pd.DataFrame(rows, columns=["when", "paid"]).assign(who=ids)
    return clv.summarize(orders, customer="who", date="when", amount="paid", **options)


def row(customers, *names):
    return customers.table.iloc[0][list(names)].tolist()


ENDS = {"end": "2024-01-31", "holdout_end": "2024-02-29"}


def test_split_orders_are_one_purchase():
    found = summarize(
        ("2024-01-01", 10), ("2024-01-10", 20), ("2024-01-10", 30), ("2024-02-10", 20), ("2024-02-10", 30), **ENDS
    )
    assert row(found, "x", "mean_spend", "holdout_x", "holdout_mean_spend") == [1, 50, 1, 50]


def test_an_end_date_includes_its_whole_day():
    times = ["2024-01-01 09:00", "2024-01-31 15:00", "2024-02-10", "2024-02-20", "2024-02-29 15:00"]
    assert row(summarize(*((time, 1) for time in times), **ENDS), "x", "t_x", "T", "holdout_x") == [1, 30, 30, 3]


@pytest.mark.parametrize(
    ("refund", "right"), [(-80, [0, 0, np.nan, 50]), (-20, [1, 9, 60, 50]), (-100, [0, 0, np.nan, 30])]
)
def test_refunds_cancel_the_latest_purchases(refund, right):
    found = summarize(("2024-01-01", 50), ("2024-01-10", 80), ("2024-01-15", refund))
    assert row(found, "x", "t_x", "mean_spend", "first_spend") == approx(right, nan_ok=True)
    assert "Refunds netted against earlier purchases: 1." in found.notes


def test_refunds_in_the_holdout_leave_the_calibration_alone():
    found = summarize(("2024-01-01", 50), ("2024-01-10", 80), ("2024-02-15", -80), **ENDS)
    assert row(found, "x", "mean_spend", "holdout_x") == [1, 80, 0]
    assert "excess of 80.00" in repr(found)


def test_refunds_match_a_plain_stack():
    rng = np.random.default_rng(0)
    orders = pd.DataFrame({"who": np.repeat(range(300), 8), "paid": rng.integers(-6, 9, 2400)})
    orders["when"] = np.tile(pd.date_range("2024-01-01", periods=8), 300)
    found = clv.summarize(orders.sample(frac=1, random_state=0), customer="who", date="when", amount="paid").log()
    right = []
    for who, own in orders.groupby("who"):
        stack = []
        for when, paid in zip(own["when"], own["paid"], strict=True):
            if paid >= 0:
                stack.append([who, when, paid])
            for entry in stack[::-1]:
                if paid < 0 < entry[2]:
                    entry[2], paid = max(entry[2] + paid, 0), min(entry[2] + paid, 0)
                    if not entry[2]:
                        stack.remove(entry)
        right += stack
    assert found.to_numpy().tolist() == right


def test_ambiguous_dates_are_refused():
    rows = ("08/03/2014", 1), ("09/04/2014", 1)
    with pytest.raises(mb.DataError, match="date_format"):
        summarize(*rows)
    assert row(summarize(*rows, date_format="%d/%m/%Y"), "t_x") == [32]


def test_spreadsheet_serial_dates():
    found = summarize((45322, 1), (45365.75, 1))
    assert (str(found.end.date()), *row(found, "t_x")) == ("2024-03-14", 43)


def test_zones():
    rows = ("2024-03-01T23:30Z", 1), ("2024-03-02T00:30Z", 1)
    assert row(summarize(*rows), "x") + row(summarize(*rows, tz="America/New_York"), "x") == [1, 0]


def test_months_are_not_rounded():
    found = summarize(("2024-01-15", 1), ("2024-03-15", 1), end="2024-06-30", unit="month")
    assert row(found, "t_x", "T") == approx([60 / 30.4375, 167 / 30.4375])


def test_guests_are_left_out_and_counted():
    found = summarize(("2024-01-01", 1), ("2024-01-02", 1), ("2024-01-03", 1), ids=["a", None, " Guest"])
    assert len(found) == 1
    assert "Rows with no customer id, left out: 2." in found.notes


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([("2024-01-01", 1), ("soon", 1)], {}, "'when' is not a date in row 1"),
        ([("2024-01-01", 1), ("2024-01-02", None)], {}, "'paid' is blank in row 1"),
        ([("2024-01-01", "ten")], {}, "'paid' is not a finite number in row 0"),
        ([("2024-01-01", 1)], {"end": "2023-01-01"}, "log starts on 2024-01-01"),
        ([("2024-01-01", 1)], {"holdout_end": "2024-01-01"}, "must come after"),
        ([("2024-01-01", 1)], {"ids": None}, "blank in every row"),
    ],
)
def test_bad_logs(rows, options, message):
    with pytest.raises(mb.DataError, match=message):
        summarize(*rows, **options)


def test_a_wrong_column_name_lists_near_matches():
    with pytest.raises(mb.DataError, match="Did you mean 'Customer ID'"):
        clv.summarize(pd.DataFrame({"Customer ID": [1], "Date": "2024-01-01"}), customer="CustomerID", date="date")


@pytest.mark.parametrize(
    ("history", "message"),
    [((1, 5, 4), "'t_x' is above T in customer 'b'"), ((-1, 0, 4), "'x' is not a count in customer 'b'")],
)
def test_impossible_summaries(history, message):
    with pytest.raises(mb.DataError, match=message):
        clv.Customers(pd.DataFrame([(1, 1, 2), history], ["a", "b"], ["x", "t_x", "T"]), "week")


def test_periods_for_yearly_giving():
    gifts = [(day, 1) for day in ("2019-12-30", "2020-01-02", "2020-11-01", "2022-05-05", "2024-03-01")]
    assert row(clv.by_period(summarize(*gifts)), "x", "t_x", "T") == [2, 3, 4]
    twice = summarize(*gifts, gifts[0])
    assert clv.by_period(twice).notes == (*twice.notes, "Whole years only.")
    assert twice.notes
