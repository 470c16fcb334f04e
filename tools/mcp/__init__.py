"""The MCP server: `tools` says what agents can do, `text` how results read, and `server` speaks the protocol."""
