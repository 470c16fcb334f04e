"""The SQLite file: `follower` reads the log into it, `fold` hands each event to the tables, `live` keeps it whole."""
