"""The MCP servers that can serve a graph: CBM, its stand-in, or another."""
