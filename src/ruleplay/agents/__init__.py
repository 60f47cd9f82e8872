"""Search, adversarial search, MCTS and learning, over the world interface. None names a game."""
