"""Models set against data."""
