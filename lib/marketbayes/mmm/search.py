"""The search for the best totals by channel within a window."""

from dataclasses import dataclass

import numpy as np

from marketbayes.arrays import Array
from marketbayes.mmm.allocation import best_split, fill
from marketbayes.mmm.response import Window


@dataclass(frozen=True)
class Search:
    """The most sales for a `budget` or, with none, the most sales less `cost` times the spend."""

    window: Window
    low: Array
    high: Array
    budget: float | None
    cost: float

    def value(self, totals: Array) -> Array:
        """Return the objective by draw."""
        return self.window.sales(totals) - self.cost * totals.sum(axis=0)

    def on_grid(self, around: Array, steps: int, pooled: bool) -> Array:
        """Return the best totals on a grid, by channel and draw or, if `pooled`, for the mean over draws.

        Each channel's curve holds the others at `around`. Under additive sales that makes no difference,
        and the result is the grid's global optimum.
        """
        window, response, low, high = self.window, self.window.response, self.low, self.high
        step = (high - low if self.budget is None else np.full(len(low), self.budget - low.sum())) / steps
        grid = np.minimum(low[:, None] + step[:, None] * np.arange(steps + 1), high[:, None])
        level = window.level(around) if response.model.log_sales else None
        gains = np.full((len(low), steps + 1, 1 if pooled else len(response.tau)), -np.inf)
        for m in response.channels:
            rest = 0 if level is None else level - window.effect(m, around[m])
            reachable = min(int((grid[m] < high[m]).sum()) + 1, steps + 1)
            for part in np.array_split(
                np.arange(reachable), 1 + reachable * len(window.spend) * len(response.tau) // 200_000
            ):
                sales = response.sales(rest + window.effect(m, grid[m, part, None, None])).sum(axis=1)
                gains[m, part] = sales.mean(axis=1, keepdims=True) if pooled else sales
        if self.budget is None:
            return np.take_along_axis(grid, (gains - self.cost * grid[..., None]).argmax(axis=1), axis=1)
        return fill(np.take_along_axis(grid, best_split(gains), axis=1), low, high, self.budget)

    def feasible(self, totals: Array) -> Array:
        """Return the nearby totals that keep to the bounds and the budget."""
        if self.budget is None:
            return np.clip(totals, self.low, self.high)
        return fill(totals[:, None], self.low, self.high, self.budget)[:, 0]

    def polish(self, start: Array) -> Array:
        """Climb from some totals to the nearest peak of the mean objective."""
        from scipy.optimize import minimize

        money = self.high.sum() if self.budget is None else self.budget
        nothing = self.window.sales(0 * start).mean()
        worth = max(abs(self.window.sales(self.high).mean() - nothing), 1e-300)

        def loss(shares: Array) -> tuple[float, Array]:
            totals = np.maximum(shares, 0) * money
            slope = self.window.changes(totals, totals + 1e-8 * money).mean(axis=1) / 1e-8 - self.cost * money
            return float(nothing - self.value(totals).mean()) / worth, -slope / worth

        whole = [] if self.budget is None else [{"type": "eq", "fun": lambda s: s.sum() - 1, "jac": np.ones_like}]
        bounds, options = np.column_stack([self.low, self.high]) / money, {"ftol": 1e-13, "maxiter": 200}
        found = minimize(
            loss, start / money, jac=True, method="SLSQP", bounds=bounds, constraints=whole, options=options
        )
        totals = found.x * money
        # The optimizer can stop a hair from a bound, and a plan should drop a channel rather than give it a cent.
        return self.feasible(np.where(totals - self.low < 1e-6 * money, self.low, totals))

    def best(self, today: Array) -> Array:
        """Return the totals with the highest mean objective."""
        starts = [self.feasible(today)]
        starts.append(self.on_grid(starts[0], max(200, 20 * len(today)), pooled=True)[:, 0])
        if self.window.response.model.log_sales:
            rng = np.random.default_rng(0)
            scattered = [self.feasible(self.high * rng.random(len(today)) ** 2) for _ in range(4)]
            starts += scattered + [self.on_grid(around, 60, pooled=True)[:, 0] for around in (*scattered, starts[1])]
        starts = list(np.unique(starts, axis=0))
        return max(starts + [self.polish(start) for start in starts], key=lambda totals: self.value(totals).mean())

    def best_by_draw(self, plan: Array) -> Array:
        """Return each draw's own best totals, by channel and draw: on a grid, or the plan if that is better."""
        best = np.tile(plan[:, None], len(self.window.response.tau))
        for _ in range(3 if self.window.response.model.log_sales else 1):
            found = self.on_grid(best, max(100, 10 * len(plan)), pooled=False)
            best = np.where(self.value(found) > self.value(best), found, best)
        return best
