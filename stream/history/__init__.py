"""Months and years of each disk and pool, in SQLite. Only `database.py` loads sqlite3, and only when asked."""
