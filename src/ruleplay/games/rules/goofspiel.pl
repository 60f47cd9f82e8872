% Two players bid a card each at the same time for prizes worth 13, 12, ... 1, and the higher card takes it.

parameter(cards, 13).

invalid(cards, 'must be from 1 to 100') :- parameter(cards, N), \+ between(1, 100, N).

role(first).
role(second).

card(C) :- parameter(cards, N), between(1, N, C).

init(holds(R, C)) :- role(R), card(C).
init(prize(N)) :- parameter(cards, N).

legal(R, bid(C)) :- true(holds(R, C)).

next(holds(R, C)) :- true(holds(R, C)), \+ does(R, bid(C)).
next(prize(Next)) :- true(prize(P)), Next is P - 1, card(Next).

outbids(R) :- does(R, bid(High)), does(_, bid(Low)), High > Low.

% Equal bids waste the prize.
reward(R, P) :- outbids(R), true(prize(P)).

terminal :- \+ true(prize(_)).

% A role's score is its rewards plus its goal.
goal(R, 0) :- role(R).
