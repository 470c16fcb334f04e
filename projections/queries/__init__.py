"""Questions to the index. Each is asked through a `view.View`."""
