"""Surveys, their attributes and designs, and the files that they come in."""
