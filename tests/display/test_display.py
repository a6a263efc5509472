"""Users' labels stay text."""

import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest
from marketbayes import choice, clv, mmm

LABEL = r"$\bad{<script>$"


@pytest.fixture(scope="module")
def media():
    table = pd.DataFrame(
        {"week": pd.date_range("2024-01-01", periods=20, freq="7D"), LABEL: np.arange(20) % 5, "y": np.arange(20)}
    )
    data = mmm.MediaData(table, date="week", sales="y", channels=[LABEL])
    return mmm.MMM(lags=2).prior(data, draws=40, seed=0)


@pytest.fixture(scope="module")
def study():
    design = choice.design({"brand": [LABEL, "B"], "price": [1, 2]}, tasks=4, options=2, seed=0)
    return choice.simulate_study(design, {"brand": {LABEL: 1, "B": -1}, "price": -1}, 1, 5, seed=0)


def test_in_html(media, study):
    for shown in media, media.media, media.optimize(4, 2), study, study.survey:
        assert "<script>" not in shown._repr_html_()
        assert "&lt;script&gt;" in shown._repr_html_()


def test_in_plots(media, study):
    orders = pd.DataFrame({"who": LABEL, "when": ["2024-01-01", "2024-02-01"]})
    customers, fit = (
        clv.summarize(orders, customer="who", date="when"),
        clv.BGNBD().with_params(r=1, alpha=1, a=1, b=1, unit="day"),
    )
    for ax in [
        clv.plots.timelines(customers),
        clv.plots.alive_path(fit, customers, LABEL),
        *(plot(media) for plot in (mmm.plots.decomposition, mmm.plots.waterfall)),
        *(plot(media, LABEL) for plot in (mmm.plots.response_curve, mmm.plots.carryover)),
        mmm.plots.roas(media.roas()),
        mmm.plots.plan(media.optimize(4, 2)),
        choice.plots.intervals(study.average_part_worths()),
        choice.plots.spread(study.part_worths()),
        choice.plots.confusion(study.confusion(study.survey, "brand")),
    ]:
        ax.figure.canvas.draw()  # Read as math, the label would fail to parse.
        assert any("<script>" in text.get_text() for text in ax.figure.findobj(lambda part: hasattr(part, "get_text")))


@pytest.mark.parametrize("error", ["DataError", "SetupError", "ConvergenceError"])
def test_a_notebook_shows_an_error_s_message_and_no_traceback(error):
    cell = nbformat.v4.new_code_cell(f"import marketbayes as mb\nraise mb.{error}('Say what is wrong.')")
    nbclient.NotebookClient(nbformat.v4.new_notebook(cells=[cell]), allow_errors=True).execute()
    assert cell.outputs[-1].traceback == [f"{error}: Say what is wrong."]
