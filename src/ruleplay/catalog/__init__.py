"""From a name or a path to a game or an agent."""
