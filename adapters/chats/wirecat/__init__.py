"""`wirecat.db`, the store of the `tg` and `max` tools and their relatives."""
