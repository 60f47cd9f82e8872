"""Matches, tournaments, their statistics and records, and the experiments."""
