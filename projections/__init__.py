"""What is computed from the log, and the answers that are read from it."""
