"""The search for the best totals by channel within a window."""

from dataclasses import dataclass

import numpy as np

from marketbayes.arrays import Array
from marketbayes.mmm.decisions.allocation import best_split, fill
from marketbayes.mmm.models.axes import CHANNEL, DRAW, PERIOD, ByChannel, ByChannelAndDraw, ByDraw
from marketbayes.mmm.results.window import Window

_CHUNK = 200_000
"""About how many effects are computed at once."""
_STEP = 1e-8
"""The finite difference behind a gradient, as a share of all the money."""


@dataclass(frozen=True)
class Search:
    """The most sales for a `budget` or, with none, the most sales less `cost` times the spend."""

    window: Window
    low: ByChannel
    high: ByChannel
    budget: float | None
    cost: float

    @property
    def _separable(self) -> bool:
        """Whether each channel's curve is the same whatever the others spend, so that one grid finds the optimum."""
        return self.window.response.link.additive

    def value(self, totals: ByChannel | ByChannelAndDraw) -> ByDraw:
        """Return the objective."""
        return self.window.sales(totals) - self.cost * totals.sum(axis=CHANNEL)

    def on_grid(self, around: ByChannel | ByChannelAndDraw, steps: int, pooled: bool) -> ByChannelAndDraw:
        """Return the best totals on a grid for each draw or, if `pooled`, for the mean over draws.

        Each channel's curve holds the others at `around`.
        """
        low, high = self.low, self.high
        reach = high - low if self.budget is None else np.full(len(low), self.budget - low.sum())
        grid = np.minimum(low[:, None] + (reach / steps)[:, None] * np.arange(steps + 1), high[:, None])
        sales = self._curves(grid, around, pooled)
        if self.budget is None:
            best_steps = (sales - self.cost * grid[..., None]).argmax(axis=1)
            return np.take_along_axis(grid, best_steps, axis=1)
        return fill(np.take_along_axis(grid, best_split(sales), axis=1), low, high, self.budget)

    def _curves(self, grid: Array, around: ByChannel | ByChannelAndDraw, pooled: bool) -> Array:
        """Return sales by channel, step and draw, up to a constant. Steps past a bound get minus infinity."""
        window, response = self.window, self.window.response
        level = None if self._separable else window.level(around)
        curves = np.full((*grid.shape, 1 if pooled else response.draw_count), -np.inf)
        for channel, totals in enumerate(grid):
            others = 0 if level is None else level - window.effect(channel, around[channel])
            reachable = min(int((totals < self.high[channel]).sum()) + 1, len(totals))
            chunks = 1 + reachable * len(window) * response.draw_count // _CHUNK
            for steps in np.array_split(np.arange(reachable), chunks):
                effect = window.effect(channel, totals[steps, None, None])
                sales = response.expected_sales(others + effect).sum(axis=PERIOD)
                curves[channel, steps] = sales.mean(axis=DRAW, keepdims=True) if pooled else sales
        return curves

    def feasible(self, totals: ByChannel) -> ByChannel:
        """Return the nearby totals that keep to the bounds and the budget."""
        if self.budget is None:
            return np.clip(totals, self.low, self.high)
        return fill(totals[:, None], self.low, self.high, self.budget)[:, 0]

    def polish(self, start: ByChannel) -> ByChannel:
        """Climb from some totals to the nearest peak of the mean objective."""
        from scipy.optimize import minimize

        # The optimizer sees shares of the money and of the most that media can bring, so units change nothing.
        money = self.high.sum() if self.budget is None else self.budget
        without_media = self.window.sales(np.zeros_like(start)).mean()
        most_gain = max(abs(self.window.sales(self.high).mean() - without_media), 1e-300)

        def loss_and_gradient(shares: ByChannel) -> tuple[float, ByChannel]:
            totals = np.maximum(shares, 0) * money
            marginal_sales = self.window.changes(totals, totals + _STEP * money).mean(axis=DRAW) / _STEP
            loss = float(without_media - self.value(totals).mean())
            return loss / most_gain, (self.cost * money - marginal_sales) / most_gain

        spend_it_all = {"type": "eq", "fun": lambda shares: shares.sum() - 1, "jac": np.ones_like}
        found = minimize(
            loss_and_gradient,
            start / money,
            jac=True,
            method="SLSQP",
            bounds=np.column_stack([self.low, self.high]) / money,
            constraints=[] if self.budget is None else [spend_it_all],
            options={"ftol": 1e-13, "maxiter": 200},
        )
        totals = found.x * money
        # The optimizer can stop a hair from a bound, and a plan should drop a channel rather than give it a cent.
        return self.feasible(np.where(totals - self.low < 1e-6 * money, self.low, totals))

    def best(self, today: ByChannel) -> ByChannel:
        """Return the totals with the highest mean objective."""
        near_today = self.feasible(today)
        from_grid = self.on_grid(near_today, max(200, 20 * len(today)), pooled=True)[:, 0]
        starts = [near_today, from_grid]
        if not self._separable:
            rng = np.random.default_rng(0)
            scattered = [self.feasible(self.high * rng.random(len(today)) ** 2) for _ in range(4)]
            starts += scattered
            starts += [self.on_grid(around, 60, pooled=True)[:, 0] for around in (*scattered, from_grid)]
        starts = list(np.unique(starts, axis=0))
        candidates = starts + [self.polish(start) for start in starts]
        return max(candidates, key=lambda totals: self.value(totals).mean())

    def best_by_draw(self, plan: ByChannel) -> ByChannelAndDraw:
        """Return each draw's own best totals: on a grid, or the plan if that is better."""
        best = np.tile(plan[:, None], self.window.response.draw_count)
        for _ in range(1 if self._separable else 3):
            found = self.on_grid(best, max(100, 10 * len(plan)), pooled=False)
            best = np.where(self.value(found) > self.value(best), found, best)
        return best
