"""Depth-limited search of games, and the loop that plays whole games with it."""
