"""The SQLite store: its tables, its views and its events."""
