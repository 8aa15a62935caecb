"""The gate in front of an MCP server. `screen` says what may pass, and `relay` carries it."""
