"""What people and agents run. `archive.Archive` is the facade that `cli`, `mcp` and `web` call."""
