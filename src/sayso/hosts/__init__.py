"""MCP, coding-agent hooks and frameworks. Private to Sayso."""
