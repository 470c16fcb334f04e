"""The work in AI sessions: files, commits, commands and decisions, and where it stopped. Only exact quotes."""
