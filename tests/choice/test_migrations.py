from pathlib import Path

import marketbayes as mb
from marketbayes.choice.data.covariates import Covariates
from marketbayes.choice.models.coding import Coding
from pytest import approx

FORMAT_1 = Path(__file__).parents[1] / "saved" / "format-1"


def test_format_1_gains_its_coding_and_covariates():
    fit = mb.load(FORMAT_1 / "HierarchicalLogit.nc")
    assert fit.coding.owners == ("brand", "size", "price", "None")
    assert fit.coding.signs.tolist() == [0, 1, -1, 0]
    ages = fit.survey.people["age"]
    assert [*fit.covariates.center, *fit.covariates.scale] == approx([ages.mean(), ages.std(ddof=0)])
    assert mb.load(FORMAT_1 / "PooledLogit.nc").population is None


def test_a_saved_fit_never_works_out_its_coding_again(tmp_path, monkeypatch):
    fit = mb.load(FORMAT_1 / "HierarchicalLogit.nc")
    fit.save(tmp_path / "fit.nc")
    products = fit.survey.table[:3].reset_index(drop=True)
    expected = fit.shares(products, population=True, draws=5)
    monkeypatch.delattr(Coding, "of")
    monkeypatch.delattr(Covariates, "of")
    assert mb.load(tmp_path / "fit.nc").shares(products, population=True, draws=5).equals(expected)
