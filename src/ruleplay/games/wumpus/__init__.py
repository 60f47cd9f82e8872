"""The strategy of the `logic` agent in the Wumpus world, whose rules are in `rules/wumpus.pl`."""
