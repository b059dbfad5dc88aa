"""Executable tools, the MCP client and the sandbox."""
