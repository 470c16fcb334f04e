"""Importing, one way: `finding`, `recognising`, `reading`, `checking`, and `committing` to the log and the index."""
