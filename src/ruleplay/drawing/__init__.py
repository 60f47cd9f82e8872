"""Boards and graphs as pictures."""
