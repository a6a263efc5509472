"""Loaders of the real data sets."""

import html
import os
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import pandas as pd

from marketbayes.datasets import files
from marketbayes.errors import DataError, SetupError
from marketbayes.io.reading.files import read_table


@dataclass(frozen=True, repr=False)
class Source:
    """Where a loaded table came from. In a notebook it shows as a credit, or as a warning if it is `simulated`."""

    credit: str
    simulated: bool

    def __repr__(self) -> str:
        if not self.simulated:
            return f"Real data: {self.credit}."
        return (
            f"SIMULATED DATA. Every result here comes from a simulated stand-in for {self.credit}, and none is a "
            "finding about the real thing. Run `marketbayes setup` with a network to get the real data."
        )

    def _repr_html_(self) -> str:
        text = html.escape(repr(self)).replace("`", "")
        box = ' data-stand-in="true" style="border: 3px solid #D55E00; padding: 0.7em; font-weight: bold"'
        return f"<p{box if self.simulated else ''}>{text}</p>"


def source(table: pd.DataFrame) -> Source:
    """Say whether a table from one of these loaders is real or simulated, and whose it is."""
    if "credit" not in table.attrs:
        raise DataError("This table did not come from `marketbayes.datasets`.")
    return Source(table.attrs["credit"], table.attrs["simulated"])


def _credited(table: pd.DataFrame, credit: str, simulated: bool = False) -> pd.DataFrame:
    table.attrs |= {"credit": credit, "simulated": simulated}
    return table


def _load(name: str, allow_stand_in: bool) -> pd.DataFrame:
    credit = files.registry()[name]["credit"]
    if not (allow_stand_in and os.environ.get("MARKETBAYES_STAND_INS")):
        try:
            return _credited(read_table(files.fetch(name)), credit)
        except SetupError:
            if not allow_stand_in:
                raise
    from marketbayes.datasets import stand_ins

    return _credited(getattr(stand_ins, name)(files.settings("stand_ins.toml")[name]), credit, simulated=True)


def zakka(*, allow_stand_in: bool = False) -> pd.DataFrame:
    """Load the orders of Zakka Canada, 2007 to 2015: `Customer ID`, `Date` and `Subtotal`, among other columns.

    Parameters
    ----------
    allow_stand_in
        If the file cannot be had, return simulated data in its place. `source` tells which you got.

    Raises
    ------
    SetupError
        If the file cannot be had. The message says where to get it and where to put it.
    """
    return _load("zakka", allow_stand_in)


def computer_choice(*, allow_stand_in: bool = False) -> pd.DataFrame:
    """Load the computer choice study: a row for each of 4 computers in 16 tasks, for 224 respondents.

    Attributes are level codes. `allow_stand_in` is as in `zakka`.
    """
    return _load("computer_choice", allow_stand_in)


def retail_media(*, allow_stand_in: bool = False) -> pd.DataFrame:
    """Load 209 weeks (`wk_strt_dt`) of a retailer's `sales` and spend (`mdsp_*`), among other columns.

    `allow_stand_in` is as in `zakka`.
    """
    return _load("retail_media", allow_stand_in)


def _in_lifetimes(file: str) -> Path:
    try:  # The package's own loaders no longer import, so its files are read directly.
        return Path(str(metadata.distribution("lifetimes").locate_file(f"lifetimes/datasets/{file}")))
    except metadata.PackageNotFoundError:
        raise SetupError(f"{file} ships inside the `lifetimes` package. Run `pip install lifetimes==0.11.3`.") from None


def cdnow() -> pd.DataFrame:
    """Load the orders of 2,357 CDNOW customers, January 1997 to June 1998: `customer`, `date`, `cds`, `amount`."""
    names = ["master", "customer", "date", "cds", "amount"]
    orders = pd.read_csv(_in_lifetimes("CDNOW_sample.txt"), sep=r"\s+", names=names, usecols=names[1:])
    orders["date"] = pd.to_datetime(orders["date"].astype(str), format="%Y%m%d")
    return _credited(orders, "the CDNOW sample of Peter Fader and Bruce Hardie")


def donations() -> pd.DataFrame:
    """Load 11,104 donors, each followed for `T` = 6 years after a first gift: `x` gifts, the last in year `t_x`."""
    patterns = pd.read_csv(_in_lifetimes("donations.csv"))
    donors = patterns.loc[patterns.index.repeat(patterns["weights"]), ["frequency", "recency", "periods"]]
    donors = donors.set_axis(["x", "t_x", "T"], axis=1).set_axis(pd.RangeIndex(1, len(donors) + 1, name="donor"))
    return _credited(donors, "the donors studied by Peter Fader, Bruce Hardie and Jen Shang")
