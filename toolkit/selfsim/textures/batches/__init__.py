"""Batches: `cases` → `rows`, here or on a `cluster` → `table_file`. `running` joins the steps."""
