"""The MCP server: `tools` says what agents can do, `calling` and `server` serve that, `text` is how results read."""
