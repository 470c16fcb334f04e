"""The facade that `cli`, `mcp` and `web` call: `Reader` answers questions, and `Archive` adds all the rest."""
