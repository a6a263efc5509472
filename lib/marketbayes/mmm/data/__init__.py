"""The checked data: sales and spend by date, and lift tests."""
