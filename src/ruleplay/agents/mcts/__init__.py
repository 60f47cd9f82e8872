"""Monte Carlo tree search."""

from ruleplay.agents.mcts.agent import MCTS

__all__ = ["MCTS"]
