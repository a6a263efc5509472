"""One market's checked sales, spend and controls."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, InitVar, dataclass, field
from functools import cached_property
from typing import Literal, Self, TypeAlias

import numpy as np
import pandas as pd

from marketbayes.arrays import Array
from marketbayes.display.summaries import Shown
from marketbayes.errors import DataError
from marketbayes.io.arguments import listed, one_of, several, trusted
from marketbayes.io.saved.registry import storable
from marketbayes.io.tables import numbers, reading_notes, refuse, require
from marketbayes.mmm.data import calendar, oddities, variation
from marketbayes.mmm.data.calendar import DateLike

MAX_CHANNELS = 50
MAX_PERIODS = 10_000

_EarlierSpend: TypeAlias = pd.DataFrame | Literal["zero"] | None


@storable(
    "mmm.data",
    [
        "table",
        "date",
        "sales",
        "channels",
        "controls",
        "exposure",
        "holidays",
        "week_dates",
        "earlier_spend",
        "trust",
        "unit",
        "incomplete",
        "left_out",
    ],
)
@dataclass(frozen=True, repr=False, eq=False)
class MediaData(Shown):
    """Sales and media spend by day, week or month.

    Parameters
    ----------
    table : pandas.DataFrame
        One row per period, in any order, with none missing. It is kept, checked and indexed by date.
    date, sales : str
        Column names. A blank in sales means unknown: that period still carries over.
    channels : list of str
        Columns of spend, all in the currency of sales.
    controls : list of str, optional
        Numeric columns that also move sales, such as price or a 0/1 promotion.
    exposure : dict, optional
        For some channels, the column of impressions (or the like) that drives sales in place of spend.
    holidays : dict, optional
        Each holiday's dates, future ones too. The period that holds a date gets that holiday's effect.
    week_dates : {"start", "end"}, optional
        Whether a week's date is its first day or its last. By default a column name such as "week ending"
        decides, and otherwise a Monday is a start. If that leaves it open, `holidays` need it.
    earlier_spend : pandas.DataFrame or "zero", optional
        The date and channel columns for the periods just before the table, or "zero" if nothing was spent.
        Without it, the first `lags - 1` periods only feed the carryover.
    date_format : str, optional
        A `strftime` pattern, for dates that could be read two ways.
    trust : {"ends", "values"} or list of them
        Take the table as it stands. Otherwise a first or last period whose sales fall far short is taken to be
        incomplete. Its sales count as unknown, as do those of a closure or of a lone freak period that no control
        accounts for. A value far beyond all the others in its column is refused.
    """

    table: pd.DataFrame
    _: KW_ONLY
    date: str
    sales: str
    channels: Sequence[str]
    controls: Sequence[str] = ()
    exposure: Mapping[str, str] = field(default_factory=dict)
    holidays: Mapping[str, DateLike | Iterable[DateLike]] = field(default_factory=dict)
    week_dates: str | None = None
    earlier_spend: _EarlierSpend = None
    date_format: InitVar[str | None] = None
    trust: str | Sequence[str] = ()
    unit: str = field(init=False)
    incomplete: tuple[pd.Timestamp, ...] = field(init=False, default=())
    left_out: tuple[str, ...] = field(init=False, default=())

    def __post_init__(self, date_format: str | None) -> None:
        self._set(channels=several(self.channels), controls=several(self.controls), exposure=dict(self.exposure))
        self._check_arguments()
        table = calendar.by_date(self.table, self.date, date_format)
        self._set(trust=trusted(self.trust, ["ends", "values"]), left_out=reading_notes(self.table))
        if len(table) > MAX_PERIODS:
            raise DataError(f"The table has {len(table):,} periods, past the limit of {MAX_PERIODS:,}. Use weeks.")
        inputs = [*self.channels, *self.exposure.values(), *self.controls]
        table = require(table, [self.sales, *inputs])
        self._set(unit=calendar.unit_of(table.index))
        calendar.check_regular(table.index, self.unit)

        checked = self.read(table, inputs)
        checked.insert(0, self.sales, numbers(table[self.sales], blanks=True, row=self.unit))
        holidays = {name: calendar.holiday_dates(name, when) for name, when in self.holidays.items()}
        self._set(table=checked, holidays=holidays, earlier_spend=self._earlier(checked.index, date_format))
        if self.unit == "week" and self.week_dates is None:
            self._set(week_dates=calendar.settle_week_dates(checked.index, holidays))
        self._check_columns_vary()
        self._screen()

    def _set(self, **values: object) -> None:
        """Fill in fields, which are frozen to everyone else."""
        self.__dict__.update(values)

    def _check_arguments(self) -> None:
        if not 1 <= len(self.channels) <= MAX_CHANNELS:
            raise DataError(f"Give from 1 to {MAX_CHANNELS} channels, not {len(self.channels)}. Group small ones.")
        if "baseline" in self.channels:
            raise DataError("Results call the sales without media 'baseline', so no channel can be. Rename the column.")
        if unknown := [name for name in self.exposure if name not in self.channels]:
            raise DataError(f"`exposure` names {listed(unknown)}, but the channels are {listed(self.channels, 20)}.")
        if not isinstance(self.holidays, Mapping):
            raise DataError("`holidays` maps each name to its dates. Put 0/1 holiday columns in `controls`.")
        one_of("week_dates", self.week_dates, [None, "start", "end"])

    def _check_columns_vary(self) -> None:
        for column in [*self.channels, *self.exposure.values()]:
            if not self.table[column].any():
                raise DataError(
                    f"Column {column!r} is zero in every {self.unit}, so it has no effect to learn. Leave it out."
                )
        for name, values in self.regressors(self.table).items():
            if values.nunique() == 1:
                raise DataError(
                    f"{name!r} is the same in every {self.unit}, so it has no effect to learn. Leave it out."
                )

    def _screen(self) -> None:
        """Refuse slips, and take the sales of incomplete, closed and freak periods to be unknown."""
        sales, regressors = self.table[self.sales].to_numpy(copy=True), self.regressors(self.table).to_numpy(float)
        if "values" not in self.trust:
            oddities.refuse_slips(self.table, self.sales, self.channels, regressors, self.unit)

        def leave_out(periods: Array, why: str, check: str) -> None:
            if periods.any():
                sales[periods] = np.nan
                when = listed(self.table.index[periods])
                note = f"{self.unit.capitalize()}s {why}, whose sales are left out: {periods.sum():,} ({when})."
                self.__dict__["left_out"] = (*self.left_out, f"{note} trust={check!r} keeps them.")

        if "ends" not in self.trust:
            ends = oddities.incomplete_ends(sales, self.spend, regressors, self.unit)
            self.__dict__["incomplete"] = tuple(self.table.index[ends])
            leave_out(ends, "at an end that seem incomplete", "ends")
        if "values" not in self.trust:
            leave_out(oddities.closures(sales, regressors, self.unit), "that seem to be closures", "values")
            leave_out(oddities.freaks(sales, self.spend, regressors), "far out of line with any near them", "values")
        self.table[self.sales] = sales

    def _earlier(self, index: pd.DatetimeIndex, date_format: str | None) -> _EarlierSpend:
        given = self.earlier_spend
        if given is None or (isinstance(given, str) and given == "zero"):
            return given
        if not isinstance(given, pd.DataFrame):
            raise DataError(f'`earlier_spend` must be a table of spend by date, or "zero", not {given!r}.')
        table = calendar.by_date(given, self.date, date_format)
        if table.index[-1] >= index[0]:
            raise DataError(f"`earlier_spend` must end before {index[0].date()}, not on {table.index[-1].date()}.")
        calendar.check_regular(table.index.append(index), self.unit)
        return self.read(table, self.drivers)

    def read(self, table: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
        """Return columns of a table by date as numbers. None may be blank, and only controls negative."""
        table = require(table, columns)
        found = pd.DataFrame({name: numbers(table[name], row=self.unit) for name in columns}, index=table.index)
        for name in columns:
            if name not in self.controls:
                remedy = "Net credits against the spend they refund."
                refuse(found[name] < 0, table[name], "is negative", remedy, self.unit)
        return found

    def __len__(self) -> int:
        return len(self.table)

    @property
    def drivers(self) -> list[str]:
        """For each channel, the column that goes through carryover and shape: its exposure or its spend."""
        return [self.exposure.get(channel, channel) for channel in self.channels]

    @cached_property
    def spend(self) -> Array:
        """Spend by period and channel."""
        return self.table[list(self.channels)].to_numpy()

    @cached_property
    def _driven(self) -> Array:
        earlier = [self.earlier_spend] if isinstance(self.earlier_spend, pd.DataFrame) else []
        return pd.concat([*earlier, self.table[self.drivers]]).to_numpy()

    @property
    def _earlier_periods(self) -> int:
        return len(self._driven) - len(self)

    def driven(self, start: int, stop: int) -> Array:
        """Return the drivers by period and channel, which are zero outside the data."""
        rows = np.arange(start, stop) + self._earlier_periods
        inside = (rows >= 0) & (rows < len(self._driven))
        return self._driven[rows * inside] * inside[:, None]

    @property
    def exposure_per_spend(self) -> Array:
        """What one unit of each channel's spend has bought of its driver, on average."""
        return self.driven(0, len(self)).sum(axis=0) / self.spend.sum(axis=0)

    def first_modeled(self, lags: int) -> int:
        """Return the position of the first period whose whole carryover is known."""
        if isinstance(self.earlier_spend, str):
            return 0
        return max(lags - 1 - self._earlier_periods, 0)

    def dates(self, start: int, stop: int) -> pd.DatetimeIndex:
        """Return the dates of these positions, which may lie past the data."""
        return calendar.span(self.table.index, self.unit, start, stop)

    def positions(self, when: DateLike | Iterable[DateLike]) -> Array:
        """Return the position of the period that holds each date."""
        return calendar.period_of(self.table.index, self.unit, pd.DatetimeIndex(when), self.week_dates)

    def regressors(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the controls of a table by date, with a 0/1 column for each holiday."""
        here = self.positions(table.index)
        marks = {name: np.isin(here, self.positions(when)).astype(float) for name, when in self.holidays.items()}
        return pd.concat([table[list(self.controls)], pd.DataFrame(marks, index=table.index)], axis=1)

    def with_sales(self, sales: Array) -> Self:
        """Return the same market with other sales, such as simulated or partly hidden ones."""
        other, table = copy.copy(self), self.table.copy()
        table[self.sales] = sales
        other._set(table=table)
        return other

    def checks(self) -> pd.DataFrame:
        """Say, before any fit, how much each channel's history can reveal.

        Returns
        -------
        pandas.DataFrame
            By channel: `spend_share`; `active`, the share of periods with spend; `variation`, the driver's
            standard deviation over its mean; the channel that is `closest` and their `correlation`; and
            `explained`, the share of the driver's variance that the other channels and the controls predict.
        """
        drivers, regressors = self.driven(0, len(self)), self.regressors(self.table)
        return variation.channel_table(self.channels, self.spend, drivers, self._correlations(), regressors)

    def _correlations(self) -> Array:
        return self.table[self.drivers].corr().fillna(0).to_numpy()

    @cached_property
    def collinear(self) -> list[list[str]]:
        """Groups of channels that move together too closely to be told apart."""
        return variation.collinear_groups(self.channels, self._correlations())

    @property
    def notes(self) -> list[str]:
        """What `checks` found, and what is unknown, in words."""
        notes = [*self.left_out, *variation.notes(self.checks(), self.collinear)]
        if unknown := int(self.table[self.sales].isna().sum()):
            notes.append(f"{self.unit.capitalize()}s with unknown sales, kept for their carryover: {unknown:,}.")
        return notes

    def _show(self) -> tuple[list[str], pd.DataFrame | None]:
        first, last = self.table.index[[0, -1]].date
        title = f"{len(self):,} {self.unit}s from {first} to {last}, {len(self.channels)} channels"
        return [title, *self.notes], self.checks()
