% Two players place stones on a 15x15 board, and five or more in a line wins.

parameter(size, 15).
parameter(line, 5).

invalid(size, 'must be from 1 to 50') :- parameter(size, N), \+ between(1, 50, N).
invalid(line, 'must be from 1 to 50') :- parameter(line, N), \+ between(1, 50, N).

role(black).
role(white).

other(black, white).
other(white, black).

index(I) :- parameter(size, N), between(1, N, I).

init(control(black)).

legal(R, place(X, Y)) :- true(control(R)), empty(X, Y).
legal(R, noop) :- role(R), \+ true(control(R)).

next(cell(X, Y, R)) :- does(R, place(X, Y)).
next(cell(X, Y, R)) :- true(cell(X, Y, R)).
next(control(S)) :- true(control(R)), other(R, S).

empty(X, Y) :- index(X), index(Y), \+ true(cell(X, Y, _)).

direction(1, 0).
direction(0, 1).
direction(1, 1).
direction(1, -1).

% R has N stones in a line that starts at (X, Y).
run(R, X, Y, _, _, 1) :- true(cell(X, Y, R)).
run(R, X, Y, DX, DY, N) :-
    N > 1, true(cell(X, Y, R)),
    X2 is X + DX, Y2 is Y + DY, M is N - 1,
    run(R, X2, Y2, DX, DY, M).

% Only the role that has just moved can have won.
wins(R) :-
    true(control(S)), other(R, S), parameter(line, N),
    true(cell(X, Y, R)), direction(DX, DY), run(R, X, Y, DX, DY, N).

terminal :- wins(_).
terminal :- \+ empty(_, _).

goal(R, 100) :- wins(R).
goal(R, 50) :- role(R), \+ wins(_).
goal(R, 0) :- other(R, S), wins(S).
