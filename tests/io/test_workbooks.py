import os
import uuid
from decimal import Decimal

import marketbayes as mb
import pandas as pd
import pytest

TABLE = pd.DataFrame({"a": [1]})


def cells(path):
    return pd.read_excel(path, sheet_name=None, dtype=object, engine="calamine")


def test_labels_stay_text(tmp_path):
    labels = ["=1+1", "{=1+1}", "https://example.com"]
    path = mb.write_tables({"a/b": pd.DataFrame({"=x": labels}, pd.Index(labels, name="id"))}, tmp_path / "out.xlsx")
    assert mb.read_table(path).to_dict("list") == {"id": labels, "=x": labels}


@pytest.mark.parametrize("kind", ["int64", "uint64", "Int64", object, "category", Decimal])
def test_long_ids_keep_their_digits(tmp_path, kind):
    written = [123456789012345678, 7]
    ids = pd.Series(map(Decimal, written)) if kind is Decimal else pd.Series(written, dtype=kind)
    table = pd.DataFrame({"other": ids, "count": [1, 2]}).set_axis(pd.Index(ids, name="id"))
    tables = {"plain": table, "nested": table.set_index("count", append=True)}
    for sheet in cells(mb.write_tables(tables, tmp_path / "out.xlsx")).values():
        assert sheet["id"].tolist() == sheet["other"].tolist() == ["123456789012345678", "7"]
        assert sheet["count"].tolist() == [1, 2]


def test_times_with_zones_and_other_labels(tmp_path):
    times, key = pd.date_range("2024-03-01 23:30", periods=2, tz="America/New_York", name="when"), uuid.UUID(int=1)
    table = pd.DataFrame({"again": [times[0], pd.NaT], "key": key, "band": pd.cut([1, 9], [0, 5, 10])}, times)
    sheet = cells(mb.write_tables({"a": table}, tmp_path / "out.xlsx"))["a"]
    assert sheet.iloc[0].tolist() == ["2024-03-01 23:30:00-05:00", "2024-03-01 23:30:00-05:00", str(key), "(0, 5]"]


@pytest.mark.parametrize(
    "pattern", ["Customer lifetime value by region {}", "Customer lifetime value in {} by region and by first channel"]
)
def test_long_names_stay_apart(tmp_path, pattern):
    tables = {pattern.format(year): TABLE for year in (2023, 2024)}
    first, second = cells(mb.write_tables(tables, tmp_path / "out.xlsx"))
    assert "2023" in first
    assert "2024" in second


def test_names_that_a_workbook_forbids(tmp_path):
    tables = dict.fromkeys(["a/b", "a:b", "A b", "", "History", 2024], TABLE)
    titles = list(cells(mb.write_tables(tables, tmp_path / "out.xlsx")))
    assert titles == ["a b", "a b 2", "A b 3", "table", "History 2", "2024"]


def test_a_workbook_that_is_open_elsewhere(tmp_path, monkeypatch):
    def locked(*_):
        raise PermissionError(13, "Access is denied")

    (path := tmp_path / "out.xlsx").write_bytes(b"old")
    monkeypatch.setattr(os, "replace", locked)
    with pytest.raises(mb.DataError, match="Close it if it is open"):
        mb.write_tables({"a": TABLE}, path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
