"""The notebooks for one's own data, run on real files."""

import nbclient
import nbformat
import pytest
from marketbayes import workshop

HEALTH_CHANNELS = ["spend_google_search", "spend_google_shopping", "spend_google_pmax", "spend_facebook"]
COMPUTERS = {"RESPONDENT": "id", "TASK": "setid", "CHOSEN": "choice", "CATEGORICAL": ["brand"], "PRICE": "price"}
COMPUTERS |= {"LINEAR": ["compat", "perform", "reliab", "learn", "price"], "OTHER": {"buy": "buy"}}

CASES = [
    ("own-orders", "zakka_orders.csv", {"CUSTOMER": "Customer ID", "DATE": "Date", "AMOUNT": "Subtotal"}),
    (
        "own-orders",
        "online_retail_invoices.parquet",
        {"CUSTOMER": "customer_id", "DATE": "tnx_timestamp", "AMOUNT": "total_spend"},
    ),
    (
        "own-media",
        "brand_health.csv",
        {"DATE": "date", "SALES": "revenue", "CHANNELS": HEALTH_CHANNELS, "CONTROLS": ["control_black_friday"]},
    ),
    ("own-survey", "computer_choice_study.csv", COMPUTERS),
]


@pytest.mark.parametrize(("name", "file", "settings"), CASES, ids=[file for _, file, _ in CASES])
def test_a_real_file_ends_in_a_workbook(data_file, tmp_path, name, file, settings):
    notebook = workshop.notebook(name)
    position = next(k for k, cell in enumerate(notebook.cells) if "FILE =" in cell.source)
    edits = "\n".join(f"{key} = {value!r}" for key, value in (settings | {"FILE": str(data_file(file))}).items())
    notebook.cells.insert(position + 1, nbformat.v4.new_code_cell(edits))
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert len(list(tmp_path.glob("results/*.xlsx"))) == 1
