% Move a tower of discs from peg a to peg c, one at a time and never onto a smaller disc.

parameter(discs, 4).

invalid(discs, 'must be from 1 to 12') :- parameter(discs, N), \+ between(1, 12, N).

role(player).

peg(a).
peg(b).
peg(c).

% Disc 1 is the smallest.
disc(D) :- parameter(discs, N), between(1, N, D).

% The shortest solution takes 2^N - 1 moves, and the player has twice as many.
limit(Moves) :- parameter(discs, N), Moves is 2 * (2 ^ N - 1).

init(on(D, a)) :- disc(D).
init(step(0)).

has_smaller(Peg, D) :- disc(D), true(on(Smaller, Peg)), Smaller < D.
top(Peg, D) :- true(on(D, Peg)), \+ has_smaller(Peg, D).

legal(player, move(From, To)) :- top(From, D), peg(To), To \= From, \+ has_smaller(To, D).

moved(D, To) :- does(player, move(From, To)), top(From, D).

next(on(D, To)) :- moved(D, To).
next(on(D, Peg)) :- true(on(D, Peg)), \+ moved(D, _).
next(step(M)) :- true(step(N)), limit(Last), N < Last, M is N + 1.

solved :- forall(disc(D), true(on(D, c))).

terminal :- solved.
terminal :- limit(Last), true(step(Last)).

goal(player, 100) :- solved.
goal(player, 0) :- \+ solved.
