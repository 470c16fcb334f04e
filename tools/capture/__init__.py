"""Capturing on its own: the watcher, and what keeps it running."""
