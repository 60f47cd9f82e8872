% Probe every square that has no mine, guided by the counts of neighbouring mines.

parameter(width, 9).
parameter(height, 9).
parameter(mines, 10).

invalid(Side, 'must be from 1 to 50') :- member(Side, [width, height]), parameter(Side, N), (N < 1 ; N > 50).
invalid(mines, 'must be at least 1, and fewer than the squares') :-
    parameter(mines, K), parameter(width, W), parameter(height, H), (K < 1 ; K >= W * H).

role(player).
role(random).

square(X, Y) :- parameter(width, W), parameter(height, H), between(1, W, X), between(1, H, Y).

% Chance visits the squares from the last to the second, so the corner (1, 1) is always safe. With K mines
% and C clear squares left it lays one with odds K to C, which makes every layout equally likely. Each count
% has its own counter, since working C out from the other two would take a gate for every pair of values.

number(X, Y, N) :- square(X, Y), parameter(width, W), N is (Y - 1) * W + X - 1.
last(N) :- parameter(width, W), parameter(height, H), number(W, H, N).
one_less(N, M) :- number(_, _, N), N > 0, M is N - 1.

init(squares_left(N)) :- last(N).
init(mines_left(K)) :- parameter(mines, K).
init(clear_left(C)) :- last(N), parameter(mines, K), C is N - K.

laying :- true(squares_left(_)).

legal(random, lay) :- laying, \+ true(mines_left(0)).
legal(random, skip) :- true(squares_left(N)), \+ true(mines_left(N)).
legal(random, wait) :- \+ laying.

weight(lay, K) :- true(mines_left(K)).
weight(skip, C) :- true(clear_left(C)).

next(squares_left(M)) :- true(squares_left(N)), one_less(N, M), M > 0.
next(mines_left(J)) :- does(random, lay), true(mines_left(K)), one_less(K, J).
next(mines_left(K)) :- does(random, skip), true(mines_left(K)).
next(clear_left(B)) :- does(random, skip), true(clear_left(C)), one_less(C, B).
next(clear_left(C)) :- does(random, lay), true(clear_left(C)).
next(mine(X, Y)) :- does(random, lay), true(squares_left(N)), number(X, Y, N).
next(mine(X, Y)) :- true(mine(X, Y)).

legal(player, wait) :- laying.
legal(player, probe(X, Y)) :- \+ laying, square(X, Y), \+ true(probed(X, Y)).

next(probed(X, Y)) :- does(player, probe(X, Y)) ; true(probed(X, Y)).

% mines_among(I, C): C of the probed square's first I neighbours hold mines.

side(1, 1, 1). side(2, 0, 1). side(3, -1, 1). side(4, 1, 0).
side(5, -1, 0). side(6, 1, -1). side(7, 0, -1). side(8, -1, -1).

mined(I) :- does(player, probe(X, Y)), side(I, DX, DY), U is X + DX, V is Y + DY, true(mine(U, V)).
:- table mines_among/2.
mines_among(0, 0) :- \+ laying.
mines_among(I, C) :- mines_among(H, B), H < 8, I is H + 1, mined(I), C is B + 1.
mines_among(I, C) :- mines_among(H, C), H < 8, I is H + 1, \+ mined(I).

sees(player, count(C)) :- mines_among(8, C).

exploded :- true(probed(X, Y)), true(mine(X, Y)).
unfinished :- square(X, Y), \+ true(probed(X, Y)), \+ true(mine(X, Y)).
terminal :- exploded ; \+ unfinished.

goal(player, 100) :- \+ exploded, \+ unfinished.
goal(player, 0) :- exploded ; unfinished.
goal(random, 0).
