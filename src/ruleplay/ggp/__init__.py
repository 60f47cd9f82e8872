"""A player for the match protocol of general game playing."""

from ruleplay.ggp.player import Player
from ruleplay.ggp.server import Server

__all__ = ["Player", "Server"]
