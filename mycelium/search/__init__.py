"""Finding things: listings, grep and ranked search."""
