"""The first run: registering with MCP clients, and the demo."""
