"""Erasing: `scrub` takes erased text out of every file in the home."""
