% Two players place stones on an 11x11 rhombus of hexagons, each to join two opposite sides.

parameter(size, 11).

invalid(size, 'must be from 1 to 26') :- parameter(size, N), \+ between(1, 26, N).

role(black).
role(white).

other(black, white).
other(white, black).

index(I) :- parameter(size, N), between(1, N, I).

init(control(black)).

legal(R, place(X, Y)) :- true(control(R)), index(X), index(Y), \+ true(cell(X, Y, _)).
legal(R, noop) :- role(R), \+ true(control(R)).

next(cell(X, Y, R)) :- does(R, place(X, Y)).
next(cell(X, Y, R)) :- true(cell(X, Y, R)).
next(control(S)) :- true(control(R)), other(R, S).

neighbour(X, Y, X2, Y2) :-
    index(X), index(Y),
    member((DX, DY), [(1, 0), (-1, 0), (0, 1), (0, -1), (1, -1), (-1, 1)]),
    X2 is X + DX, Y2 is Y + DY.

% Black joins the first row to the last, and white the first column to the last.
side(black, Y, X, Y) :- index(X), index(Y).
side(white, X, X, Y) :- index(X), index(Y).

% A chain of R's stones leads from R's first side to (X, Y). Only a Prolog system needs the directive.
:- table joined/3.
joined(R, X, Y) :- side(R, 1, X, Y), true(cell(X, Y, R)).
joined(R, X2, Y2) :- joined(R, X, Y), link(R, X, Y, X2, Y2).

% Naming both stones makes a link the same in either direction, and the circuit a third of the size.
link(R, X, Y, X2, Y2) :- neighbour(X, Y, X2, Y2), true(cell(X, Y, R)), true(cell(X2, Y2, R)).

% Only the role that has just moved can have won. A full board always has a winner.
wins(R) :- true(control(S)), other(R, S), joined(R, X, Y), parameter(size, Last), side(R, Last, X, Y).

terminal :- wins(_).

goal(R, 100) :- wins(R).
goal(R, 0) :- other(R, S), wins(S).
