"""One home: where things are in it, its config, its log and index, and its model."""
