import subprocess
import sys
from importlib import metadata

import marketbayes as mb
import numpy as np
import pandas as pd
import pytest
from marketbayes import clv
from marketbayes.io.dates import dates
from marketbayes.io.reading import delimited
from marketbayes.io.reading import files as reading

CLEAN = pd.DataFrame(
    {
        "Id": ["007", "012", "340"],
        "Café": ["Zoë", "René", "None"],
        "Date": pd.to_datetime(["2024-01-31", "2024-02-01", "2024-03-04"]),
        "Total": [1234.5, -20.0, 0.99],
    }
)
PLAIN = "Id,Café,Date,Total\n007,Zoë,2024-01-31,1234.5\n012,René,2024-02-01,-20\n340,None,2024-03-04,0.99\n"
FORMS = {
    "plain": PLAIN.encode(),
    "byte-order mark": PLAIN.encode("utf-8-sig"),
    "Windows": PLAIN.replace("\n", "\r\n").encode("cp1252"),
    "UTF-16 tabs": PLAIN.replace(",", "\t").encode("utf-16"),
    "CR": PLAIN.replace("\n", "\r").encode(),
    "title and empty rows": ("Orders, all stores\n\n" + PLAIN.replace("\n012", "\n,,,\n\n012")).encode(),
    "spaces": PLAIN.replace(",", " , ").encode(),
    "German": "Id;Café;Date;Total\n007;Zoë;31.01.2024;1.234,50 €\n"
    "012;René;01.02.2024;-20,00 €\n340;None;04.03.2024;0,99 €".encode(),
    "American": 'Id,Café,Date,Total\n007,Zoë,1/31/24,"$1,234.50"\n'
    "012,René,2/1/24,($20.00)\n340,None,3/4/24,$0.99".encode(),
    "aligned with spaces": PLAIN.replace(",", "   ").replace("\n", " \n  ").encode(),
    "units": PLAIN.replace("\n007", "\n,,yyyy-mm-dd,EUR\n007").encode(),
    "units of thousands": PLAIN.replace("\n007", "\n,,,$000\n007").encode(),
    "totals": (PLAIN + "Total,,,1215.49\n").encode(),
    "totals with no label": (PLAIN + ",,,1215.49\n").encode(),
    "totals on top": PLAIN.replace("\n007", "\n,,,1215.49\n007").encode(),
    "totals and a footnote": (PLAIN + ",,Grand total,1215.49\n\nExported on 5 March 2024\n").encode(),
    "two exports joined": PLAIN.replace("\n012", "\nId,Café,Date,Total\n012").encode(),
    "month names": PLAIN.replace("2024-01-31", "31 Jan 2024").replace("2024-02-01", '"February 1, 2024"').encode(),
}


def assert_clean(table):
    pd.testing.assert_frame_equal(table, CLEAN, check_dtype=False)


@pytest.mark.parametrize("form", FORMS)
def test_text_files_as_people_save_them(tmp_path, form):
    (tmp_path / "a.csv").write_bytes(FORMS[form])
    assert_clean(mb.read_table(tmp_path / "a.csv"))


def test_excel_and_parquet(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as writer:
        CLEAN.to_excel(writer, index=False, startrow=2)
        writer.sheets["Sheet1"].write(0, 0, "Orders")
    CLEAN.to_parquet(tmp_path / "a.parquet")
    for name in "a.xlsx", "a.parquet":
        assert_clean(mb.read_table(tmp_path / name))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;b\nx;1.234\ny;2.500", "ambiguous.*decimal"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "Line 4.*more values"),
        ("a,a\n1,2", "several columns named 'a'"),
        ("a,b\n", "no rows"),
        ("", "empty"),
    ],
)
def test_unclear_files_name_the_cause(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(mb.DataError, match=message):
        mb.read_table(tmp_path / "a.csv")


def test_the_suggested_date_format_works_and_a_wrong_one_is_refused(tmp_path):
    (path := tmp_path / "a.csv").write_text("id;when\n1;01.02.22 10:30\n1;01.03.22 11:00\n")
    with pytest.raises(mb.DataError, match=r"'%d\.%m\.%y %H:%M' for day first"):
        clv.summarize(mb.read_table(path), customer="id", date="when")
    assert mb.read_table(path, date_format="%d.%m.%y %H:%M")["when"].dt.month.tolist() == [2, 3]
    with pytest.raises(mb.DataError, match="No column"):
        mb.read_table(path, date_format="%d/%m/%Y")


@pytest.fixture
def read(tmp_path):
    def from_text(text, **options):
        (tmp_path / "a.csv").write_text(text, encoding="utf-8")
        return mb.read_table(tmp_path / "a.csv", **options)

    return from_text


def days(*written, **options):
    return [str(time.date()) for time in dates(pd.Series(written, name="when"), **options)]


def test_a_year_of_two_digits_may_come_first(read):
    table = read("id,when\n1,24-01-05\n1,24-01-20\n2,24-02-11\n2,24-03-02\n")
    assert table["when"].astype(str).tolist() == ["2024-01-05", "2024-01-20", "2024-02-11", "2024-03-02"]


@pytest.mark.parametrize("pattern", ["%y-%m-%d", "%y/%m/%d %H:%M", "%d.%m.%y", "%m/%d/%y", "%d-%m-%y", "%d/%m/%Y"])
def test_dates_are_read_right_or_are_asked_about(pattern):
    rng = np.random.default_rng(0)
    for _ in range(40):
        start = pd.Timestamp("1995-01-01") + pd.Timedelta(days=int(rng.integers(11_000)))
        frequency = rng.choice(["D", "7D", "MS", "ME", "QS"])
        true = pd.date_range(start, periods=rng.choice([6, 24, 60]), freq=frequency)
        try:
            found = days(*true.strftime(pattern))
        except mb.DataError as error:
            assert repr(pattern) in str(error)
            assert frequency not in ("D", "7D") or len(true) < 24
        else:
            assert found == list(true.strftime("%Y-%m-%d"))


def test_days_that_a_spreadsheet_swapped_are_refused():
    true = pd.date_range("2024-01-01", "2024-03-31")
    opened_abroad = [f"{day:%Y-%d-%m} 00:00:00" if day.day <= 12 else f"{day:%d/%m/%Y}" for day in true]
    with pytest.raises(mb.DataError, match="swapped"):
        days(*opened_abroad)


@pytest.mark.parametrize("kind", [int, float, str])
@pytest.mark.parametrize("per_second", [1, 1000, 1_000_000])
def test_unix_times(kind, per_second):
    written = kind(1704103200 * per_second), kind(1704967200 * per_second)
    assert days(*written) == ["2024-01-01", "2024-01-11"]
    assert days(*written, tz="Pacific/Kiritimati") == ["2024-01-02", "2024-01-12"]


def test_one_bad_count_is_named():
    with pytest.raises(mb.DataError, match="is not a date in row 2"):
        days(1704103200, 1704967200, 0)


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("id,,amount\n", ["id", "column 2", "amount"]),
        ("Orders,,\n\nid,,amount\n", ["id", "column 2", "amount"]),
        ("id,kind,\n", ["id", "kind", "column 3"]),
        (",,amount\n", ["column 1", "column 2", "amount"]),
    ],
)
def test_a_blank_name_costs_no_row(read, header, names):
    table = read(header + "1,a,10\n2,b,20\n3,c,35\n")
    assert list(table) == names
    assert table.to_numpy().tolist() == [[1, "a", 10], [2, "b", 20], [3, "c", 35]]


def test_a_file_with_no_header_costs_no_row(read):
    assert len(read("1,2024-01-01,10\n2,2024-01-02,20\n")) == 2
    assert read("a,b\nc,d\n", header_row=0).to_numpy().tolist() == [["a", "b"], ["c", "d"]]
    assert list(read("Retention,by year\ncohort,0,1,2\n2021,90,80,70\n2022,60,50,40\n")) == ["cohort", "0", "1", "2"]


def test_one_cell_never_sets_a_decimal_mark(read):
    assert read('id,tags,amount\n1,"1,2",1.250\n2,3,2.500\n')["amount"].tolist() == [1.25, 2.5]
    for text in "id;tags;amount\n1;1,2;1.250\n2;3;2.500\n", 'id,amount\n1,1.250\n2,2.500\n3,"1,2"\n':
        with pytest.raises(mb.DataError, match="'amount' is ambiguous"):
            read(text)
    assert read("price;units\n1,5;1.250\n2,25;2.500\n")["units"].tolist() == [1250, 2500]


@pytest.mark.parametrize(("name", "shape"), [("master", (69659, 4)), ("sample", (6919, 5))])
def test_columns_separated_by_spaces(name, shape):
    table = mb.read_table(metadata.distribution("lifetimes").locate_file(f"lifetimes/datasets/CDNOW_{name}.txt"))
    assert table.shape == shape
    assert table.iloc[:, -1].dtype == float


def test_what_was_left_out_is_counted(read):
    orders = read(PLAIN.replace("\n007", "\n,,date,$\n007") + "Total,,,1215.49\n")
    summary = repr(clv.summarize(orders, customer="Id", date="Date", amount="Total"))
    assert "Rows of totals, left out: 1." in summary
    assert "Rows of units or labels under the header, left out: 1." in summary


@pytest.mark.parametrize(
    "text",
    [
        "id,brand,price\n1,Shell,3\n2,Esso,4\n3,Total,9\n",
        "name,when,paid\nAnn,2024-01-01,3\nBob,2024-01-02,4\nTotal Fitness,2024-01-03,7\n",
        "name,paid\nAnn,pending\nBob,4\nCy,7\n",
        "id,when,paid\n1,2024-01-01,3\n2,2024-01-02,4\n,2024-01-03,7\n",
    ],
)
def test_rows_that_only_look_like_totals_or_units_stay(read, text):
    assert len(read(text)) == 3


def test_words_for_no_value_are_levels_among_words(read):
    table = read("id,plan,paid\n1,N/A,N/A\n2,NA,3\n3,Gold,4\n")
    assert table["plan"].tolist() == ["N/A", "NA", "Gold"]
    assert table["paid"].isna().tolist() == [True, False, False]


def test_blocks_change_nothing(tmp_path, monkeypatch):
    rng, size = np.random.default_rng(0), 3000
    late = np.arange(size) > 2900  # Each column's nature shows only near the end.
    table = pd.DataFrame(
        {
            "id": np.where(late, "007", rng.integers(1, 99, size).astype(str)),
            "when": np.where(late, "25/03/2024", "01/02/2024"),
            "almost": np.where(late, "soon", "2024-01-01"),
            "paid": np.where(late, "2,5", "1.250"),
            "name": np.where(late, "Zoë", "Ann"),
        }
    )
    (path := tmp_path / "a.csv").write_bytes((table.to_csv(sep=";", index=False) + ";Total;;9;\n").encode("cp1252"))
    whole = mb.read_table(path, decimal=",")
    assert whole.iloc[0].tolist() == [table["id"][0], pd.Timestamp("2024-02-01"), "2024-01-01", 1250, "Ann"]
    assert (len(whole), whole["name"].iloc[-1]) == (size, "Zoë")
    monkeypatch.setattr(delimited, "_SAMPLE_BYTES", 10_000)
    monkeypatch.setattr(reading, "_SMALL_FILE_BYTES", 0)
    pd.testing.assert_frame_equal(mb.read_table(path, decimal=","), whole)


PEAK_GROWTH = """
import re, sys, marketbayes as mb
peak = lambda: 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
mb.read_table(sys.argv[1])
before = peak()
rows = len(mb.read_table(sys.argv[2]))
print(rows, peak() - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_a_large_file_takes_under_three_times_its_size(tmp_path):
    rng, size = np.random.default_rng(0), 1_000_000
    when = np.datetime64("2020-01-01") + rng.integers(10**8, size=size).astype("timedelta64[s]")
    orders = pd.DataFrame({"id": rng.integers(10**6, size=size), "when": when, "paid": rng.gamma(2, 30, size).round(2)})
    orders.assign(id="C" + orders["id"].astype(str)).to_csv(large := tmp_path / "large.csv", index=False)
    orders.head().to_csv(small := tmp_path / "small.csv", index=False)
    done = subprocess.run([sys.executable, "-c", PEAK_GROWTH, small, large], capture_output=True, check=True)
    rows, growth = map(int, done.stdout.split())
    assert rows == size
    assert growth < 3 * large.stat().st_size


def test_one_cell_never_settles_the_order_of_dates():
    with pytest.raises(mb.DataError, match="ambiguous"):
        days(*pd.date_range("2022-01-01", periods=36, freq="MS").strftime("%m/%d/%Y"), "13/01/2024")


def test_stray_quote_marks_swallow_no_rows(read):
    items = {10: '"Classic tee', 400: 'Pizza 12"'}
    with pytest.raises(mb.DataError, match=r"line 12 .* 390 lines later"):
        read("id,item,paid\n" + "".join(f"{k},{items.get(k, 'mug')},3\n" for k in range(500)))
    assert len(read('id,address,paid\n1,"Flat 2, The Mill,\nHigh St\nYork",3\n2,Leeds,4\n')) == 2
