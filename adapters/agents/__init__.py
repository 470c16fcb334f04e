"""AI tools and their exports: a module for each, and `session`, which turns their turns into events."""
