"""Saved fits. Those in `saved/` come from each format's own code and simulated data. Never rewrite them."""

import dataclasses
import datetime
import io
import json
import os
import runpy
import subprocess
import sys
import uuid
from decimal import Decimal
from pathlib import Path

import marketbayes as mb
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import xarray as xr
from marketbayes import choice, clv
from marketbayes.io.saved import netcdf, registry
from pytest import approx

SAVED = Path(__file__).parents[1] / "saved"
KINDS = runpy.run_path(str(SAVED / "kinds.py"))


def kinds_saved_in(version):
    return json.loads((SAVED / f"format-{version}" / "decisions.json").read_text())


@pytest.mark.parametrize(
    ("version", "kind"),
    [(version, kind) for version in range(1, registry.FORMAT + 1) for kind in kinds_saved_in(version)],
)
def test_old_files_open_whole(version, kind, tmp_path):
    folder = SAVED / f"format-{version}"
    (fit := mb.load(folder / f"{kind}.nc")).save(tmp_path / "again.nc")
    for question, answers in ("decide", "decisions.json"), ("more", "more.json"):
        expected = json.loads((folder / answers).read_text())[kind]
        for opened in fit, mb.load(tmp_path / "again.nc"):
            assert KINDS[question](opened) == approx(expected, rel=1e-4)


def test_the_format_s_tags_and_fields_have_not_changed(fit):
    """A new tag is added to the list. Other changes need a new format."""
    frozen = json.loads((SAVED / "fields.json").read_text())
    assert {tag: list(stored.fields) for tag, stored in registry.BY_TAG.items()} == frozen


def test_no_field_is_left_unsaved_by_mistake(fit):
    unsaved = {
        (stored.tag, field.name)
        for stored in registry.BY_TAG.values()
        for field in dataclasses.fields(stored.kind)
        if field.name not in stored.fields.values()
    }
    assert unsaved == {("clv.customer_fit", "stan")}


def test_a_new_process_with_no_stan_gets_identical_results(tmp_path):
    expected = {}
    for kind, make in KINDS["MAKERS"].items():
        (fit := make()).save(tmp_path / f"{kind}.nc")
        xr.testing.assert_equal(mb.load(tmp_path / f"{kind}.nc").posterior, fit.posterior)
        assert repr(mb.load(tmp_path / f"{kind}.nc")) == repr(fit)
        expected[kind] = KINDS["decide"](fit)
    bare = os.environ | {"MARKETBAYES_CACHE": str(tmp_path / "empty"), "CMDSTAN": str(tmp_path)}
    done = subprocess.run([sys.executable, SAVED / "kinds.py", tmp_path], env=bare, capture_output=True, check=True)
    assert json.loads(done.stdout) == expected


def test_damaged_and_newer_files(tmp_path, monkeypatch):
    whole, path = (SAVED / "format-1" / "BGNBD.nc").read_bytes(), tmp_path / "fit.nc"
    fit = mb.load(SAVED / "format-1" / "BGNBD.nc")
    for damaged in whole[: len(whole) // 2], b"id,x\n", whole.replace(fit.draws("r")[:1].tobytes(), bytes(8)):
        path.write_bytes(damaged)
        with pytest.raises(mb.DataError, match="damaged"):
            mb.load(path)
    with monkeypatch.context() as patch:
        patch.setattr(netcdf, "FORMAT", registry.FORMAT + 1)
        fit.save(path)
    with pytest.raises(mb.DataError, match="Upgrade"):
        mb.load(path)


@pytest.fixture
def fit():
    return mb.load(SAVED / "format-1" / "BGNBD.nc")


def test_an_interrupted_save_keeps_the_old_file(tmp_path, monkeypatch, fit):
    def interrupted(_):
        raise KeyboardInterrupt

    (tmp_path / "fit.nc").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fit.save(tmp_path / "fit.nc")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


FULL_DISK = """
import resource, sys, marketbayes as mb
fit, unlimited = mb.load(sys.argv[1]), resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (3000, unlimited[1]))
for write in lambda: fit.save("fit.nc"), lambda: mb.write_tables({"a": fit.summary()}, "a.xlsx"):
    try:
        write()
    except mb.DataError as error:
        print(error)
resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
fit.save("elsewhere.nc")
"""


@pytest.mark.skipif(os.name == "nt", reason="imitates a full disk with a POSIX limit")
def test_a_full_disk_loses_nothing(tmp_path, fit):
    (tmp_path / "fit.nc").write_bytes(b"old")
    command = [sys.executable, "-c", FULL_DISK, SAVED / "format-1" / "BGNBD.nc"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.count("could not be written") == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["elsewhere.nc", "fit.nc"]
    assert (tmp_path / "fit.nc").read_bytes() == b"old"
    assert mb.load(tmp_path / "elsewhere.nc").params.equals(fit.params)


@pytest.mark.skipif(os.name == "nt", reason="needs links and modes")
def test_links_are_followed_and_protection_is_heeded(tmp_path, fit):
    (target := tmp_path / "target.nc").write_bytes(b"old")
    (link := tmp_path / "link.nc").symlink_to(target)
    target.chmod(0o444)
    with pytest.raises(mb.DataError, match="write-protected"):
        fit.save(link)
    assert target.read_bytes() == b"old"

    target.chmod(0o600)
    fit.save(link)
    assert link.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o600
    assert mb.load(target).params.equals(fit.params)

    (folder := tmp_path / "folder").mkdir(0o555)
    for path, message in (folder / "fit.nc", "read-only"), (folder, "is a folder"), (folder / "a" / "b", "no folder"):
        with pytest.raises(mb.DataError, match=message):
            fit.save(path)


def everything_in(path):
    """Return a file's settings, and every value and category in its tables."""
    file = xr.load_dataset(path)
    found = [file.attrs["marketbayes_fit"]]
    for name in file.data_vars:
        if name.startswith("table_"):
            table = pq.read_table(io.BytesIO(file[name].to_numpy().tobytes()))
            chunks = [chunk for column in table.columns for chunk in column.chunks]
            found += [str(getattr(chunk, "dictionary", chunk).to_pylist()) for chunk in chunks]
            found.append(str(table.schema.metadata))
    return " ".join(found)


def test_draws_for_a_few_customers_hold_nothing_of_the_rest(tmp_path):
    customers = KINDS["customers"]()
    traits = pd.DataFrame({"name": pd.Categorical("Secret " + customers.table.index)}, customers.table.index)
    traits["phone"], traits.attrs = "Secret number", {"source": "Secret list"}
    population = clv.BGNBD(purchase_covariates=["region"]).fit(customers, seed=1)
    draws = clv.draw_customers(population, customers.join(traits).sample(5, seed=1), draws=8, seed=1)
    draws.save(tmp_path / "fit.nc")
    assert "Secret" not in everything_in(tmp_path / "fit.nc")
    assert "name" in draws.customers.table
    loaded = mb.load(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(population.predict(loaded.customers, 9), population.predict(draws.customers, 9))


def survey_of(rows, **roles):
    described = {"categorical": ["brand", "size"], "linear": ["price"]}
    return choice.Survey(rows, respondent="respondent", task="task", chosen="chosen", **described, **roles)


def test_a_survey_holds_neither_its_index_nor_those_left_out(tmp_path):
    rows = KINDS["survey"]().table
    rows["team"] = pd.Categorical(np.where(rows["respondent"] == 1, "Secret team", "other"))
    rows.index = rows["respondent"].map("Secret{}@x.example".format).rename("email")
    choice.PooledLogit().fit(survey_of(rows, keep=["team"]).without(1), seed=1).save(tmp_path / "fit.nc")
    assert "other" in everything_in(tmp_path / "fit.nc")
    assert "Secret" not in everything_in(tmp_path / "fit.nc")


LABELS = {
    "UUID": lambda k: uuid.UUID(int=k),
    "Decimal": Decimal,
    "bytes": lambda k: bytes([k]),
    "date": lambda k: datetime.date(2000 + k, 1, 1),
    "period": lambda k: pd.Period(str(2000 + k), "Y"),
    "bin": lambda k: pd.Interval(k, k + 1),
}


@pytest.mark.parametrize("kind", LABELS)
def test_labels_of_any_type_are_saved(tmp_path, kind):
    orders = KINDS["customers"]().purchases
    orders["customer"] = [LABELS[kind](int(number)) for number in orders["customer"]]
    customers = clv.summarize(orders, customer="customer", date="date", unit="week")
    numbers = np.arange(len(customers))
    traits = {"band": pd.cut(numbers % 7, [-1, 3, 9]), "kind": [LABELS[kind](int(k % 2)) for k in numbers]}
    customers = customers.join(pd.DataFrame(traits, customers.table.index))
    population = clv.BGNBD(purchase_covariates=["band", "kind"]).fit(customers, seed=1)
    clv.draw_customers(population, customers, draws=8, seed=1).save(tmp_path / "draws.nc")
    loaded = mb.load(tmp_path / "draws.nc")
    assert list(loaded.posterior.indexes["customer"]) == list(customers.table.index)
    for fit, who in (loaded.population, customers), (population, loaded.customers):
        pd.testing.assert_frame_equal(fit.predict(who, 9, draws=9), population.predict(customers, 9, draws=9))

    rows = KINDS["survey"]().table
    rows = rows.assign(respondent=list(map(LABELS[kind], rows["respondent"])), age=pd.cut(rows["age"], [-1, 3, 9]))
    fit = choice.PooledLogit().fit(survey := survey_of(rows, covariates=["age"]), seed=1)
    fit.save(tmp_path / "choice.nc")
    pd.testing.assert_frame_equal(mb.load(tmp_path / "choice.nc").part_worths(), fit.part_worths())
    assert mb.load(tmp_path / "choice.nc").score(survey).equals(fit.score(survey))
