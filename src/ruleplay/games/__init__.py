"""The built-in games: rule files, and worlds written in Python."""
