"""The append-only event log: the only truth. The format is in docs/log-format.md."""
