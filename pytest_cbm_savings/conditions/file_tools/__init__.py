"""The baseline's tools: listing, search and ranged reads."""
