"""DuckDB over the archive as plain tables."""
