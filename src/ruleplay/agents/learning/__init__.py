"""Features, and two ways to find their weights: Q-learning and tuning."""
