"""Capturing on its own: the watcher, its service, registering with clients, and the health of it all."""
