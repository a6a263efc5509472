"""Budgets: what may be spent, and the best way to split it."""
