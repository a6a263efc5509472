"""Fits in NetCDF files: the draws as ordinary variables, and all else as JSON and Parquet. Nothing is pickled."""
