"""Order logs and customers that stay in Polars, DuckDB or Spark."""
