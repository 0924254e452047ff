"""The MCP server's command."""
