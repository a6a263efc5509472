"""What the draws say: returns, contributions and forecasts."""
