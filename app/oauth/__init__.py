"""The OAuth endpoints, on the handlers of the `mcp` SDK."""
