"""Checked customers and subscribers, and the readers that make them."""
