"""The work in AI sessions, as people and agents ask about it and read it."""
